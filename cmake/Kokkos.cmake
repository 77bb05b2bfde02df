# Finds Kokkos, and what it was built for.

# A parent project's Kokkos wins. No version is asked for, because Debian's package declares none to find_package.
if(NOT TARGET Kokkos::kokkos)
  find_package(Kokkos QUIET)
  if(NOT TARGET Kokkos::kokkos)
    message(FATAL_ERROR "Faltung needs Kokkos 3.4 or later. Set Kokkos_ROOT to an installation, or run `./dev build "
                        "host`, which installs Debian's libtrilinos-kokkos-dev. Applications on Streams, C and "
                        "Fortran can do without it: pass -DFALTUNG_KOKKOS=OFF.")
  endif()
endif()
include(${CMAKE_CURRENT_LIST_DIR}/RepairKokkos.cmake)
faltung_repair_kokkos()

set(kokkos_folders "")
if(TARGET Kokkos::kokkoscore)
  get_target_property(kokkos_type Kokkos::kokkoscore TYPE)
  string(COMPARE EQUAL ${kokkos_type} STATIC_LIBRARY FALTUNG_STATIC_KOKKOS)
  get_property(kokkos_folders TARGET Kokkos::kokkoscore PROPERTY INTERFACE_INCLUDE_DIRECTORIES)
endif()
if(BUILD_SHARED_LIBS AND FALTUNG_STATIC_KOKKOS)
  message(FATAL_ERROR "BUILD_SHARED_LIBS needs a shared Kokkos. With this static one, the library and the application "
                      "would each have a copy.")
endif()

# Only Kokkos's own header tells reliably what it is, whether it came from a package or from add_subdirectory.
find_file(kokkos_config KokkosCore_config.h NO_CACHE NO_DEFAULT_PATH
          PATHS ${Kokkos_BINARY_DIR} ${Kokkos_INCLUDE_DIRS} ${kokkos_folders})
set(kokkos_version ${Kokkos_VERSION})
if(kokkos_config)
  file(STRINGS ${kokkos_config} line REGEX "^#define KOKKOS_VERSION [0-9]+")
  if(line MATCHES "([0-9]+)([0-9][0-9])([0-9][0-9])$")
    math(EXPR minor "1${CMAKE_MATCH_2} - 100")
    set(kokkos_version ${CMAKE_MATCH_1}.${minor})
  endif()
endif()
if(kokkos_version AND kokkos_version VERSION_LESS 3.4)
  message(FATAL_ERROR "Faltung needs Kokkos 3.4 or later, and found ${kokkos_version}.")
endif()

foreach(vendor CUDA HIP)
  if(Kokkos_ENABLE_${vendor})
    set(FALTUNG_KOKKOS_GPU ${vendor})
  endif()
endforeach()
set(kokkos_summary "Kokkos ${kokkos_version} ${Kokkos_DEVICES}")
