# The package is laid out in python/ of the build folder, from where it can be imported.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(faltung_python NOMINSIZE NB_SUPPRESS_WARNINGS
  native/array.cpp native/calls.cpp native/flights.cpp native/loops.cpp native/module.cpp native/options.cpp
  native/steps.cpp)
faltung_set_options(faltung_python)
# It has no use for Kokkos, whose flags would hand it to a GPU's compiler.
target_link_libraries(faltung_python PRIVATE $<LINK_ONLY:faltung>)
target_include_directories(faltung_python PRIVATE ${PROJECT_SOURCE_DIR}/core/include)
target_compile_definitions(faltung_python PRIVATE FALTUNG_WITHOUT_KOKKOS)
if(FALTUNG_MPI)
  target_sources(faltung_python PRIVATE native/mpi.cpp)
  target_link_libraries(faltung_python PRIVATE $<LINK_ONLY:faltung_mpi> MPI::MPI_CXX)
  target_include_directories(faltung_python PRIVATE ${PROJECT_SOURCE_DIR}/mpi/include)
  target_compile_definitions(faltung_python PRIVATE FALTUNG_WITH_MPI)
endif()

set(package ${PROJECT_BINARY_DIR}/python/faltung)
# NVRTC and cuFFT are also looked for where NVIDIA's wheels put them.
set(wheels cu${CUDAToolkit_VERSION_MAJOR} cuda_nvrtc cufft)
list(TRANSFORM wheels REPLACE .+ $ORIGIN/../nvidia/\\0/lib)
set_target_properties(faltung_python PROPERTIES
  OUTPUT_NAME _native
  LIBRARY_OUTPUT_DIRECTORY ${package}
  INSTALL_RPATH "${wheels}")

if(SKBUILD)
  install(TARGETS faltung_python LIBRARY DESTINATION faltung)
else()
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/faltung faltung/*.*)
  file(MAKE_DIRECTORY ${package})
  foreach(source IN LISTS sources)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/faltung/${source} ${package}/${source} SYMBOLIC)
  endforeach()
endif()
