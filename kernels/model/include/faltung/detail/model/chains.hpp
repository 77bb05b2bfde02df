// Where a long chain of floating multiply-adds is cut, so that its rounding errors do not pile up.
//
// The parts are chains of their own, which are added in order.
#pragma once

#include <faltung/detail/model/problem.hpp>

namespace faltung::detail {

/// The most taps of a chain: as many as keep its error below 1e-4 of the terms' sum in float, and 1e-11 in double.
FALTUNG_INLINE constexpr Index longest_chain(const Problem& problem) {
  const bool rounds = !holds_integers(problem.sum_type) && problem.sum_type != ElementType::other && !problem.is_uncut;
  return !rounds ? Index{1} << 62 : holds_doubles(problem.sum_type) ? 65536 : 1024;
}

/// Whether the parts of a chain of so many taps are added in double. A few hundred can be added in float, and so in the
/// output itself.
FALTUNG_INLINE constexpr bool totals_in_double(Index taps) { return taps > 131072; }

/// Whether any chain of the Problem is cut. Only the general kernels do that themselves.
FALTUNG_INLINE constexpr bool cuts_chains(const Problem& problem) {
  if (problem.form != Form::separable) return problem.weight_count() > longest_chain(problem);
  bool cuts = false;
  FALTUNG_NO_UNROLL
  for (int a = 0; a < problem.rank; ++a) cuts = cuts || problem.axes[a].taps > longest_chain(problem);
  return cuts;
}

/// Whether a Problem's sums are for the general kernels alone.
FALTUNG_INLINE constexpr bool defies_tiles(const Problem& problem) {
  return cuts_chains(problem) || problem.sum_type == ElementType::int1024;
}

/// The length of nearly equal parts of `taps`, with at most `most` in each. Long ones start at whole cache lines.
FALTUNG_INLINE constexpr Index part_length(Index taps, Index most) {
  const Index length = taps <= most ? taps : ceil_div(taps, ceil_div(taps, most));
  return length < taps && most % 1024 == 0 ? round_up<Index>(length, 32) : length;
}

/// The parts of a dense or sparse filter. Each has one tap of the axes before `axis`, up to `taps` along it, and all
/// those of the later axes.
struct Cut {
  int axis;
  Index taps;

  FALTUNG_INLINE static constexpr Cut of(const Problem& problem) {
    Index most = longest_chain(problem);
    int axis = problem.rank - 1;
    FALTUNG_NO_UNROLL
    for (; axis > 0 && problem.axes[axis].taps <= most; --axis) most /= problem.axes[axis].taps;
    return {axis, part_length(problem.axes[axis].taps, most)};
  }

  FALTUNG_INLINE constexpr Index count(const Problem& problem) const {
    Index parts = ceil_div(problem.axes[axis].taps, taps);
    for (int a = 0; a < axis; ++a) parts *= problem.axes[a].taps;
    return parts;
  }

  /// Part n as a Problem, whose weights follow those of the part before. All but the first add to the output.
  FALTUNG_INLINE constexpr Problem part(Problem problem, Index n) const {
    if (n > 0) problem.beta = {1, 0, 1};
    for (int a = axis; a >= 0; --a) {
      Axis& along = problem.axes[a];
      const Index length = a == axis ? taps : 1;
      const Index parts = ceil_div(along.taps, length);
      const Index first = n % parts * length;
      n /= parts;
      along.origin += first * along.dilation;
      along.taps = lesser(length, along.taps - first);
      along.centre = 0;
    }
    return problem;
  }

  /// Calls `visit(part, first_weight)` for each part in turn, on the host.
  template <class Visit>
  void for_each_part(const Problem& problem, const Visit& visit) const {
    for (Index n = 0, first_weight = 0; n < count(problem); ++n) {
      const Problem each = part(problem, n);
      visit(each, first_weight);
      first_weight += each.weight_count();
    }
  }
};

/// A sum that may be cut into parts.
template <class Arithmetic, bool = Arithmetic::rounds>
struct Chain {
  typename Arithmetic::Term part{};

  FALTUNG_INLINE void cut(Index /*taps*/) {}
  FALTUNG_INLINE typename Arithmetic::Term end(bool /*was_cut*/) { return part; }
};

template <class Arithmetic>
struct Chain<Arithmetic, true> {
  typename Arithmetic::Term part{};
  typename Arithmetic::Total total{};

  /// For a chain of `taps` in all.
  FALTUNG_INLINE void cut(Index taps) {
    total = Arithmetic::gathered(total, part);
    if (!totals_in_double(taps)) total = Arithmetic::gathered({}, Arithmetic::rounded(total));
    part = {};
  }
  FALTUNG_INLINE typename Arithmetic::Term end(bool was_cut) {
    return was_cut ? Arithmetic::rounded(Arithmetic::gathered(total, part)) : part;
  }
};

}  // namespace faltung::detail
