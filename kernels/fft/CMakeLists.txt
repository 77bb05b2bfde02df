faltung_add_engine(faltung_fft_kernels
  engine.cpp gpu/batch.cpp gpu/block.cpp gpu/launch.cpp
  host/guard.cpp host/kernel.cpp host/shape.cpp host/transform.cpp host/twiddles.cpp tiles/footprint.cpp tiles/tiling.cpp)
target_link_libraries(faltung_fft_kernels PUBLIC faltung_gpu_kernels faltung_host_kernels faltung_runtime)
set_property(SOURCE host/guard.cpp host/transform.cpp PROPERTY COMPILE_OPTIONS -ftree-vectorize -fno-trapping-math)
set_property(SOURCE host/guard.cpp host/transform.cpp PROPERTY SKIP_PRECOMPILE_HEADERS ON)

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
  target_sources(faltung_fft_kernels PRIVATE gpu/no_vendor.cpp)
endif()
set(headers device/*.hpp tiles/*.hpp ../model/butterflies.hpp)
faltung_embed_kernels(faltung_fft_kernels SOURCE gpu/kernels.cu HEADERS ${headers} SYMBOL fft_kernels OPTIONS ${batches})
faltung_embed_source(faltung_fft_kernels SOURCE device/block_kernel.hpp HEADERS ${headers} SYMBOL block_kernel_source)
