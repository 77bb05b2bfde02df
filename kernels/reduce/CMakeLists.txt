faltung_add_engine(faltung_reduce_kernels gpu.cpp host.cpp job.cpp)
faltung_embed_kernels(faltung_reduce_kernels SOURCE kernel.cu HEADERS gpu_launch.hpp merge.hpp SYMBOL reduce_kernels)
target_link_libraries(faltung_reduce_kernels PUBLIC faltung_runtime)
