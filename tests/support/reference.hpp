// The oracle: docs/semantics.md as plain loops, which share no code with the library.
#pragma once

#include <functional>

#include "support/geometry.hpp"

namespace faltung::test {

/// The type in which a case's sums are kept.
Type sum_type_of(const Case& c);

/// For each output of a filter that is a box, the greatest `measure`, at least 0, of the samples in its footprint.
Array footprint_maxima(Case c, const std::function<long double(Value)>& measure);

/// The whole output after the call. Real sums are chains of fused multiply-adds in the documented order, so they have
/// the bits that the engines promise. Throws BeyondGhostSide for a case that is an error for that reason.
Array reference(const Case& c);

}  // namespace faltung::test
