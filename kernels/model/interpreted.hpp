// The kernel of a Formula for engines that cannot compile one.
#pragma once

#include "kernels/model/formula.hpp"
#include "kernels/model/script.hpp"

namespace faltung::detail::formula {

/// A kernel that hands `launch` the Script of each execution. It declines filters, reductions, and more than a Script
/// holds.
Offer interpreted(const Formula& formula, void (*launch)(Script& script, const Site& site));

}  // namespace faltung::detail::formula
