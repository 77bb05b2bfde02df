#pragma once

#include "kernels/model/formula.hpp"

namespace faltung::detail::gpu {

/// A generated kernel where the Conditions allow one, and otherwise the interpreter.
formula::Offer fused(const formula::Formula& formula, const Conditions& conditions);

}  // namespace faltung::detail::gpu
