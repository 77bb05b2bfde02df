faltung_add_engine(faltung_gpu_kernels
  engine.cpp history.cpp
  choose/candidates.cpp choose/design.cpp choose/hints.cpp choose/mapping.cpp choose/outline.cpp choose/prebuilt.cpp choose/registers.cpp
  choose/search.cpp choose/spills.cpp choose/tile.cpp choose/time_model.cpp
  choose/tables/tuning.cpp
  choose/walks/cross.cpp choose/walks/dense.cpp choose/walks/listed.cpp choose/walks/masked.cpp
  choose/walks/separable.cpp choose/walks/tap_list.cpp choose/walks/walk.cpp
  compile/compilation.cpp compile/images.cpp compile/source.cpp compile/text.cpp
  formula/blocking.cpp formula/coordinates.cpp formula/filter.cpp formula/kernel.cpp formula/time_model.cpp formula/values.cpp
  formula/writer.cpp formula/exchange/blocking.cpp formula/exchange/stencil.cpp formula/exchange/step.cpp
  formula/exchange/writer.cpp
  gather/blocking.cpp gather/sums.cpp gather/writer.cpp
  launch/gathered.cpp launch/general.cpp launch/grid.cpp launch/order.cpp launch/tiled.cpp launch/upsampled.cpp)
target_link_libraries(faltung_gpu_kernels PUBLIC faltung_model)

faltung_embed_kernels(faltung_gpu_kernels SOURCE compile/general.cu
                      HEADERS device/*.hpp ../model/border.hpp ../model/gradient.hpp ../model/upsampling.hpp
                              ../model/weighing.hpp
                      SYMBOL general_kernels)
faltung_embed_kernels(faltung_gpu_kernels SOURCE compile/streaming.cu HEADERS device/*.hpp SYMBOL streaming_kernels)
faltung_embed_kernels(faltung_gpu_kernels SOURCE compile/interpreter.cu HEADERS device/*.hpp ../model/script.hpp SYMBOL interpreter_kernels)
faltung_embed_source(faltung_gpu_kernels SOURCE device/formula_parts.hpp HEADERS device/pack.hpp device/spec.hpp ../reduce/merge.hpp
                     SYMBOL formula_parts_source)
faltung_embed_source(faltung_gpu_kernels SOURCE device/gather_parts.hpp
                     HEADERS device/arguments.hpp device/frame.hpp device/pack.hpp device/pieces.hpp device/spec.hpp
                     SYMBOL gather_parts_source)
faltung_embed_source(faltung_gpu_kernels SOURCE device/upsampling_kernel.hpp
                     HEADERS device/arguments.hpp device/frame.hpp device/pieces.hpp device/spec.hpp ../model/upsampling.hpp
                     SYMBOL upsampling_kernel_source)
faltung_embed_source(faltung_gpu_kernels SOURCE device/stream_kernel.hpp HEADERS device/*.hpp SYMBOL stream_kernel_source)
