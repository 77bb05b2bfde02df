// The strips of the last 64 kinds of call. Those of one-shot calls are written once that pays.
#pragma once

#include "kernels/host/strips/strips.hpp"
#include "kernels/model/compilation.hpp"

namespace faltung::detail::host {

/// For a call that takes so many `cycles` without them.
std::shared_ptr<const Strips> strips_for(const Strips::Order& order, Compilation compilation, double cycles);

}  // namespace faltung::detail::host
