// One output of any Problem, tap by tap: the body of every engine's general kernel.
#pragma once

#include <faltung/detail/model/chains.hpp>

namespace faltung::detail {

/// An index along each axis of a Problem.
struct Position {
  Index index[max_rank];

  FALTUNG_INLINE Index& operator[](int axis) { return index[axis]; }
  FALTUNG_INLINE Index operator[](int axis) const { return index[axis]; }
};

/// The position of the nth output, with the last axis fastest.
FALTUNG_INLINE Position output_position(const Problem& problem, Index n) {
  Position position{};
  FALTUNG_NO_UNROLL
  for (int a = problem.rank - 1; a > 0; --a) {
    const Index extent = problem.axes[a].output_extent;
    // A GPU divides 32-bit numbers several times faster.
    const Index rest = (n | extent) >> 32 == 0 ? static_cast<unsigned>(n) / static_cast<unsigned>(extent) : n / extent;
    position[a] = n - rest * extent;
    n = rest;
  }
  position[0] = n;
  return position;
}

FALTUNG_INLINE Index output_offset(const Problem& problem, const Position& position) {
  Index offset = 0;
  FALTUNG_NO_UNROLL
  for (int a = 0; a < problem.rank; ++a) offset += position[a] * problem.axes[a].output_stride;
  return offset;
}

/// Reads an array whose element type is known at run time. A Reader gives the line through a position along one axis,
/// and the line gives the sample at an index inside that axis.
template <class Sum>
struct ArrayReader {
  struct Line {
    const void* data;
    ElementType type;
    Index offset;
    Index stride;

    FALTUNG_INLINE Sum operator()(Index i) const {
      if (type == element_type<Sum>()) return static_cast<const Sum*>(data)[offset + i * stride];
      return converted(data, type, offset + i * stride);
    }
  };

  const void* data;

  FALTUNG_INLINE Line line(const Problem& problem, const Position& position, int axis) const {
    Index offset = 0;
    FALTUNG_NO_UNROLL
    for (int a = 0; a < problem.rank; ++a) offset += a == axis ? 0 : position[a] * problem.axes[a].input_stride;
    return {data, problem.input_type, offset, problem.axes[axis].input_stride};
  }

  FALTUNG_OUTLINE static Sum converted(const void* data, ElementType type, Index offset) {
    return load_as<Sum>(data, type, offset);
  }
};

/// Axis::fold with the rare case out of line, which keeps the general kernels small.
FALTUNG_OUTLINE Folded<Index> fold_outside(Index i, Index n, Boundary low, Boundary high) {
  return fold(i, n, low, high);
}

FALTUNG_INLINE Folded<Index> fold_compactly(const Axis& axis, Index i) {
  if (i >= 0 && i < axis.input_extent) return {i, 1};
  return fold_outside(i, axis.input_extent, axis.low, axis.high);
}

/// Sums the taps of one output. It needs no memory and has no limit, and it reads every sample once for every tap; a
/// separable filter costs the product of its factors' taps.
template <class Arithmetic, class Reader>
class GeneralSum {
 public:
  using Sum = typename Arithmetic::Sum;
  using Weight = typename Arithmetic::Weight;

  /// What takes run-time subscripts, which put a whole object in a GPU's local memory. Were `problem_` there too, every
  /// thread would copy the Problem out of the kernel's parameters.
  struct Indexed {
    Position sample;
    int filtered[max_rank];
  };

  /// Borrows its arguments, so it is made and called in one expression.
  FALTUNG_INLINE GeneralSum(const Problem& problem, const Reader& reader, const Weight* weights, const Sum& fill,
                            const Position& output, Indexed&& indexed = {})
      : problem_(problem),
        reader_(reader),
        weights_(weights),
        fill_(fill),
        output_(output),
        sample_(indexed.sample),
        filtered_(indexed.filtered),
        cuts_(Arithmetic::rounds && cuts_chains(problem)) {
    sample_ = output;
    FALTUNG_NO_UNROLL
    for (int a = 0; a < problem.rank; ++a) {
      weights_ += output[a] * problem.axes[a].bank_stride;
      if (problem.axes[a].filtered) filtered_[count_++] = a;
    }
  }

  /// The sum, before alpha and beta.
  FALTUNG_INLINE Sum operator()() && {
    if (problem_.form == Form::copy) return reader_.line(problem_, sample_, 0)(sample_[0]);
    const Term sum = problem_.form == Form::star ? star() : box();
    return Arithmetic::finish(sum, weights_[Arithmetic::renormalizes ? problem_.weight_count() : 0]);
  }

