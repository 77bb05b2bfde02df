faltung_add_engine(faltung_fft_kernels batch.cpp block.cpp engine.cpp footprint.cpp launch.cpp tiling.cpp)
target_link_libraries(faltung_fft_kernels PUBLIC faltung_kernels faltung_host_kernels faltung_runtime)

if(FALTUNG_FFTW)
  find_path(FALTUNG_FFTW_INCLUDE_DIR fftw3.h)
  find_library(FALTUNG_FFTW_DOUBLE fftw3)
  find_library(FALTUNG_FFTW_FLOAT fftw3f)
  if(NOT FALTUNG_FFTW_INCLUDE_DIR OR NOT FALTUNG_FFTW_DOUBLE OR NOT FALTUNG_FFTW_FLOAT)
    message(FATAL_ERROR "FALTUNG_FFTW needs FFTW 3 in float and double. Install libfftw3-dev, add its prefix to "
                        "CMAKE_PREFIX_PATH, or pass -DFALTUNG_FFTW=OFF.")
  endif()
  target_sources(faltung_fft_kernels PRIVATE fftw.cpp host.cpp host_guard.cpp host_tile.cpp)
  set_property(SOURCE host_guard.cpp host_tile.cpp PROPERTY COMPILE_OPTIONS -ftree-vectorize -fno-trapping-math)
  set_property(SOURCE fftw.cpp PROPERTY INCLUDE_DIRECTORIES ${FALTUNG_FFTW_INCLUDE_DIR})
  target_link_libraries(faltung_fft_kernels PRIVATE ${FALTUNG_FFTW_DOUBLE} ${FALTUNG_FFTW_FLOAT})
else()
  target_sources(faltung_fft_kernels PRIVATE no_fftw.cpp)
endif()

# Only cuFFT's header is needed here: the library is loaded on first use.
if(FALTUNG_GPU_PLATFORM STREQUAL cuda)
  find_path(FALTUNG_CUFFT_INCLUDE_DIR cufft.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
endif()
if(FALTUNG_GPU_PLATFORM STREQUAL cuda AND FALTUNG_CUFFT_INCLUDE_DIR)
  target_sources(faltung_fft_kernels PRIVATE ../cuda/cufft.cpp)
  faltung_include_for_source(../cuda/cufft.cpp ${FALTUNG_CUFFT_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS})
  set_property(SOURCE ../cuda/cufft.cpp PROPERTY COMPILE_DEFINITIONS
               FALTUNG_TOOLKIT_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}")
  set(batches -DFALTUNG_FFT_BATCHES)
else()
  target_sources(faltung_fft_kernels PRIVATE no_vendor.cpp)
endif()
faltung_embed_gpu_binary(faltung_fft_kernels SOURCE kernels.cu SYMBOL fft_kernels OPTIONS ${batches})

set(headers
  common/arithmetic common/basics common/boundary common/convert common/divisor common/element common/general
  common/chains common/long_integer common/narrow_float common/problem
  fft/footprint fft/guard fft/tiles fft/device/arguments fft/device/block_guard fft/device/block_kernel
  fft/device/butterflies fft/device/gate fft/device/marks fft/device/outliers fft/device/strand fft/device/tally fft/device/tile_sums)
list(TRANSFORM headers REPLACE "(.+)" "faltung/kernels/\\1.hpp=../\\1.hpp")
if(FALTUNG_GPU_PLATFORM)
  list(APPEND headers primitives.hpp=../${FALTUNG_GPU_PLATFORM}/primitives.hpp)
endif()
faltung_embed_sources(faltung_fft_kernels SYMBOL fft_kernel_headers FILES ${headers})
