# A parent whose Kokkos claims the spaces that the command line gives it, and the architectures in CLAIMED. It is only
# configured.
cmake_minimum_required(VERSION 3.25)
project(parent LANGUAGES CXX)
add_library(Kokkos::kokkos INTERFACE IMPORTED)
set(Kokkos_BINARY_DIR ${PROJECT_BINARY_DIR})
string(REGEX REPLACE "([^,]+),?" "#define KOKKOS_ARCH_\\1\n" definitions "${CLAIMED}")
file(WRITE ${Kokkos_BINARY_DIR}/KokkosCore_config.h "${definitions}")

set(before "${AMDGPU_TARGETS}|${GPU_TARGETS}")
add_subdirectory(../../.. faltung)
if(NOT before STREQUAL "${AMDGPU_TARGETS}|${GPU_TARGETS}")
  message(FATAL_ERROR "Faltung has changed its parent's architectures.")
endif()
