faltung_add_library(faltung AS faltung
  canonical.cpp
  execution.cpp
  executor.cpp
  fft.cpp
  fft_staging.cpp
  geometry.cpp
  halo.cpp
  kokkos_space.cpp
  messages.cpp
  overlap.cpp
  passes.cpp
  plan.cpp
  reduce.cpp
  schedule.cpp
  staging.cpp
  step.cpp
  tensor.cpp
  validation.cpp
  weights.cpp)
target_link_libraries(faltung PUBLIC faltung_runtime Kokkos::kokkos
                      PRIVATE faltung_fft_kernels faltung_kernels faltung_host_kernels faltung_reduce_kernels)
add_subdirectory(portable)
