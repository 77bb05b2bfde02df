# Finds what every back end needs. Sets FALTUNG_KOKKOS_GPU to CUDA, HIP or nothing.
find_package(Threads REQUIRED)
find_package(OpenMP COMPONENTS CXX)

set(FALTUNG_KOKKOS_GPU "")
set(FALTUNG_STATIC_KOKKOS OFF)
set(kokkos_summary "no Kokkos")
if(FALTUNG_KOKKOS)
  include(${CMAKE_CURRENT_LIST_DIR}/Kokkos.cmake)
endif()

# Kokkos redirects a command to nvcc_wrapper only if it starts with the compiler, so a CUDA Kokkos rules ccache out.
if(PROJECT_IS_TOP_LEVEL AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER AND NOT FALTUNG_KOKKOS_GPU STREQUAL CUDA)
  find_program(FALTUNG_CCACHE ccache)
  if(FALTUNG_CCACHE)
    set(CMAKE_CXX_COMPILER_LAUNCHER ${FALTUNG_CCACHE})
  endif()
endif()
