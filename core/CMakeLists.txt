faltung_add_library(faltung AS faltung
  array_staging.cpp
  canonical.cpp
  execution.cpp
  executor.cpp
  fft.cpp
  geometry.cpp
  halo.cpp
  kokkos_space.cpp
  messages.cpp
  overlap.cpp
  parts.cpp
  passes.cpp
  plan.cpp
  reduce.cpp
  schedule.cpp
  staging.cpp
  step.cpp
  sum_types.cpp
  tensor.cpp
  validation.cpp
  weights.cpp)
target_link_libraries(faltung PUBLIC faltung_runtime Kokkos::kokkos
                      PRIVATE faltung_fft_kernels faltung_kernels faltung_host_kernels faltung_reduce_kernels)
add_subdirectory(portable)
