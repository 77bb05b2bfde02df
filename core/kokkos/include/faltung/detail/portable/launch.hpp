// How the portable engine's functors reach a Kokkos execution space.
#pragma once

#include <cstdint>

#include <faltung/detail/kokkos/compat.hpp>
#include <faltung/detail/model/threads.hpp>

namespace faltung::detail::portable {

template <class Exec>
inline constexpr bool is_host = Kokkos::SpaceAccessibility<Exec, Kokkos::HostSpace>::accessible;

/// Whether sums on Exec use fused multiply-adds, which a CPU without them would have to emulate. It depends on the
/// flags of the file being compiled, so it has internal linkage and reaches kernels only as a template argument.
#if defined(__FMA__) || defined(__ARM_FEATURE_FMA) || defined(__FP_FAST_FMA)
constexpr bool host_has_fma = true;
#else
constexpr bool host_has_fma = false;
#endif

inline constexpr int scratch_alignment = 16;

/// Without this hint Kokkos passes a large functor through a constant buffer that all instances share, and waits for
/// its last user.
template <class Policy>
auto with_plain_arguments(const Policy& policy) {
  return Kokkos::Experimental::require(policy, Kokkos::Experimental::WorkItemProperty::HintLightWeight);
}

/// Enqueues `functor(n)` for each n below `count`, in launches that no grid limit refuses.
template <class Exec, class Functor>
void for_each_index(const Exec& exec, Index count, const Functor& functor) {
  constexpr Index most = Index{1} << 30;
  for (Index first = 0; first < count; first += most) {
    const Kokkos::RangePolicy<Exec, Kokkos::IndexType<Index>> range(exec, first, lesser(first + most, count));
    host::with_live_threads([&] { Kokkos::parallel_for(Functor::label, with_plain_arguments(range), functor); });
  }
}

/// Shows a Kokkos team to a Kernel as a Team.
template <class Exec, class Kernel>
struct TeamFunctor {
  // The resident teams bound the registers as if they were one. Were it told their number, Kokkos would refuse to
  // launch unless the scratch of all of them fits on a multiprocessor too.
  static constexpr int resident_threads = Kernel::team_size * Kernel::resident_teams;
  static_assert(resident_threads <= 1024);
  using Policy = Kokkos::TeamPolicy<Exec, Kokkos::LaunchBounds<resident_threads, 1>>;
  using Member = typename Policy::member_type;

  struct Team {
    const Member& member;
    unsigned index;
    int rank;
    int size;
    unsigned char* scratch;

    FALTUNG_INLINE void barrier() const { member.team_barrier(); }
  };

  Kernel kernel;
  unsigned first;

  FALTUNG_INLINE void operator()(const Member& member) const {
    member.team_barrier();  // a back end may give these threads one tile after another
    // A request for no bytes cannot fail, so the compiler sees that the result is always in scratch memory.
    auto* scratch = static_cast<unsigned char*>(member.team_scratch(0).get_shmem(0));
    scratch += -reinterpret_cast<std::uintptr_t>(scratch) % scratch_alignment;
    kernel(Team{member, first + member.league_rank(), member.team_rank(), member.team_size(), scratch});
  }
};

/// Runs kernels on the teams of a Kokkos execution space. Tests put another launcher in its place.
template <class Exec>
struct KokkosTeams {
  const Exec& exec;

  int scratch_bytes() const { return Kokkos::TeamPolicy<Exec>::scratch_size_max(0) - 2 * scratch_alignment; }
  int concurrency() const { return static_cast<int>(exec.concurrency()); }
  int largest_team() const { return is_host<Exec> ? 1 : 256; }

  /// Enqueues a team for each tile, in launches that no grid limit refuses.
  template <class Kernel>
  void launch(const Kernel& kernel) const {
    using Functor = TeamFunctor<Exec, Kernel>;
    constexpr Index most = Index{1} << 22;
    const Index count = kernel.tiling.tile_count;
    for (Index first = 0; first < count; first += most) {
      typename Functor::Policy policy(exec, static_cast<int>(lesser(most, count - first)), kernel.tiling.team_size);
      policy.set_scratch_size(0, Kokkos::PerTeam(kernel.tiling.scratch.bytes + scratch_alignment));
      const Functor functor{kernel, static_cast<unsigned>(first)};
      host::with_live_threads([&] { Kokkos::parallel_for(Kernel::label, with_plain_arguments(policy), functor); });
    }
  }
};

}  // namespace faltung::detail::portable
