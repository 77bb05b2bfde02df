# The kernels are one set of templates, compiled once for each instruction set. The rest of the engine is baseline code.
set(simd_sources simd/baseline.cpp)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  list(APPEND simd_sources simd/avx2.cpp simd/avx512.cpp)
  set_source_files_properties(simd/avx2.cpp PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma")
  set_source_files_properties(simd/avx512.cpp PROPERTIES COMPILE_OPTIONS
                              "-mavx512f;-mavx512bw;-mavx512dq;-mavx512vl;-mfma;-mprfchw;-mprefer-vector-width=512")
endif()

# The loops over rows are left to the vectoriser, which may not select between two results while either might trap.
set(vectorized_sources ${simd_sources} border.cpp strided.cpp weighing.cpp)
set_property(SOURCE ${vectorized_sources} APPEND PROPERTY COMPILE_OPTIONS -ftree-vectorize -fno-trapping-math -fno-math-errno)
set_property(SOURCE ${vectorized_sources} PROPERTY SKIP_PRECOMPILE_HEADERS ON)

# With most tunings, g++ parks addresses in vector registers, where they wait behind the multiply-adds.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND simd/avx2.cpp IN_LIST simd_sources)
  set_property(SOURCE simd/avx2.cpp simd/avx512.cpp APPEND PROPERTY COMPILE_OPTIONS -mtune=icelake-server)
endif()

faltung_add_engine(faltung_host_kernels
  blockwise.cpp border.cpp cycles.cpp engine.cpp general.cpp gradient.cpp instruction_set.cpp integers.cpp scratch.cpp strided.cpp
  sums.cpp threads.cpp weighing.cpp
  formula/caches.cpp formula/fetches.cpp formula/kernel.cpp formula/routines.cpp formula/sides.cpp formula/worker.cpp
  gather/choice.cpp gather/gathering.cpp gather/move.cpp gather/phases.cpp gather/samples.cpp gather/worker.cpp
  strips/assembler.cpp strips/block.cpp strips/edges.cpp strips/history.cpp strips/kernel.cpp strips/passes.cpp
  strips/stores.cpp strips/strips.cpp
  strips/taps.cpp strips/worker.cpp
  tiles/columns.cpp tiles/cycles.cpp tiles/segments.cpp tiles/tile.cpp tiles/tile_sizes.cpp tiles/tiling.cpp tiles/walls.cpp
  tiles/worker.cpp ${simd_sources})
if(TARGET OpenMP::OpenMP_CXX)
  target_link_libraries(faltung_host_kernels PRIVATE OpenMP::OpenMP_CXX)
endif()
