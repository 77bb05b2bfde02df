faltung_add_library(faltung_core
  canonical.cpp
  execution.cpp
  executor.cpp
  geometry.cpp
  kokkos_space.cpp
  messages.cpp
  overlap.cpp
  plan.cpp
  reduce.cpp
  schedule.cpp
  staging.cpp
  step.cpp
  tensor.cpp
  validation.cpp
  weights.cpp)
target_link_libraries(faltung_core PUBLIC Kokkos::kokkos faltung_kernels faltung_host_kernels faltung_reduce_kernels faltung_backends)
add_subdirectory(portable)
