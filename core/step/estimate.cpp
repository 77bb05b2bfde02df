#include "core/step/estimate.hpp"

#include "core/step/loop.hpp"

namespace faltung::detail::step {

double estimate(const Executor& executor, const Recorded& step, const Arguments& arguments, const Options& options,
                Index runs) {
  return picoseconds_of(
      step, arguments, *engines_for(executor, options.engine, false).on_arrays,
      {.site = site_of(executor, nullptr), .compilation = compilation_for(options.specialize, true), .runs = runs});
}

}  // namespace faltung::detail::step
