faltung_add_library(faltung AS faltung
  call/canonical.cpp call/executor.cpp call/gaussian.cpp call/geometry.cpp call/graph.cpp call/halo.cpp
  call/messages.cpp call/overlap.cpp call/packing.cpp call/reduce.cpp call/sum_types.cpp call/tensor.cpp
  call/validation.cpp call/walls.cpp call/weights.cpp
  plan/compound.cpp plan/engines.cpp plan/execution.cpp plan/once.cpp plan/plan.cpp plan/planner.cpp plan/program.cpp
  plan/transforms.cpp plan/weight_gradient.cpp
  plan/lower/adjoint.cpp plan/lower/blocks.cpp plan/lower/copies.cpp plan/lower/parts.cpp plan/lower/passes.cpp
  plan/lower/phases.cpp plan/lower/presence.cpp plan/lower/rims.cpp plan/lower/slabs.cpp plan/lower/staging.cpp
  step/cache.cpp step/checks.cpp step/collect.cpp step/cutting.cpp step/derivatives.cpp step/estimate.cpp step/expr.cpp step/filters.cpp
  step/halo.cpp step/loop.cpp step/loop_depth.cpp step/loop_plan.cpp step/plan.cpp
  step/profiles.cpp step/recording.cpp step/schedule.cpp step/shapes.cpp)
faltung_add_headers(faltung include)
faltung_add_headers(faltung ../kernels/model/include)
target_link_libraries(faltung PUBLIC faltung_runtime
                      PRIVATE faltung_fft_kernels faltung_gpu_kernels faltung_host_kernels faltung_reduce_kernels)

if(FALTUNG_KOKKOS)
  add_subdirectory(kokkos)
else()
  target_compile_definitions(faltung PUBLIC FALTUNG_WITHOUT_KOKKOS)
endif()
