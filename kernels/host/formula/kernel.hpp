#pragma once

#include "kernels/model/formula.hpp"

namespace faltung::detail::host {

/// The host's kernel for a part of an expression, which needs no compiler.
formula::Offer in_rows(const formula::Formula& formula);

double picoseconds_in_rows(const formula::Formula& formula, int threads);

}  // namespace faltung::detail::host
