// Picks the functor for a Problem, and launches it.
#pragma once

#include <string>

#include <faltung/core/portable/general.hpp>
#include <faltung/core/portable/launch.hpp>

namespace faltung::detail::portable {

enum class Effort { general };
template <class Arithmetic>
inline constexpr Effort usual_effort = Effort::general;
template <class Shape, bool reversed>
using KnownOf = void;

template <class Exec, class Work, class Known, Effort effort>
struct Kernels {
  static void run(const Exec& exec, const Problem& problem, const Work& work) {
    for_each_index(exec, problem.output_count(), GeneralKernel<Work>{problem, work});
  }
  static std::string describe(const Exec& /*exec*/, const Problem& /*problem*/) {
    return "kernel: portable::general\ntile: none\n";
  }
};

}  // namespace faltung::detail::portable
