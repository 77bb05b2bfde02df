// The strips of one-shot calls, which are written once the calls of a Problem have taken as long as that does.
#pragma once

#include "kernels/host/strips/strips.hpp"

namespace faltung::detail::host {

/// For a call that takes so many `cycles` without them. The last 64 kinds of call are remembered.
std::shared_ptr<const Strips> strips_once_they_pay(const Strips::Order& order, double cycles);

}  // namespace faltung::detail::host
