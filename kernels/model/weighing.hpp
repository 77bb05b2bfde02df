// The steps around the plain filters that Missing::renormalize can be made of, for one element at a time.
#pragma once

#include <faltung/detail/model/general.hpp>

namespace faltung::detail {

/// Does the Weighing of a Problem, whose arrays are compact. Its weights are the totals of the filters.
template <class Arithmetic>
struct Weigher {
  using Sum = typename Arithmetic::Sum;
  using Weight = typename Arithmetic::Weight;
  using Term = typename Arithmetic::Term;

  const Problem& problem;
  const Operands& operands;
  Weight first_total = *static_cast<const Weight*>(operands.weights);
  bool is_bank = problem.is_bank();

  /// Reading comes apart from writing, so that several reads can be in flight.
  template <Weighing step>
  FALTUNG_INLINE Term read(Index n) const {
    const auto* const input = static_cast<const char*>(operands.input);
    if constexpr (step == Weighing::split) {
      return Arithmetic::term(reinterpret_cast<const Sum*>(input)[n]);
    } else if constexpr (step == Weighing::check) {
      return {{}, reinterpret_cast<const Weight*>(input)[n], 1};
    } else {
      const bool is_flagged =
          step == Weighing::merge || is_nan(reinterpret_cast<const Sum*>(input + problem.plain_sums)[n]);
      return {reinterpret_cast<const Sum*>(input)[n], reinterpret_cast<const Weight*>(input + problem.presence)[n],
              is_flagged ? 1U : 0U};
    }
  }

  template <Weighing step>
  FALTUNG_INLINE void write(Index n, const Term& term, const Weight& total) const {
    auto* const output = static_cast<char*>(operands.output);
    if constexpr (step == Weighing::split) {
      reinterpret_cast<Sum*>(output)[n] = term.sum;
      reinterpret_cast<Weight*>(output + problem.presence)[n] = term.present;
    } else if constexpr (step == Weighing::check) {
      // A transform's error in the sum grows by the ratio of the two.
      if (!(2 * size_of_number(term.present) >= size_of_number(total))) *reinterpret_cast<unsigned*>(output) = 1;
    } else {
      reinterpret_cast<Sum*>(output)[n] = Arithmetic::finish(term, total);
    }
  }

  FALTUNG_INLINE Weight total_of(Index n) const {
    return is_bank ? static_cast<const Weight*>(operands.weights)[filter_of(problem, n)] : first_total;
  }

  FALTUNG_OUTLINE static Index filter_of(const Problem& problem, Index n) {
    const Position position = output_position(problem, n);
    Index first = 0;
    FALTUNG_NO_UNROLL
    for (int a = 0; a < problem.rank; ++a) first += position[a] * problem.axes[a].bank_stride;
    return first;
  }
};

template <Weighing step>
struct Step {
  static constexpr Weighing value = step;
};

/// Calls `function(Step<step>{})`.
template <class Function>
FALTUNG_INLINE void with_step(Weighing step, const Function& function) {
  if (step == Weighing::split) return function(Step<Weighing::split>{});
  if (step == Weighing::check) return function(Step<Weighing::check>{});
  step == Weighing::merge ? function(Step<Weighing::merge>{}) : function(Step<Weighing::merge_flagged>{});
}

}  // namespace faltung::detail
