// The list of enabled execution spaces, for the files that compile templates for each of them.
#pragma once

#include <faltung/detail/kokkos/compat.hpp>

// Kokkos allows one device space, one parallel host space and Serial.
#if defined(KOKKOS_ENABLE_CUDA) || defined(KOKKOS_ENABLE_HIP) || defined(KOKKOS_ENABLE_SYCL) || \
    defined(KOKKOS_ENABLE_OPENMPTARGET) || defined(KOKKOS_ENABLE_OPENACC)
#define FALTUNG_ON_DEVICE_SPACE(apply) apply(Kokkos::DefaultExecutionSpace)
#else
#define FALTUNG_ON_DEVICE_SPACE(apply)
#endif

#if defined(KOKKOS_ENABLE_OPENMP) || defined(KOKKOS_ENABLE_THREADS) || defined(KOKKOS_ENABLE_HPX)
#define FALTUNG_ON_THREADED_SPACE(apply) apply(Kokkos::DefaultHostExecutionSpace)
#else
#define FALTUNG_ON_THREADED_SPACE(apply)
#endif

#if defined(KOKKOS_ENABLE_SERIAL)
#define FALTUNG_ON_SERIAL_SPACE(apply) apply(Kokkos::Serial)
#else
#define FALTUNG_ON_SERIAL_SPACE(apply)
#endif

/// Expands to `apply(Space)` for each enabled execution space.
#define FALTUNG_FOR_EACH_SPACE(apply) \
  FALTUNG_ON_DEVICE_SPACE(apply) FALTUNG_ON_THREADED_SPACE(apply) FALTUNG_ON_SERIAL_SPACE(apply)
