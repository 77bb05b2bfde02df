// How overlap-save cuts a Problem into tiles.
//
// A tile is a box of input samples, boundaries included. Laid out as one line and transformed as a whole, it gives the
// outputs whose footprints lie inside it, so one transform of any length serves every rank. Two real tiles travel as
// the two parts of one complex transform.
//
// A *planar* tile is not transformed along its lead axis. Each of its planes is a line of its own, and each frequency
// of those is summed directly along the lead.
#pragma once

#include <faltung/detail/model/general.hpp>

#include "kernels/model/divisor.hpp"

namespace faltung::detail::fft {

/// A tile's share of one axis.
struct alignas(16) Section {
  Index first;  ///< its first output
  int outputs;
  int samples;  ///< those that these outputs read; the rest of the tile is 0
};

struct Tiles {
  Divisor extents[max_rank];   ///< of a tile, in samples
  Divisor counts[max_rank];    ///< the tiles of one filter along each axis
  int outputs[max_rank] = {};  ///< of a whole tile
  int lead = 0;                ///< the slowest axis of a tile; the others follow in the Problem's order
  int bank_axis = -1;
  unsigned points = 1;      ///< of a tile
  unsigned line = 1;        ///< those that are transformed as one: all, or a plane
  unsigned spectrum = 1;    ///< those of a filter: all, or the planes that hold its taps
  unsigned per_filter = 1;  ///< tiles
  Divisor transforms;       ///< of one filter
  unsigned filters = 1;

  FALTUNG_INLINE constexpr unsigned total() const { return filters * transforms.value; }

  FALTUNG_INLINE constexpr unsigned filter_of(unsigned transform) const {
    transforms.take_from(transform);
    return transform;
  }

  /// Where the packed weights of a transform's filter begin.
  FALTUNG_INLINE constexpr Index first_weight(const Problem& problem, unsigned transform) const {
    return bank_axis < 0 ? 0 : filter_of(transform) * problem.axes[bank_axis].bank_stride;
  }

  /// Calls `visit(axis, section)` from the last axis to the first, for one of the `parts` tiles of a transform. Returns
  /// false instead if there is no such tile.
  template <class Visit>
  FALTUNG_INLINE bool visit(const Problem& problem, unsigned transform, int part, int parts, const Visit& visit) const {
    unsigned filter = transform;
    unsigned tile = transforms.take_from(filter) * parts + part;
    if (tile >= per_filter || filter >= filters) return false;
    FALTUNG_NO_UNROLL
    for (int a = problem.rank - 1; a >= 0; --a) {
      const Axis& axis = problem.axes[a];
      const Index first = a == bank_axis ? Index{filter} : Index{counts[a].take_from(tile)} * outputs[a];
      const int count = static_cast<int>(lesser<Index>(outputs[a], axis.output_extent - first));
      visit(a, Section{first, count, static_cast<int>(axis.span(count))});
    }
    return true;
  }
};

template <class Sum>
inline constexpr int tiles_per_transform = is_complex<Sum> ? 1 : 2;

/// Packed weight `n`, whether the weights are real or complex.
template <class Real>
FALTUNG_INLINE Complex<Real> weight_at(const Problem& problem, const void* weights, Index n) {
  if (holds_complex(problem.weight_type)) return static_cast<const Complex<Real>*>(weights)[n];
  return {static_cast<const Real*>(weights)[n], 0};
}

/// Point `point` of a filter laid out like a tile, conjugated and divided by the points of a line. A tile's spectrum
/// times the conjugate of this one's is the spectrum of the correlation.
template <class Real>
FALTUNG_INLINE Complex<Real> spread_weight(const Problem& problem, const Tiles& tiles, const void* weights,
                                           unsigned filter, unsigned point) {
  const Index first = tiles.bank_axis < 0 ? 0 : filter * problem.axes[tiles.bank_axis].bank_stride;
  const unsigned row = point / (tiles.points / tiles.extents[tiles.lead].value);
  Complex<Real> product{static_cast<Real>(1.0 / tiles.line), 0};
  Index dense = 0;
  Index stride = 1;
  FALTUNG_NO_UNROLL
  for (int a = problem.rank - 1; a >= 0; --a) {
    const Axis& axis = problem.axes[a];
    const unsigned at = a == tiles.lead ? row : tiles.extents[a].take_from(point);
    if (at > axis.reach()) return {};
    const unsigned tap = at == 0 ? 0 : at / static_cast<unsigned>(axis.dilation);
    if (tap * axis.dilation != at) return {};
    if (axis.filtered && problem.has_factors()) {
      product = multiply(weight_at<Real>(problem, weights, first + axis.first_weight + tap), product);
    }
    dense += tap * stride;
    stride *= axis.taps;
  }
  if (!problem.has_factors()) product = multiply(weight_at<Real>(problem, weights, first + dense), product);
  return {product.real, -product.imag};
}

}  // namespace faltung::detail::fft
