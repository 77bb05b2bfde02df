add_library(faltung_runtime_test_support STATIC contract.cpp)
faltung_set_options(faltung_runtime_test_support)
target_compile_options(faltung_runtime_test_support PRIVATE -O0)
target_link_libraries(faltung_runtime_test_support PUBLIC faltung::runtime GTest::gtest Threads::Threads)

# The runtime's contract is compiled once and linked twice: against the host and the build's GPU, and against a simulated
# GPU, whose functions take the place of the vendor layer's.
add_library(faltung_runtime_contract OBJECT
  main.cpp borrowed_test.cpp capture_test.cpp device_test.cpp hazard_test.cpp lifetime_test.cpp memory_test.cpp
  module_test.cpp pool_test.cpp stream_test.cpp)
faltung_set_options(faltung_runtime_contract)
target_compile_options(faltung_runtime_contract PRIVATE -O0)
target_link_libraries(faltung_runtime_contract PUBLIC faltung_runtime_test_support)

add_library(faltung_runtime_test_kernels STATIC)
faltung_embed_gpu_binary(faltung_runtime_test_kernels SOURCE kernels.cu SYMBOL runtime_test_kernels)

# What an application does with the vendor's own interface.
if(FALTUNG_GPU_PLATFORM)
  add_library(faltung_test_application STATIC application.cpp)
  target_link_libraries(faltung_test_application PRIVATE faltung_vendor $<TARGET_NAME_IF_EXISTS:CUDA::cudart_static>)
else()
  add_library(faltung_test_application STATIC no_application.cpp)
endif()
faltung_set_options(faltung_test_application)

set(FALTUNG_TEST_FLAGS -O0)
faltung_add_test(faltung-runtime-tests LABELS runtime gpu SOURCES cache_test.cpp
                 LIBRARIES faltung_runtime_contract faltung_runtime_test_kernels faltung_test_application)

if(FALTUNG_GPU_PLATFORM)
  add_library(faltung_watchful_compiler MODULE watchful_compiler.cpp)
  faltung_set_options(faltung_watchful_compiler)
  if(FALTUNG_GPU_PLATFORM STREQUAL cuda)
    set(names FALTUNG_RTC_PREFIX=nvrtc FALTUNG_RTC_BINARY=GetCUBIN FALTUNG_RTC_BINARY_SIZE=GetCUBINSize)
  else()
    set(names FALTUNG_RTC_PREFIX=hiprtc FALTUNG_RTC_BINARY=GetCode FALTUNG_RTC_BINARY_SIZE=GetCodeSize)
  endif()
  target_compile_definitions(faltung_watchful_compiler PRIVATE ${names})
  add_dependencies(faltung-runtime-tests faltung_watchful_compiler)
  set_property(SOURCE cache_test.cpp PROPERTY COMPILE_DEFINITIONS
               FALTUNG_WATCHFUL_COMPILER="$<TARGET_FILE:faltung_watchful_compiler>"
               FALTUNG_USES_NVRTC=$<STREQUAL:${FALTUNG_GPU_PLATFORM},cuda>)
endif()

# A shared runtime is bound to its own vendor layer.
if(NOT FALTUNG_GPU_PLATFORM AND NOT BUILD_SHARED_LIBS)
  faltung_add_test(faltung-simulated-gpu-tests LABELS runtime
                   SOURCES simulated/device.cpp simulated/streams.cpp simulated/reset_test.cpp
                   LIBRARIES faltung_runtime_contract faltung_runtime_test_kernels)
endif()

if(FALTUNG_BUILD_TOOLS)
  add_test(NAME Info.PrintsTheBuildTheHostAndTheCache COMMAND faltung-info)
  set_tests_properties(Info.PrintsTheBuildTheHostAndTheCache PROPERTIES
    LABELS tools PASS_REGULAR_EXPRESSION "Faltung ${PROJECT_VERSION}.*GPU back end.*host: .*kernel cache")
endif()

if(NOT FALTUNG_KOKKOS)
  return()
endif()

# What the library builds on the runtime.
faltung_add_test(faltung-runtime-core-tests LABELS core gpu
                 SOURCES kokkos_main.cpp engines_test.cpp graphs_test.cpp reduce_test.cpp
                 LIBRARIES faltung::faltung faltung_runtime_test_support faltung_test_application)
if(FALTUNG_GPU_PLATFORM STREQUAL cuda AND TARGET CUDA::cublas)
  target_sources(faltung-runtime-core-tests PRIVATE cublas_test.cpp)
  faltung_include_for_source(cublas_test.cpp ${CUDAToolkit_INCLUDE_DIRS})
  set_source_files_properties(cublas_test.cpp PROPERTIES
    COMPILE_DEFINITIONS FALTUNG_TOOLKIT_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}")
endif()

if(TARGET OpenMP::OpenMP_CXX)
  add_library(faltung_late_library MODULE late_library.cpp)
  faltung_set_library_options(faltung_late_library)
  target_link_libraries(faltung_late_library PRIVATE faltung_host_kernels)
  faltung_add_test(faltung-fork-tests LABELS core SOURCES kokkos_main.cpp fork_test.cpp
                   LIBRARIES faltung::faltung faltung_runtime_test_support OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})
  add_dependencies(faltung-fork-tests faltung_late_library)
  set_property(SOURCE fork_test.cpp PROPERTY COMPILE_DEFINITIONS
               FALTUNG_LATE_LIBRARY="$<TARGET_FILE:faltung_late_library>")
endif()
