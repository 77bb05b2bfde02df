# The host engine by itself: its tiled kernels against the general one, bit for bit, on every instruction set.
add_library(faltung_host_trial OBJECT draw.cpp oracle.cpp trial.cpp)
faltung_set_options(faltung_host_trial)
target_compile_options(faltung_host_trial PRIVATE ${FALTUNG_TEST_FLAGS})
target_link_libraries(faltung_host_trial PUBLIC faltung_host_kernels)
target_sources(faltung_host_trial PRIVATE ${PROJECT_SOURCE_DIR}/backends/host/fork.cpp)

# A target of its own never sees Kokkos, whose GPU compiler would take its operator new for device code too.
add_library(faltung_counted_allocations OBJECT allocations.cpp)
faltung_set_options(faltung_counted_allocations)

faltung_add_test(faltung_host_tests LABELS host SOURCES engine_test.cpp move_test.cpp wide_set.cpp
                 LIBRARIES faltung_counted_allocations faltung_host_trial Threads::Threads)
# Instrumenting these two takes a minute, for code that the library's own copies have checked already.
set_source_files_properties(oracle.cpp wide_set.cpp PROPERTIES COMPILE_OPTIONS "-Wno-psabi;-fno-sanitize=all")
faltung_add_program(faltung-host-sweep SOURCES sweep_main.cpp LIBRARIES faltung_host_trial)

add_test(NAME HostSets.TheEnvironmentPinsOne COMMAND faltung-host-sweep "$<IF:$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},aarch64>,neon,baseline>" 0 10 1e4)
set_tests_properties(HostSets.TheEnvironmentPinsOne PROPERTIES LABELS host ENVIRONMENT FALTUNG_HOST_ISA=baseline)

add_test(NAME HostSets.NoWideFunctionEscapes COMMAND_EXPAND_LISTS
         COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/check_symbols.sh ${CMAKE_NM} $<TARGET_OBJECTS:faltung_host_kernels>)
set_tests_properties(HostSets.NoWideFunctionEscapes PROPERTIES LABELS host SKIP_RETURN_CODE 77)

function(add_emulated_test name)
  add_test(NAME HostEmulated.${name} COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/emulate.sh ${ARGN})
  set_tests_properties(HostEmulated.${name} PROPERTIES LABELS "host;emulated" SKIP_RETURN_CODE 77 TIMEOUT 600)
endfunction()

# A sanitizer's shadow memory does not fit under the emulator, and -march raises the baseline.
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND NOT "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}}" MATCHES "-fsanitize|-march")
  add_emulated_test(BaselineOnCore2 x86 core2duo baseline $<TARGET_FILE:faltung-host-sweep>)
  add_emulated_test(Avx2OnHaswell x86 Haswell avx2 $<TARGET_FILE:faltung-host-sweep>)
  add_emulated_test(Neon neon ${CMAKE_CURRENT_BINARY_DIR}/neon ${FALTUNG_CCACHE})
endif()
