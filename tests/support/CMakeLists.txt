# The reference and the harness. Only target.cpp sees Kokkos, which keeps the other files quick to compile.
add_library(faltung_test_targets OBJECT target.cpp)
target_link_libraries(faltung_test_targets PRIVATE faltung::faltung)
target_compile_options(faltung_test_targets PRIVATE -O0)

add_library(faltung_test_support STATIC $<TARGET_OBJECTS:faltung_test_targets>
  array.cpp case.cpp geometry.cpp layout.cpp placed.cpp random.cpp random_case.cpp reference.cpp run.cpp)
target_link_libraries(faltung_test_support PUBLIC Threads::Threads INTERFACE $<LINK_ONLY:faltung::faltung>)
target_compile_options(faltung_test_support PRIVATE -O1)

foreach(part faltung_test_targets faltung_test_support)
  faltung_set_options(${part})
  target_include_directories(${part} PUBLIC ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/core/include
                                            ${PROJECT_SOURCE_DIR}/bindings/c/include)
endforeach()

# The conformance tool needs no more than that.
if(NOT FALTUNG_BUILD_TESTS)
  return()
endif()

add_library(faltung_test_fixture STATIC fixture.cpp)
faltung_set_options(faltung_test_fixture)
target_link_libraries(faltung_test_fixture PUBLIC faltung_test_support GTest::gtest)
target_compile_options(faltung_test_fixture PUBLIC -O0)

# faltung_add_suites(name LABELS ... SOURCES ... LIBRARIES ...)
# A GoogleTest program on the fixture, each of whose suites is a CTest test, because every process pays for a GPU
# context of its own. Suites named Gpu... also get the label gpu.
function(faltung_add_suites name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "LABELS;SOURCES;LIBRARIES")
  faltung_add_program(${name} SOURCES ${arg_SOURCES} LIBRARIES faltung_test_fixture ${arg_LIBRARIES})
  set(script ${CMAKE_CURRENT_BINARY_DIR}/${name}_suites.cmake)
  file(GENERATE OUTPUT ${script} CONTENT "set(program \"$<TARGET_FILE:${name}>\")
set(labels \"${arg_LABELS}\")
include(\"${CMAKE_CURRENT_FUNCTION_LIST_DIR}/DiscoverSuites.cmake\")
")
  set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${script})
endfunction()
