add_subdirectory(fft)
add_subdirectory(host)
add_subdirectory(reduce)

faltung_add_engine(faltung_kernels
  gpu/compilation.cpp
  gpu/design.cpp
  gpu/engine.cpp
  gpu/estimate.cpp
  gpu/fallbacks.cpp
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

faltung_embed_kernels(faltung_kernels SOURCE gpu/general.cu SYMBOL general_kernels)
faltung_embed_kernels(faltung_kernels SOURCE gpu/streaming.cu SYMBOL streaming_kernels)
faltung_embed_source(faltung_kernels SOURCE gpu/device/stream_kernel.hpp SYMBOL stream_kernel_source)
