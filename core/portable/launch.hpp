// How the portable engine's functors reach a Kokkos execution space.
#pragma once

#include <faltung/core/kokkos_compat.hpp>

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

/// Without this hint Kokkos passes a large functor through a constant buffer that all instances share, and waits for
/// its last user.
template <class Policy>
auto with_plain_arguments(const Policy& policy) {
  return Kokkos::Experimental::require(policy, Kokkos::Experimental::WorkItemProperty::HintLightWeight);
}

/// Enqueues `functor(n)` for each n below `count`, in pieces that no grid limit refuses.
template <class Exec, class Functor>
void for_each_index(const Exec& exec, Index count, const Functor& functor) {
  constexpr Index piece = Index{1} << 30;
  for (Index first = 0; first < count; first += piece) {
    const Kokkos::RangePolicy<Exec, Kokkos::IndexType<Index>> range(exec, first, lesser(first + piece, count));
    Kokkos::parallel_for(Functor::label, with_plain_arguments(range), functor);
  }
}

}  // namespace faltung::detail::portable
