# The kinds of target in this project: libraries, engines, programs and tests.

# An installed header is <faltung/...>, from a folder named include. Any other is named from the root of the tree.
set(FALTUNG_INCLUDE_FOLDERS
    ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/backends/include ${PROJECT_SOURCE_DIR}/kernels/model/include)

# What all of them share. Contraction is off because the bits of a sum are part of the contract: the code says fma
# where it means it.
function(faltung_set_options target)
  set(flags -Wall -Wextra -ffp-contract=off $<$<BOOL:${FALTUNG_WERROR}>:-Werror>)
  target_compile_options(${target} PRIVATE "$<$<OR:$<COMPILE_LANGUAGE:C,CXX>,$<Fortran_COMPILER_ID:GNU>>:${flags}>")
  # hipcc takes every file for HIP. Only those that see Kokkos are, and ROCm 5.2 crashes on a std::map in one.
  if(CMAKE_CXX_COMPILER MATCHES "hipcc$")
    set(sees_kokkos $<IN_LIST:KOKKOS_DEPENDENCE,$<TARGET_PROPERTY:COMPILE_DEFINITIONS>>)
    target_compile_options(${target} PRIVATE $<$<AND:$<COMPILE_LANGUAGE:CXX>,$<NOT:${sees_kokkos}>>:-xc++>)
  endif()
  target_include_directories(${target} PRIVATE ${FALTUNG_INCLUDE_FOLDERS})
  target_compile_features(${target} PUBLIC cxx_std_20)
endfunction()

# faltung_include_for_source(source folders...)
# System headers for one source. The target's other sources then compile alike for every back end, and ccache shares them.
function(faltung_include_for_source source)
  set(folders ${ARGN})
  list(REMOVE_ITEM folders ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
  list(TRANSFORM folders PREPEND -isystem)
  set_property(SOURCE ${source} APPEND PROPERTY COMPILE_OPTIONS ${folders})
endfunction()

# What all code in a library shares. Only what FALTUNG_API marks is exported.
function(faltung_set_library_options target)
  faltung_set_options(${target})
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON
    ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endfunction()

# faltung_add_library(name AS alias sources...)
# The library that applications link as faltung::<alias>. It is static unless BUILD_SHARED_LIBS is set.
function(faltung_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "AS" "")
  add_library(${name} ${arg_UNPARSED_ARGUMENTS})
  add_library(faltung::${arg_AS} ALIAS ${name})
  faltung_set_library_options(${name})
  target_include_directories(${name} PUBLIC $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  set_target_properties(${name} PROPERTIES
    EXPORT_NAME ${arg_AS}
    INSTALL_RPATH $ORIGIN
    INSTALL_RPATH_USE_LINK_PATH ON
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endfunction()

# faltung_add_headers(target folder)
# Gives the users of a library the headers in a folder, all of which is installed.
function(faltung_add_headers target folder)
  cmake_path(ABSOLUTE_PATH folder NORMALIZE)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${folder}>)
  if(FALTUNG_INSTALL)
    install(DIRECTORY ${folder}/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  endif()
endfunction()

# faltung_add_engine(name sources...)
# A native engine: an archive that goes into the library, and that the engine's own tests link without Kokkos.
function(faltung_add_engine name)
  add_library(${name} STATIC ${ARGN})
  faltung_set_library_options(${name})
  set_property(GLOBAL APPEND PROPERTY FALTUNG_ENGINES ${name})
endfunction()

# faltung_add_program(name SOURCES ... LIBRARIES ...)
# A program in bin/ of the build folder.
function(faltung_add_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  faltung_set_options(${name})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endfunction()

# faltung_generate_source(file program arguments...)
# A source that a program of this build writes, given the file's name and the arguments. With a CUDA Kokkos, or with HIP
# on NVIDIA, every program links the driver. A login node has none, so the toolkit's stub stands in.
function(faltung_generate_source file program)
  set(stubs ${PROJECT_BINARY_DIR}/stubs)
  if(CUDA_cuda_driver_LIBRARY)
    file(MAKE_DIRECTORY ${stubs})
    file(CREATE_LINK ${CUDA_cuda_driver_LIBRARY} ${stubs}/libcuda.so.1 SYMBOLIC)
  endif()
  add_custom_command(
    OUTPUT ${file}
    COMMAND ${CMAKE_COMMAND} -E env --modify LD_LIBRARY_PATH=path_list_append:${stubs} $<TARGET_FILE:${program}> ${file} ${ARGN}
    DEPENDS ${program}
    VERBATIM)
endfunction()

# faltung_add_test(name LABELS ... SOURCES ... LIBRARIES ...)
# A GoogleTest program, each of whose tests is a CTest test. They run in the root of the source tree, so data has the
# same relative path wherever the tree is. GoogleTest's main() serves unless SOURCES or LIBRARIES bring one. The
# target tests-<label> builds all programs with that label.
function(faltung_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "LABELS;SOURCES;LIBRARIES")
  faltung_add_program(${name} SOURCES ${arg_SOURCES} LIBRARIES ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/core/include)
  target_compile_options(${name} PRIVATE ${FALTUNG_TEST_FLAGS})
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 120 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                       TEST_LIST discovered PROPERTIES TIMEOUT 600)
  foreach(label IN LISTS arg_LABELS)
    if(NOT TARGET tests-${label})
      add_custom_target(tests-${label})
    endif()
    add_dependencies(tests-${label} ${name})
  endforeach()

  # gtest_discover_tests cannot pass on a list, so the labels are set by a script that CTest reads after discovery.
  set(script ${CMAKE_CURRENT_BINARY_DIR}/${name}_labels.cmake)
  file(CONFIGURE OUTPUT ${script} @ONLY CONTENT [[
if(discovered)
  set_tests_properties(${discovered} PROPERTIES LABELS "@arg_LABELS@")
endif()
unset(discovered)
]])
  set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${script})
endfunction()
