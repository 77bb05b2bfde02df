# The GPU kernels without a GPU: their source runs on an emulator, and the run-time compiler builds them.
set(FALTUNG_EMULATED_KERNELS 24 CACHE STRING "How many random specialisations the emulator runs")
mark_as_advanced(FALTUNG_EMULATED_KERNELS)

add_library(gpu_problems STATIC problems.cpp)
faltung_set_options(gpu_problems)
target_compile_options(gpu_problems PRIVATE ${FALTUNG_TEST_FLAGS})
target_link_libraries(gpu_problems PUBLIC faltung_gpu_kernels)

add_executable(generate-kernels generate_kernels.cpp)
faltung_set_options(generate-kernels)
target_compile_options(generate-kernels PRIVATE ${FALTUNG_TEST_FLAGS})
target_link_libraries(generate-kernels PRIVATE gpu_problems)
faltung_generate_source(specialised_kernels.cpp generate-kernels ${FALTUNG_EMULATED_KERNELS})

add_library(gpu_emulation STATIC arrays.cpp emulation/emulator.cpp)
faltung_set_options(gpu_emulation)
target_compile_options(gpu_emulation PRIVATE ${FALTUNG_TEST_FLAGS} -fno-strict-aliasing)
target_link_libraries(gpu_emulation PUBLIC gpu_problems GTest::gtest)

faltung_add_test(test_emulated
  LABELS emulated
  SOURCES test_emulated.cpp ${CMAKE_CURRENT_BINARY_DIR}/specialised_kernels.cpp
  LIBRARIES gpu_emulation)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/specialised_kernels.cpp PROPERTIES COMPILE_OPTIONS -Wno-unused-variable)
target_include_directories(test_emulated PRIVATE . emulation)
# A kernel sees shared memory as whatever type it needs.
target_compile_options(test_emulated PRIVATE -fno-strict-aliasing)

faltung_add_test(test_compiled
  LABELS compiled
  SOURCES test_compiled.cpp test_design.cpp test_embedded.cpp
  LIBRARIES gpu_problems faltung_fft_kernels faltung_reduce_kernels)
faltung_embed_source(test_compiled SOURCE ../../mpi/copies.cu HEADERS ../../mpi/box_copy.hpp SYMBOL halo_copies_source)
faltung_add_test(test_choice LABELS gpu SOURCES test_choice.cpp LIBRARIES gpu_problems)
