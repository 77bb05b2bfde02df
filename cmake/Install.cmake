# Installs the libraries, a CMake package and pkg-config files, none of which names the prefix. Each
# component is exported by itself, so that the runtime needs no Kokkos, and the library no MPI.
include(CMakePackageConfigHelpers)
include(${CMAKE_CURRENT_LIST_DIR}/PkgConfig.cmake)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/faltung)

function(faltung_install_component name)
  install(TARGETS ${ARGN} EXPORT faltung${name}Targets)
  install(EXPORT faltung${name}Targets NAMESPACE faltung:: DESTINATION ${package_dir})
endfunction()

set(engines "")
if(NOT BUILD_SHARED_LIBS)
  get_property(engines GLOBAL PROPERTY FALTUNG_ENGINES)
endif()
faltung_install_component(Runtime faltung_runtime)
faltung_install_component("" faltung ${engines})
faltung_install_pkg_config(faltung faltung)
if(FALTUNG_MPI)
  faltung_install_component(Mpi faltung_mpi)
endif()
if(FALTUNG_FORTRAN)
  faltung_install_component(Fortran faltung_fortran)
  faltung_install_pkg_config(faltung-fortran faltung_fortran)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/modules/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/faltung/fortran)
endif()
if(FALTUNG_FORTRAN AND FALTUNG_MPI)
  faltung_install_component(FortranMpi faltung_fortran_mpi)
endif()
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/faltung)

configure_package_config_file(cmake/faltungConfig.cmake.in faltungConfig.cmake INSTALL_DESTINATION ${package_dir})
# A program that was written for one release works with every later one.
write_basic_package_version_file(faltungConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/faltungConfig.cmake ${PROJECT_BINARY_DIR}/faltungConfigVersion.cmake
              cmake/RepairKokkos.cmake DESTINATION ${package_dir})

if(PROJECT_IS_TOP_LEVEL)
  string(TOLOWER "faltung-${PROJECT_VERSION}-${FALTUNG_BACKEND}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}"
         CPACK_PACKAGE_FILE_NAME)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_SOURCE_GENERATOR TGZ)
  set(CPACK_SOURCE_IGNORE_FILES "^${PROJECT_SOURCE_DIR}/(build|[.]git)/")
  set(CPACK_VERBATIM_VARIABLES ON)
  include(CPack)
endif()