 private:
  using Term = typename Arithmetic::Term;

  FALTUNG_INLINE const Axis& axis(int f) const { return problem_.axes[filtered_[f]]; }

  FALTUNG_INLINE Folded<Index> folded(int f, Index tap) const {
    return fold_compactly(axis(f), axis(f).origin + output_[filtered_[f]] * axis(f).step + tap * axis(f).dilation);
  }

  /// Adds the taps [begin, end) along filtered axis f, with the other filtered axes at `taps`. A line that is too long
  /// for one chain is cut.
  FALTUNG_INLINE void add_line(Chain<Arithmetic>& chain, const Position& taps, int f, Index begin, Index end,
                               const Weight* weights) {
    int line_sign = 1;
    FALTUNG_NO_UNROLL
    for (int other = 0; other < count_; ++other) {
      if (other == f) continue;
      const Folded<Index> at = folded(other, taps[other]);
      sample_[filtered_[other]] = at.index;
      line_sign *= at.sign;
    }
    const auto line = reader_.line(problem_, sample_, filtered_[f]);
    const Axis along = axis(f);
    const bool sparse = problem_.form == Form::sparse;
    Index i = along.origin + output_[filtered_[f]] * along.step + begin * along.dilation;
    const Index length = part_of(end - begin);
    FALTUNG_NO_UNROLL
    for (Index k = begin; k < end;) {
      if (k > begin) chain.cut(problem_.form == Form::separable ? end : problem_.weight_count());
      FALTUNG_NO_UNROLL
      for (const Index stop = lesser(k + length, end); k < stop; ++k, i += along.dilation) {
        if (sparse && Arithmetic::skips(weights[k])) continue;
        const Folded<Index> at = fold_compactly(along, i);
        const int sign = at.sign * line_sign;
        const Sum sample = sign == 0 ? fill_ : Sum(line(at.index));
        const Term term = Arithmetic::term(sign < 0 ? Arithmetic::negated(sample) : sample);
        chain.part = Arithmetic::add(weights[k], term, chain.part);
      }
    }
  }

  FALTUNG_INLINE Index part_of(Index taps) const { return cuts_ ? part_length(taps, longest_chain(problem_)) : taps; }

  /// Walks the lines of a dense, sparse or separable filter like an odometer.
  FALTUNG_INLINE Term box() {
    const int last = count_ - 1;
    const bool separable = problem_.form == Form::separable;
    const Weight* weights = weights_ + axis(last).first_weight;
    Position taps{};
    const Cut cut = cuts_ && !separable ? Cut::of(problem_) : Cut{-1, 1};
    Chain<Arithmetic> passes[max_rank];
    Chain<Arithmetic> chain;
    for (;;) {
      add_line(chain, taps, last, 0, axis(last).taps, weights);
      if (!separable) weights += axis(last).taps;
      int f = last - 1;
      FALTUNG_NO_UNROLL
      for (; f >= 0; --f) {
        if (separable) {
          if (cuts_ && taps[f] % part_of(axis(f).taps) == 0) passes[f].cut(axis(f).taps);
          passes[f].part = Arithmetic::add(weights_[axis(f).first_weight + taps[f]], chain.end(cuts_), passes[f].part);
          chain = {};
        }
        if (++taps[f] < axis(f).taps) break;
        taps[f] = 0;
        if (separable) {
          chain = passes[f];
          passes[f] = {};
        }
      }
      if (f < 0) return chain.end(cuts_);
      if (filtered_[f] < cut.axis || (filtered_[f] == cut.axis && taps[f] % cut.taps == 0))
        chain.cut(problem_.weight_count());
    }
  }

  FALTUNG_INLINE Term star() {
    const int last = count_ - 1;
    Position centre{};
    FALTUNG_NO_UNROLL
    for (int f = 0; f <= last; ++f) centre[f] = axis(f).centre;
    Chain<Arithmetic> chain;
    FALTUNG_NO_UNROLL
    for (Arm arm{0, last}; arm.exists(); ++arm.number) {
      const int f = arm.axis();
      if (cuts_) chain.cut(problem_.weight_count());
      add_line(chain, centre, f, arm.begin(axis(f)), arm.end(axis(f)), weights_ + axis(f).first_weight);
    }
    return chain.end(cuts_);
  }

  const Problem& problem_;
  const Reader& reader_;
  const Weight* weights_;
  Sum fill_;
  const Position& output_;
  Position& sample_;
  int* filtered_;
  bool cuts_;
  int count_ = 0;
};

}  // namespace faltung::detail
