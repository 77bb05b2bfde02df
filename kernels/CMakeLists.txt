add_subdirectory(fft)
add_subdirectory(host)
add_subdirectory(reduce)

faltung_add_engine(faltung_kernels
  gpu/compilation.cpp
  gpu/design.cpp
  gpu/engine.cpp
  gpu/estimate.cpp
  gpu/fitting.cpp
  gpu/general_launcher.cpp
  gpu/grid.cpp
  gpu/history.cpp
  gpu/images.cpp
  gpu/mapping.cpp
  gpu/outline.cpp
  gpu/piecewise.cpp
  gpu/prebuilt.cpp
  gpu/registers.cpp
  gpu/schedule.cpp
  gpu/search.cpp
  gpu/source.cpp
  gpu/spills.cpp
  gpu/stream_launcher.cpp
  gpu/tap_list.cpp
  gpu/tuning.cpp
  gpu/unrolling.cpp)
target_link_libraries(faltung_kernels PUBLIC faltung_runtime)

faltung_embed_gpu_binary(faltung_kernels SOURCE gpu/general.cu SYMBOL general_kernels)
faltung_embed_gpu_binary(faltung_kernels SOURCE gpu/streaming.cu SYMBOL streaming_kernels)

# What the run-time compiler includes. The library carries the text, so an installed one needs no sources.
set(headers
  common/arithmetic common/basics common/boundary common/convert common/divisor common/element
  common/long_integer common/narrow_float common/problem
  gpu/device/accumulators gpu/device/arguments gpu/device/block gpu/device/folding gpu/device/frame gpu/device/loop
  gpu/device/pack gpu/device/pieces gpu/device/piecewise_block gpu/device/shared_weights gpu/device/spec
  gpu/device/stream_kernel gpu/device/tile_loader gpu/device/tile_storer gpu/device/transfer)
list(TRANSFORM headers REPLACE "(.+)" "faltung/kernels/\\1.hpp=\\1.hpp")
if(FALTUNG_GPU_PLATFORM)
  list(APPEND headers primitives.hpp=${FALTUNG_GPU_PLATFORM}/primitives.hpp)
endif()
faltung_embed_sources(faltung_kernels SYMBOL stream_kernel_headers FILES ${headers})
