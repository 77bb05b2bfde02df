add_subdirectory(common)
faltung_set_options(faltung_bench_common)
target_compile_options(faltung_bench_common PRIVATE -O1)

add_library(faltung_bench_ceilings STATIC bench/ceilings.cpp bench/ceilings_host.cpp)
faltung_set_options(faltung_bench_ceilings)
faltung_embed_gpu_binary(faltung_bench_ceilings SOURCE bench/ceilings.cu SYMBOL ceilings_image)
set_source_files_properties(bench/ceilings_host.cpp PROPERTIES COMPILE_OPTIONS "-O3;-ffp-contract=fast")
target_link_libraries(faltung_bench_ceilings
                      PUBLIC faltung_bench_common faltung::runtime $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)

faltung_add_program(faltung-bench SOURCES bench/main.cpp bench/library.cpp bench/report.cpp bench/settings.cpp
                    LIBRARIES faltung_bench_ceilings faltung::faltung)
faltung_add_program(faltung-bench-interface SOURCES interface/main.cpp interface/functors.cpp interface/images.cpp interface/wave.cpp
                    LIBRARIES faltung_bench_ceilings faltung::faltung)

add_library(faltung_bench_steps STATIC steps/arrays.cpp steps/formula.cpp steps/steps.cpp)
faltung_set_options(faltung_bench_steps)
target_compile_options(faltung_bench_steps PRIVATE -O1)
target_link_libraries(faltung_bench_steps PUBLIC faltung_bench_common faltung::faltung)
faltung_add_program(faltung-bench-steps SOURCES steps/main.cpp LIBRARIES faltung_bench_ceilings faltung_bench_steps)
faltung_add_program(faltung-bench-loops SOURCES steps/loops.cpp LIBRARIES faltung_bench_ceilings faltung_bench_steps)
faltung_add_program(faltung-bench-samples SOURCES samples/main.cpp LIBRARIES faltung_bench_common faltung::faltung)
faltung_add_program(faltung-bench-solvers SOURCES solvers/main.cpp LIBRARIES faltung_bench_ceilings faltung::faltung)

faltung_add_program(faltung-bench-drawn SOURCES drawn/call.cpp drawn/draw.cpp drawn/main.cpp
                    LIBRARIES faltung_bench_ceilings faltung::faltung)

add_subdirectory(runtime)
add_subdirectory(tune)
if(FALTUNG_MPI)
  add_subdirectory(mpi)
endif()

# The benchmarks check their own results, so a run on tiny arrays tests them. No time is judged.
if(FALTUNG_BUILD_TESTS)
  set(smoke faltung-bench --suite ${CMAKE_CURRENT_SOURCE_DIR}/suite-smoke.tsv --time 1)
  add_test(NAME Benchmark.Plans COMMAND ${smoke})
  add_test(NAME Benchmark.OneShotCallsOnSubviews
           COMMAND ${smoke} --one-shot --weights device --layout left --offset 1 --boundary odd_mirror --extent full)
  add_test(NAME Benchmark.Portable COMMAND ${smoke} --device host --engine portable --stride 2 --dilation 2 --tsv)
  add_test(NAME Benchmark.Interface COMMAND faltung-bench-interface --small)
  add_test(NAME Benchmark.Steps COMMAND faltung-bench-steps --device host --side 20 --time 0 --reduce)
  add_test(NAME Benchmark.Loops COMMAND faltung-bench-loops --device host --side 16 --steps 5)
  add_test(NAME Benchmark.Samples COMMAND faltung-bench-samples --device host --side 24 --time 0)
  add_test(NAME Benchmark.Solvers COMMAND faltung-bench-solvers --device host --side 16 --time 0 --only 3)
  add_test(NAME Benchmark.Drawn COMMAND faltung-bench-drawn --device host --count 20 --bytes 2000 --time 0)
  add_test(NAME Benchmark.TermsOfTimedTiles COMMAND faltung-tiles terms ${CMAKE_CURRENT_SOURCE_DIR}/tune/cases.tsv
                                                    ${CMAKE_CURRENT_SOURCE_DIR}/tune/times.txt)
  add_test(NAME Benchmark.TermsOfTimedBlockings COMMAND faltung-blockings terms ${CMAKE_CURRENT_SOURCE_DIR}/tune/blockings.txt)
  add_test(NAME Benchmark.ReadsSuitesFromWindows
           COMMAND ${CMAKE_COMMAND} -Dbench=$<TARGET_FILE:faltung-bench> -Dfolder=${CMAKE_CURRENT_BINARY_DIR}
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/saved_files.cmake)
  set_tests_properties(Benchmark.Plans Benchmark.OneShotCallsOnSubviews Benchmark.Portable Benchmark.Interface
                       Benchmark.Samples Benchmark.Steps Benchmark.TermsOfTimedTiles Benchmark.TermsOfTimedBlockings
                       Benchmark.ReadsSuitesFromWindows Benchmark.Drawn Benchmark.Solvers Benchmark.Loops
                       PROPERTIES LABELS benchmarks)
endif()
