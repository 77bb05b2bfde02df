# The Kokkos inside Debian's Trilinos names an include folder that does not exist. The right one is in
# Kokkos_INCLUDE_DIRS. Used by the build and by the installed package.
function(faltung_repair_kokkos)
  get_target_property(imported Kokkos::kokkos IMPORTED)
  if(imported AND Kokkos_INCLUDE_DIRS AND Kokkos_VERSION VERSION_LESS 4)
    get_target_property(folders Kokkos::kokkos INTERFACE_INCLUDE_DIRECTORIES)
    if(folders AND NOT EXISTS "${folders}/Kokkos_Core.hpp")
      set_property(TARGET Kokkos::kokkos PROPERTY INTERFACE_INCLUDE_DIRECTORIES ${Kokkos_INCLUDE_DIRS})
    endif()
  endif()
endfunction()
