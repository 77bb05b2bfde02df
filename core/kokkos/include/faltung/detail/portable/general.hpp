// The functors that have no limits.
#pragma once

#include <faltung/detail/model/general.hpp>
#include <faltung/detail/portable/arrays.hpp>

namespace faltung::detail::portable {

/// `place`, moved to `position` along every axis but `skipped`.
template <class Place>
FALTUNG_INLINE Place moved_to(Place place, const Problem& problem, const Position& position, int skipped = -1) {
  FALTUNG_NO_UNROLL
  for (int a = 0; a < problem.rank; ++a) place = place.moved(problem.axes[a], a == skipped ? 0 : position[a]);
  return place;
}

/// An input as GeneralSum reads it.
template <class Sum, class Input>
struct LineReader {
  struct Line {
    const Input& input;
    typename Input::Place place;
    const Axis& axis;

    FALTUNG_INLINE Sum operator()(Index i) const { return input.load(place.moved(axis, i)); }
  };

  const Input& input;

  FALTUNG_INLINE Line line(const Problem& problem, const Position& position, int axis) const {
    return {input, moved_to(input.origin, problem, position, axis), problem.axes[axis]};
  }
};

/// One output for each index, with no tile: it takes every Problem that the tiled kernels refuse.
template <class Work>
struct GeneralKernel {
  static constexpr const char* label = "faltung::portable::general";

  Problem problem;
  Work work;

  FALTUNG_INLINE void operator()(Index n) const {
    using Arithmetic = typename Work::Arithmetic;
    using Reader = LineReader<typename Arithmetic::Sum, typename Work::Input>;
    const Position position = output_position(problem, n);
    const Reader reader{work.input};
    const auto sum = GeneralSum<Arithmetic, Reader>(problem, reader, work.weights, work.fill, position)();
    work.output.store(moved_to(work.output.origin, problem, position), sum);
  }
};

/// Hands sums from the workspace to an output.
template <class Sum, class Output>
struct UnstageKernel {
  static constexpr const char* label = "faltung::portable::unstage";

  Problem problem;
  const Sum* sums;
  Output output;

  FALTUNG_INLINE void operator()(Index n) const {
    const Position position = output_position(problem, n);
    const Index offset = moved_to(Offset<Side::input>{}, problem, position).offset;
    output.store(moved_to(output.origin, problem, position), sums[offset]);
  }
};

}  // namespace faltung::detail::portable
