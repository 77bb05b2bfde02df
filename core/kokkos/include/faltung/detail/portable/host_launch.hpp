// How HostTiles reach the threads of a Kokkos execution space. A tile may be as large as a thread's whole stack, so it
// lies in scratch memory.
#pragma once

#include <functional>

#include <faltung/detail/portable/launch.hpp>
#include <faltung/runtime/linkage.hpp>

namespace faltung::detail::portable {

inline constexpr int page_bytes = 4096;

/// Where a tile starts in scratch that has a page to spare. Large arrays start near the start of a page, and a copy
/// between nearly the same places of two pages can take twice as long.
inline unsigned char* middle_of_a_page(void* scratch) {
  return static_cast<unsigned char*>(scratch) +
         (page_bytes / 2 - reinterpret_cast<std::uintptr_t>(scratch)) % page_bytes;
}

/// Lends `work` the block in which the calling thread also keeps the native engine's tiles.
FALTUNG_API void with_thread_scratch(Index bytes, const std::function<void(unsigned char*)>& work);

#if KOKKOS_VERSION >= 40000

template <class Exec, class Kernel>
struct HostTeamFunctor {
  Kernel kernel;

  void operator()(const typename Kokkos::TeamPolicy<Exec>::member_type& member) const {
    kernel(member.league_rank(), middle_of_a_page(member.team_scratch(1).get_shmem(0)));
  }
};

/// Enqueues a team of one thread for each tile. Level 0 of a host's team scratch is too small.
template <class Exec, class Kernel>
void launch_on_host(const Exec& exec, const Kernel& kernel) {
  Kokkos::TeamPolicy<Exec> policy(exec, static_cast<int>(kernel.tiling.tile_count), 1);
  policy.set_chunk_size(1).set_scratch_size(1, Kokkos::PerTeam(kernel.tiling.scratch.bytes + page_bytes));
  host::with_live_threads([&] { Kokkos::parallel_for(Kernel::label, policy, HostTeamFunctor<Exec, Kernel>{kernel}); });
}

#else

/// An even share of the tiles for each worker.
template <class Kernel>
struct HostShares {
  static constexpr const char* label = Kernel::label;

  const Kernel& kernel;
  Index workers;
  unsigned char* scratch;
  Index pitch;

  void operator()(Index worker) const {
    const Index count = kernel.tiling.tile_count;
    for (Index tile = count * worker / workers; tile < count * (worker + 1) / workers; ++tile) {
      kernel(tile, middle_of_a_page(scratch + worker * pitch));
    }
  }
};

/// Kokkos 3 gives calls from different threads the same team scratch, and refuses teams inside a parallel region.
template <class Exec, class Kernel>
void launch_on_host(const Exec& exec, const Kernel& kernel) {
  const Index workers = lesser<Index>(exec.concurrency(), kernel.tiling.tile_count);
  const Index pitch = kernel.tiling.scratch.bytes + page_bytes;
  const auto run = [&](unsigned char* scratch) {
    for_each_index(exec, workers, HostShares<Kernel>{kernel, workers, scratch, pitch});
    fence(exec);
  };
  with_thread_scratch(workers * pitch, std::cref(run));
}

#endif

}  // namespace faltung::detail::portable
