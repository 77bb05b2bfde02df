faltung_add_suites(faltung-test-interface LABELS interface
                   SOURCES bits_test.cpp options_test.cpp overlap_test.cpp plan_test.cpp types_test.cpp
                   LIBRARIES faltung_test_application $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)

faltung_add_test(faltung-test-gaussian LABELS interface SOURCES gaussian_test.cpp LIBRARIES faltung::faltung)

if(NOT FALTUNG_KOKKOS)
  return()
endif()
faltung_add_suites(faltung-test-views LABELS interface SOURCES citizen_test.cpp views_test.cpp LIBRARIES faltung::faltung)

# One file holds all mistakes that must not compile, so that Kokkos is parsed once. Linters must not see it. nvcc
# instantiates no more templates after its first error, so it cannot take this test.
if(FALTUNG_KOKKOS_GPU STREQUAL CUDA)
  return()
endif()
add_library(faltung_misuse OBJECT EXCLUDE_FROM_ALL misuse.cpp)
target_link_libraries(faltung_misuse PRIVATE faltung::faltung)
set_target_properties(faltung_misuse PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
add_test(NAME Misuse.EachIsOneReadableError
         COMMAND ${CMAKE_COMMAND} -Dbuild=${PROJECT_BINARY_DIR} -P ${CMAKE_CURRENT_SOURCE_DIR}/misuse.cmake)
set_tests_properties(Misuse.EachIsOneReadableError PROPERTIES LABELS "interface;compile")
