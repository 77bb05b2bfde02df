#include <faltung/kernels/host/threads.hpp>

#ifdef _OPENMP
#include <omp.h>
#endif

namespace faltung::detail::host {

#ifdef _OPENMP

namespace {

void run_on_openmp(const void* /*context*/, int tasks, Task task) {
  // The team keeps its full size even for fewer tasks: a runtime may end the threads that a smaller team leaves out.
#pragma omp parallel for schedule(static)
  for (int n = 0; n < tasks; ++n) task.function(task.data, n);
}

}  // namespace

bool in_parallel_region() { return omp_in_parallel() != 0; }

Threads openmp_threads() {
  return in_parallel_region() ? Threads{} : Threads{omp_get_max_threads(), run_on_openmp, nullptr};
}

#else

bool in_parallel_region() { return false; }

Threads openmp_threads() { return {}; }

#endif

}  // namespace faltung::detail::host
