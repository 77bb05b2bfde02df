# faltung::fortran: the module, over the C interface.
faltung_add_library(faltung_fortran AS fortran descriptor.cpp expressions.f90 faltung.f90 interop.f90 loops.f90
                    operands.f90 options.f90 steps.f90)
include(Operators.cmake)
target_link_libraries(faltung_fortran PRIVATE faltung INTERFACE $<LINK_ONLY:faltung>)

set(modules ${PROJECT_BINARY_DIR}/modules)
set_property(TARGET faltung_fortran PROPERTY Fortran_MODULE_DIRECTORY ${modules})
target_include_directories(faltung_fortran PRIVATE . ${CMAKE_CURRENT_BINARY_DIR}/binding
  PUBLIC $<BUILD_INTERFACE:${modules}> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/faltung/fortran>)
# Without -frecursive, gfortran makes large local variables static, and the module could not be called from threads.
target_compile_options(faltung_fortran PRIVATE $<$<COMPILE_LANG_AND_ID:Fortran,GNU>:-std=f2018 -frecursive>)

# An array's descriptor is the Fortran compiler's own, so its header must be. It is copied, since the folder also holds
# that compiler's C headers.
cmake_path(GET CMAKE_Fortran_COMPILER PARENT_PATH compiler_dir)
set(hints ${CMAKE_Fortran_IMPLICIT_LINK_DIRECTORIES} ${compiler_dir}/..)
find_file(FALTUNG_FORTRAN_BINDING ISO_Fortran_binding.h NO_DEFAULT_PATH PATHS ${hints} ${CMAKE_Fortran_IMPLICIT_INCLUDE_DIRECTORIES}
          PATH_SUFFIXES include include/flang opt/compiler/include)
if(NOT FALTUNG_FORTRAN_BINDING)
  message(FATAL_ERROR "FALTUNG_FORTRAN needs the ISO_Fortran_binding.h of ${CMAKE_Fortran_COMPILER}. Set "
                      "FALTUNG_FORTRAN_BINDING to that file.")
endif()
configure_file(${FALTUNG_FORTRAN_BINDING} binding/ISO_Fortran_binding.h COPYONLY)
faltung_include_for_source(descriptor.cpp ${CMAKE_CURRENT_BINARY_DIR}/binding)

# faltung::fortran_mpi: the module faltung_mpi. It uses no module of MPI's, which the application links itself.
if(FALTUNG_MPI)
  faltung_add_library(faltung_fortran_mpi AS fortran_mpi communicator.cpp faltung_mpi.f90 mpi_interop.f90)
  target_link_libraries(faltung_fortran_mpi PUBLIC faltung_fortran PRIVATE faltung_mpi)
  set_property(TARGET faltung_fortran_mpi PROPERTY Fortran_MODULE_DIRECTORY ${modules})
  target_compile_options(faltung_fortran_mpi PRIVATE $<$<COMPILE_LANG_AND_ID:Fortran,GNU>:-std=f2018 -frecursive>)
endif()
