#include <faltung/detail/model/threads.hpp>

#ifdef _OPENMP
#include <omp.h>
#endif

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <exception>

namespace faltung::detail::host {

#ifdef _OPENMP

namespace {

/// The library may be loaded after the fork. Linux then tells by a flag, in the ninth field of the process's status.
bool was_forked_before_loading() {
  constexpr unsigned long forked_without_exec = 0x40;
  std::FILE* const file = std::fopen("/proc/self/stat", "re");
  if (file == nullptr) return false;
  char line[256] = {};
  const bool read = std::fgets(line, sizeof(line), file) != nullptr;
  std::fclose(file);
  const char* const end_of_name = read ? std::strrchr(line, ')') : nullptr;  // the second field
  unsigned long flags = 0;
  if (end_of_name != nullptr) std::sscanf(end_of_name, ") %*s %*s %*s %*s %*s %*s %lu", &flags);
  return (flags & forked_without_exec) != 0;
}

std::atomic<bool> forked = false;

__attribute__((constructor(101))) void watch_forks() {
  forked = was_forked_before_loading();
  pthread_atfork(nullptr, nullptr, [] { forked = true; });
}

/// Whether the calling thread came from a fork, and so may remember threads that are not there.
bool is_forked_thread() { return forked && syscall(SYS_gettid) == getpid(); }

void run_team(int threads, int tasks, Task task) {
#pragma omp parallel for schedule(static) num_threads(threads)
  for (int n = 0; n < tasks; ++n) task.function(task.data, n);
}

void run_on_openmp(const void* /*context*/, int tasks, Task task) {
  const int threads = omp_get_max_threads();
  // The team keeps its full size even for fewer tasks: a runtime may end the threads that a smaller team leaves out.
  if (!is_forked_thread()) return run_team(threads, tasks, task);
  with_live_threads([&] { run_team(std::min(threads, tasks), tasks, task); });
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

namespace faltung::detail {

// Only an outermost region takes the threads that the runtime remembers, and a region of one thread takes none. To end
// them before the fork, with omp_pause_resource, would cost the parent their threadprivate data.
void call_with_live_threads(void (*function)(const void*), const void* data) {
#ifdef _OPENMP
  if (!host::is_forked_thread() || omp_get_level() > 0) return function(data);
  const int levels = omp_get_max_active_levels();
  omp_set_max_active_levels(std::max(levels, 2));  // Kokkos 5 aborts in any region, unless regions may nest.
  std::exception_ptr error;
#pragma omp parallel num_threads(1)
  try {
    function(data);
  } catch (...) {
    error = std::current_exception();
  }
  omp_set_max_active_levels(levels);
  if (error) std::rethrow_exception(error);
#else
  function(data);
#endif
}

}  // namespace faltung::detail
