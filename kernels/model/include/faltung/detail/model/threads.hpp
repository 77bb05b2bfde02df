// Where the host kernels get their threads.
#pragma once

#include <faltung/runtime/linkage.hpp>

namespace faltung::detail {

/// `host::with_live_threads` with its type erased.
FALTUNG_API void call_with_live_threads(void (*function)(const void*), const void* data);

}  // namespace faltung::detail

namespace faltung::detail::host {

/// `function(data, n)` does the nth part of some work. It does not throw.
struct Task {
  void (*function)(const void* data, int n) = nullptr;
  const void* data = nullptr;
};

/// A parallel-for with its type erased. The default has only the calling thread.
struct Threads {
  int count = 1;
  /// Does the parts [0, tasks) of a task, split statically among the threads, and returns when they are done. It is
  /// not called if `count` is 1.
  void (*run)(const void* context, int tasks, Task task) = nullptr;
  const void* context = nullptr;

  /// Calls `work(n)`, which does not throw, for each n below `tasks`.
  template <class Work>
  void for_each(int tasks, const Work& work) const {
    if (count > 1 && tasks > 1) {
      return run(context, tasks, {[](const void* data, int n) { (*static_cast<const Work*>(data))(n); }, &work});
    }
    for (int n = 0; n < tasks; ++n) work(n);
  }
};

/// Whether the calling thread is inside an OpenMP parallel region.
bool in_parallel_region();

/// OpenMP's threads, or the calling thread alone inside a parallel region or in a build without OpenMP.
Threads openmp_threads();

/// Calls `work()`, which may open OpenMP regions, as a Kokkos kernel does. In a forked child, GCC's runtime would wait
/// there for the parent's threads; here it starts its own.
template <class Work>
void with_live_threads(const Work& work) {
  call_with_live_threads([](const void* data) { (*static_cast<const Work*>(data))(); }, &work);
}

}  // namespace faltung::detail::host
