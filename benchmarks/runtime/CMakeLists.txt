# The peers are CUDA's runtime and CUB, so this benchmark is for NVIDIA's hardware.
if(NOT FALTUNG_GPU_PLATFORM STREQUAL cuda)
  return()
endif()

set(architectures ${FALTUNG_GPU_COMPILE})
list(FILTER architectures INCLUDE REGEX "^-gencode")
add_custom_command(
  OUTPUT peers.o
  COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -c -O3 -std=c++17 -Xcompiler=-fPIC ${architectures} -o peers.o
          ${CMAKE_CURRENT_SOURCE_DIR}/peers.cu
  DEPENDS peers.cu peers.hpp
  COMMENT "Building the runtime benchmark's peers"
  VERBATIM)
faltung_add_program(faltung-bench-runtime SOURCES main.cpp ${CMAKE_CURRENT_BINARY_DIR}/peers.o
                    LIBRARIES faltung::faltung faltung_bench_common CUDA::cudart_static)
