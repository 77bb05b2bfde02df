find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

# The library is what has to be fast; the tests have to compile quickly.
set(FALTUNG_TEST_FLAGS -O1 CACHE STRING "Compiler flags that test sources get after those of the build type")

foreach(folder support runtime engines interface conformance gpu host portable package)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()
