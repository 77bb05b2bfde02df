// Stands for the library in a process that loads it only after a fork.
#include <atomic>

#include <faltung/detail/model/threads.hpp>

extern "C" FALTUNG_API int count_in_threads(int tasks) {
  std::atomic<int> count = 0;
  faltung::detail::host::openmp_threads().for_each(tasks, [&](int /*n*/) { ++count; });
  return count;
}
