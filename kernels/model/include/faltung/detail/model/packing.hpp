// Turns the caller's weights into the packed ones that Form describes, on the host or on a device.
#pragma once

#include <faltung/detail/model/chains.hpp>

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
    Index bank_strides[max_rank] = {};
  };

  /// An index of the filters. Tap k of filter n comes from the given one at `first + n * step + k * skew`, and is 0 if
  /// there is none.
  struct Bank {
    Index extent = 1;
    Index given = 1;
    Index first = 0;
    Index step = 1;
    Index skew = 0;
    int line = 0;  ///< along which k counts
  };

  Form form = Form::dense;
  ElementType weight_type = ElementType::float32;
  bool conjugate = false;
  bool with_total = false;
  bool lifts = false;        ///< the weights are multiplied by `lift`
  bool adds_centres = true;  ///< of a star; otherwise each has their sum already
  int rank = 0;
  int bank_rank = 0;
  Line lines[max_rank] = {};
  Bank banks[max_rank] = {};  ///< the slowest first
  Index weights = 0;          ///< of one filter, without the total
  Index longest_chain = 1;
  Index filters = 1;

  /// The packed weights of one filter, and of all.
  FALTUNG_INLINE constexpr Index pitch() const { return weights + (with_total ? 1 : 0); }
  FALTUNG_INLINE constexpr Index size() const { return pitch() * filters; }
};

/// How packed_weight reads and adds weights of the standard types.
template <class WeightType>
struct StandardWeights {
  using Weight = WeightType;

  FALTUNG_OUTLINE static Weight load(const Packing::Line& line, Index offset, bool conjugate) {
    const auto weight = load_as<Weight>(line.data, line.type, offset);
    return conjugate ? conjugated(weight) : weight;
  }
  FALTUNG_INLINE static Weight add(const Weight& a, const Weight& b) { return plus(a, b); }
};

/// Loads what is `offset` into a filter of a Line's array, for a tap that is `taps` along the Lines.
template <class Weights>
FALTUNG_INLINE typename Weights::Weight given_weight(const Packing& packing, const Packing::Line& line, Index filter,
                                                     const Index (&taps)[max_rank], Index offset) {
  FALTUNG_NO_UNROLL
  for (int b = packing.bank_rank - 1; b >= 0; filter /= packing.banks[b--].extent) {
    const Packing::Bank& bank = packing.banks[b];
    const Index index = bank.first + filter % bank.extent * bank.step + taps[bank.line] * bank.skew;
    if (index < 0 || index >= bank.given) return {};
    offset += index * line.bank_strides[b];
  }
  return Weights::load(line, offset, packing.conjugate);
}

/// Weight `n` of a filter without factors.
template <class Weights>
FALTUNG_INLINE typename Weights::Weight box_weight(const Packing& packing, Index filter, Index n) {
  Index taps[max_rank] = {};
  Index offset = 0;
  FALTUNG_NO_UNROLL
  for (int f = packing.rank - 1; f >= 0; --f) {
    const Packing::Line& line = packing.lines[f];
    const Index rest = f == 0 ? 0 : n / line.taps;
    taps[f] = n - rest * line.taps;
    offset += line.first + taps[f] * line.stride;
    n = rest;
  }
  return given_weight<Weights>(packing, packing.lines[0], filter, taps, offset);
}

template <class Weights>
FALTUNG_INLINE typename Weights::Weight factor_weight(const Packing& packing, Index filter, int f, Index tap) {
  Index taps[max_rank] = {};
  FALTUNG_NO_UNROLL
  for (int other = 0; other < packing.rank; ++other) taps[other] = other == f ? tap : packing.lines[other].centre;
  const Packing::Line& line = packing.lines[f];
  return given_weight<Weights>(packing, line, filter, taps, line.first + tap * line.stride);
}

/// The taps where the arms of a star cross, added in the caller's order, so that the layout does not change the bits.
template <class Weights>
FALTUNG_INLINE typename Weights::Weight star_centre(const Packing& packing, Index filter) {
  typename Weights::Weight sum{};
  FALTUNG_NO_UNROLL
  for (int part = 0; part < packing.rank; ++part) {
    int f = 0;
    FALTUNG_NO_UNROLL
    while (packing.lines[f].part != part) ++f;
    sum = Weights::add(sum, factor_weight<Weights>(packing, filter, f, packing.lines[f].centre));
  }
  return sum;
}

/// What a dense or separable filter makes of ones, bit for bit. `weight(n)` gives its packed weights.
template <class Weight, class WeightAt>
FALTUNG_INLINE Weight total_weight(const Packing& packing, const WeightAt& weight) {
  auto total = convert<Weight>(1.0F);
  // Chains are cut into lines, and those into parts.
  const auto filter_total = [&](Index first, Index taps, Index line, Index part) {
    Chain<Plain<Weight>> chain;
    FALTUNG_NO_UNROLL
    for (Index n = 0, end = 0; n < taps; ++n) {
      if (n == end) {
        chain.cut(taps);
        end = lesser(n + part, n - n % line + line);
      }
      chain.part = multiply_add(weight(first + n), total, chain.part);
    }
    total = chain.end(true);
  };
  int f = packing.rank - 1;
  FALTUNG_NO_UNROLL
  for (Index first = packing.weights; packing.form == Form::separable && f >= 0; --f) {
    const Index taps = packing.lines[f].taps;
    filter_total(first -= taps, taps, taps, part_length(taps, packing.longest_chain));
  }
  if (f < 0) return total;
  Index inner = 1;
  FALTUNG_NO_UNROLL
  while (f > 0 && packing.lines[f].taps <= packing.longest_chain / inner) inner *= packing.lines[f--].taps;
  const Index taps = packing.lines[f].taps;
  filter_total(0, packing.weights, taps * inner, part_length(taps, packing.longest_chain / inner) * inner);
  return total;
}

/// Packed weight `n`, for n below packing.size(), unless it is a total.
template <class Weights>
FALTUNG_INLINE typename Weights::Weight packed_weight(const Packing& packing, Index n) {
  const Index filter = packing.filters == 1 ? 0 : n / packing.pitch();
  n -= filter * packing.pitch();
  if (packing.form != Form::separable && packing.form != Form::star) return box_weight<Weights>(packing, filter, n);
  int f = 0;
  FALTUNG_NO_UNROLL
  while (n >= packing.lines[f].taps) n -= packing.lines[f++].taps;
  const bool is_added = packing.form == Form::star && packing.adds_centres && n == packing.lines[f].centre;
  return is_added ? star_centre<Weights>(packing, filter) : factor_weight<Weights>(packing, filter, f, n);
}

/// Stores packed weight `n` of a Packing whose weight type is a standard one.
FALTUNG_INLINE void pack_weight(const Packing& packing, void* packed, Index n) {
  const auto store = [&](auto weight) {
    using Weight = decltype(weight);
    const auto packed_at = [&](Index k) { return packed_weight<StandardWeights<Weight>>(packing, k); };
    const bool is_total = packing.with_total && n % packing.pitch() == packing.weights;
    if constexpr (!is_exact<Weight>) {
      if (is_total) weight = total_weight<Weight>(packing, [&](Index k) { return packed_at(n - packing.weights + k); });
    }
    if (!is_total) weight = packed_at(n);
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
