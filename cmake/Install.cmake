# Installs the headers, the library and a CMake package. The runtime is exported by itself, so that
# find_package(faltung COMPONENTS runtime) needs no Kokkos.
include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/faltung)

get_property(parts GLOBAL PROPERTY FALTUNG_PARTS)
set(runtime_parts ${parts})
list(FILTER runtime_parts INCLUDE REGEX "^faltung_backends")
list(FILTER parts EXCLUDE REGEX "^faltung_(backends|mpi)")
set_property(TARGET faltung_runtime PROPERTY EXPORT_NAME runtime)
install(TARGETS faltung_runtime faltung_vendor ${runtime_parts} EXPORT faltungRuntimeTargets)
install(TARGETS faltung ${parts} EXPORT faltungTargets)
install(EXPORT faltungRuntimeTargets NAMESPACE faltung:: DESTINATION ${package_dir})
install(EXPORT faltungTargets NAMESPACE faltung:: DESTINATION ${package_dir})

install(DIRECTORY core kernels backends DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/faltung FILES_MATCHING PATTERN *.hpp)
install(FILES core/faltung.hpp backends/runtime.hpp DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/faltung)
if(FALTUNG_MPI)
  install(TARGETS faltung_mpi EXPORT faltungMpiTargets)
  install(EXPORT faltungMpiTargets NAMESPACE faltung:: DESTINATION ${package_dir})
  install(FILES mpi/call.hpp DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/faltung/mpi)
  install(FILES mpi/mpi.hpp DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/faltung)
endif()
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/faltung)

configure_package_config_file(cmake/faltungConfig.cmake.in faltungConfig.cmake INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(faltungConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/faltungConfig.cmake ${PROJECT_BINARY_DIR}/faltungConfigVersion.cmake
              cmake/RepairKokkos.cmake DESTINATION ${package_dir})
