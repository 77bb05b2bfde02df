// Bridges the differences between Kokkos 3.4 and its successors.
#pragma once

// Kokkos keeps state in inline variables, which a library with hidden symbols would otherwise get copies of.
#pragma GCC visibility push(default)
#include <Kokkos_Core.hpp>
#pragma GCC visibility pop

#include <type_traits>

#include <faltung/detail/element_traits.hpp>

namespace faltung::detail {

#if defined(KOKKOS_ENABLE_HIP) && KOKKOS_VERSION >= 40000
using KokkosHip = Kokkos::HIP;
#elif defined(KOKKOS_ENABLE_HIP)
using KokkosHip = Kokkos::Experimental::HIP;
#endif

/// Waits for one instance, and for nothing else.
template <class ExecutionSpace>
void fence(const ExecutionSpace& space) {
#if KOKKOS_VERSION >= 30500
  space.fence("faltung::fence");
#else
  space.fence();
#endif
}

// Where Kokkos has no 16-bit types, its names for them stand for float. The two constraints are spelt differently so
// that they still differ then.
template <class T>
requires(is_same<T, Kokkos::Experimental::half_t> && sizeof(T) == 2) struct ElementTraits<T> {
  using Type = Half;
};

#if KOKKOS_VERSION >= 30600
template <class T>
requires(is_same<Kokkos::Experimental::bhalf_t, T> && sizeof(T) == 2) struct ElementTraits<T> {
  using Type = BFloat16;
};
#endif

}  // namespace faltung::detail
