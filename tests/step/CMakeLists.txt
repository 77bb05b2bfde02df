# Expressions.
add_library(faltung_drawn_steps STATIC drawn.cpp drawn_loop.cpp oracle.cpp)
faltung_set_options(faltung_drawn_steps)
target_compile_options(faltung_drawn_steps PRIVATE ${FALTUNG_TEST_FLAGS})
target_link_libraries(faltung_drawn_steps PUBLIC faltung_test_support faltung::faltung faltung_host_kernels)

faltung_add_suites(faltung-test-step LABELS step SOURCES loop_test.cpp plan_test.cpp random_test.cpp
                   LIBRARIES faltung_counted_allocations faltung_drawn_steps faltung_test_application)

faltung_add_suites(faltung-test-deep LABELS step SOURCES deep_test.cpp LIBRARIES faltung_drawn_steps)

set(FALTUNG_EMULATED_STEPS 80 CACHE STRING "How many random steps the emulator runs")
mark_as_advanced(FALTUNG_EMULATED_STEPS)
add_library(faltung_emulated_steps STATIC emulated.cpp)
faltung_set_options(faltung_emulated_steps)
target_compile_options(faltung_emulated_steps PRIVATE ${FALTUNG_TEST_FLAGS})
target_link_libraries(faltung_emulated_steps PUBLIC faltung_drawn_steps gpu_emulation)

faltung_add_program(generate-step-kernels SOURCES generate_kernels.cpp LIBRARIES faltung_emulated_steps)
faltung_generate_source(step_kernels.cpp generate-step-kernels ${FALTUNG_EMULATED_STEPS})
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/step_kernels.cpp PROPERTIES COMPILE_OPTIONS "-O0;-Wno-unused")
faltung_add_test(faltung-test-step-emulated
  LABELS step emulated
  SOURCES emulated_test.cpp ${CMAKE_CURRENT_BINARY_DIR}/step_kernels.cpp
  LIBRARIES faltung_emulated_steps)
target_include_directories(faltung-test-step-emulated PRIVATE ../gpu/emulation)

if(NOT FALTUNG_GPU_PLATFORM OR NOT FALTUNG_BUILD_BENCHMARKS OR NOT FALTUNG_KOKKOS)
  return()
endif()
faltung_add_test(faltung-test-step-compiled
  LABELS step compiled
  SOURCES compiled_test.cpp
  LIBRARIES faltung_test_support faltung_gpu_kernels faltung_bench_steps)
