// Turns the caller's weights into the packed ones that Form describes, on the host or on a device.
#pragma once

#include <faltung/detail/model/problem.hpp>

namespace faltung::detail {

/// It raises any double clear of underflow.
inline constexpr double lift = 0x1p128;

/// Where each packed weight comes from.
struct Packing {
  /// The taps along one filtered axis of the Problem. Without factors, every Line names the same array, and the
  /// offsets of the Lines add up.
  struct Line {
    const void* data = nullptr;
    ElementType type = ElementType::float32;
    int part = 0;  ///< the caller's number for this factor
    Index taps = 1;
    Index first = 0;  ///< the offset of the correlation's tap 0
    Index stride = 0;
    Index centre = 0;
  };

  Form form = Form::dense;
  ElementType weight_type = ElementType::float32;
  bool conjugate = false;
  bool with_total = false;
  bool lifts = false;  ///< the weights are multiplied by `lift`
  int rank = 0;
  Line lines[max_rank];
  Index weights = 0;  ///< of one filter, without the total
  Index filters = 1;
  Index filter_stride = 0;

  /// The packed weights of one filter, and of all.
  FALTUNG_INLINE constexpr Index pitch() const { return weights + (with_total ? 1 : 0); }
  FALTUNG_INLINE constexpr Index size() const { return pitch() * filters; }
};

/// How packed_weight reads and adds weights of the standard types.
template <class WeightType>
struct StandardWeights {
  using Weight = WeightType;

  FALTUNG_OUTLINE static Weight load(const Packing::Line& line, Index offset, bool conjugate) {
    auto weight = load_as<Weight>(line.data, line.type, offset);
    if constexpr (is_complex<Weight>) weight.imag = conjugate ? -weight.imag : weight.imag;
    return weight;
  }
  FALTUNG_INLINE static Weight add(const Weight& a, const Weight& b) { return plus(a, b); }
  FALTUNG_INLINE static Weight product(const Weight& a, const Weight& b) { return multiply(a, b); }
};

/// Weight `n` of a filter without factors.
template <class Weights>
FALTUNG_INLINE typename Weights::Weight box_weight(const Packing& packing, Index filter, Index n) {
  Index offset = filter * packing.filter_stride;
  FALTUNG_NO_UNROLL
  for (int f = packing.rank - 1; f >= 0; --f) {
    const Packing::Line& line = packing.lines[f];
    const Index rest = f == 0 ? 0 : n / line.taps;
    offset += line.first + (n - rest * line.taps) * line.stride;
    n = rest;
  }
  return Weights::load(packing.lines[0], offset, packing.conjugate);
}

template <class Weights>
FALTUNG_INLINE typename Weights::Weight factor_weight(const Packing& packing, int f, Index tap) {
  const Packing::Line& line = packing.lines[f];
  return Weights::load(line, line.first + tap * line.stride, packing.conjugate);
}

/// The taps where the arms of a star cross, added in the caller's order, so that the layout does not change the bits.
template <class Weights>
FALTUNG_INLINE typename Weights::Weight star_centre(const Packing& packing) {
  typename Weights::Weight sum{};
  FALTUNG_NO_UNROLL
  for (int part = 0; part < packing.rank; ++part) {
    int f = 0;
    FALTUNG_NO_UNROLL
    while (packing.lines[f].part != part) ++f;
    sum = Weights::add(sum, factor_weight<Weights>(packing, f, packing.lines[f].centre));
  }
  return sum;
}

/// The sum of `weight(n)` for n below `count`, in parts that are too short to drift.
template <class Weights, class WeightAt>
FALTUNG_INLINE typename Weights::Weight sum_of_weights(Index count, const WeightAt& weight) {
  constexpr Index longest_part = 1024;
  typename Weights::Weight total{};
  FALTUNG_NO_UNROLL
  for (Index first = 0; first < count; first += longest_part) {
    typename Weights::Weight part{};
    FALTUNG_NO_UNROLL
    for (Index n = first; n < lesser(count, first + longest_part); ++n) part = Weights::add(part, weight(n));
    total = Weights::add(total, part);
  }
  return total;
}

/// The sum of all the taps of a dense or separable filter.
template <class Weights>
FALTUNG_INLINE typename Weights::Weight total_weight(const Packing& packing, Index filter) {
  if (packing.form != Form::separable) {
    return sum_of_weights<Weights>(packing.weights, [&](Index n) { return box_weight<Weights>(packing, filter, n); });
  }
  typename Weights::Weight total{};
  FALTUNG_NO_UNROLL
  for (int f = 0; f < packing.rank; ++f) {
    const auto sum =
        sum_of_weights<Weights>(packing.lines[f].taps, [&](Index k) { return factor_weight<Weights>(packing, f, k); });
    total = f == 0 ? sum : Weights::product(total, sum);
  }
  return total;
}

/// Packed weight `n`, for n below packing.size().
template <class Weights>
FALTUNG_INLINE typename Weights::Weight packed_weight(const Packing& packing, Index n) {
  const Index filter = packing.filters == 1 ? 0 : n / packing.pitch();
  n -= filter * packing.pitch();
  if (n == packing.weights) return total_weight<Weights>(packing, filter);
  if (packing.form != Form::separable && packing.form != Form::star) return box_weight<Weights>(packing, filter, n);
  int f = 0;
  FALTUNG_NO_UNROLL
  while (n >= packing.lines[f].taps) n -= packing.lines[f++].taps;
  if (packing.form == Form::star && n == packing.lines[f].centre) return star_centre<Weights>(packing);
  return factor_weight<Weights>(packing, f, n);
}

/// Stores packed weight `n` of a Packing whose weight type is a standard one.
FALTUNG_INLINE void pack_weight(const Packing& packing, void* packed, Index n) {
  const auto store = [&](auto weight) {
    using Weight = decltype(weight);
    weight = packed_weight<StandardWeights<Weight>>(packing, n);
    if constexpr (has_double_precision<Weight>) weight = packing.lifts ? multiply(double{lift}, weight) : weight;
    static_cast<Weight*>(packed)[n] = weight;
  };
  if (holds_long_integers(packing.weight_type)) return store(Int128{});
  if (holds_integers(packing.weight_type)) return store(Int64{});
  if (holds_complex(packing.weight_type)) {
    return holds_doubles(packing.weight_type) ? store(Complex<double>{}) : store(Complex<float>{});
  }
  return holds_doubles(packing.weight_type) ? store(0.0) : store(0.0F);
}

}  // namespace faltung::detail
