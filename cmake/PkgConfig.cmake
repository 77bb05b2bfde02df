# Writes a pkg-config file from what a target says of itself.

# Sets `variable` to the linker's arguments for the libraries in ARGN and for all that these need, in that order.
function(faltung_link_flags variable)
  set(flags "")
  foreach(item IN LISTS ARGN)
    string(REGEX REPLACE "^\\$<LINK_ONLY:(.*)>$" "\\1" item "${item}")
    set(needed "")
    if(TARGET "${item}")
      get_target_property(type ${item} TYPE)
      get_target_property(imported ${item} IMPORTED)
      get_property(needed TARGET ${item} PROPERTY INTERFACE_LINK_LIBRARIES)
      if(type STREQUAL INTERFACE_LIBRARY)
        set(item "")
      elseif(imported)
        get_target_property(item ${item} LOCATION)
      endif()
    endif()
    if(IS_ABSOLUTE "${item}" OR item MATCHES "^-[^D]")
      list(APPEND flags ${item})
    elseif(item MATCHES "^[A-Za-z0-9_+]+$")
      list(APPEND flags -l${item})
    endif()
    faltung_link_flags(rest ${needed})
    list(APPEND flags ${rest})
  endforeach()
  # An archive must come after all that use it, so of two mentions the last stays.
  list(REVERSE flags)
  list(REMOVE_DUPLICATES flags)
  list(REVERSE flags)
  set(${variable} ${flags} PARENT_SCOPE)
endfunction()

# faltung_install_pkg_config(name target)
function(faltung_install_pkg_config name target)
  faltung_link_flags(libraries ${target})
  if(NOT BUILD_SHARED_LIBS)
    # A C or Fortran compiler does not link C++'s own libraries.
    faltung_link_flags(implicit ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
    list(FILTER implicit INCLUDE REGEX "c\\+\\+|^-lm$")
    list(APPEND libraries ${implicit})
  endif()
  list(JOIN libraries " " libraries)

  if(target STREQUAL faltung_fortran)
    set(includes [[-I${includedir}/faltung/fortran]])
  elseif(NOT FALTUNG_KOKKOS)
    set(includes [[-I${includedir} -DFALTUNG_WITHOUT_KOKKOS]])
  else()
    # Kokkos's are system headers, as in CMake. Naming one of the compiler's own folders would upset their order.
    list(JOIN CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES | own)
    string(REPLACE + [+] own "${own}")
    set(kokkos $<REMOVE_DUPLICATES:$<TARGET_PROPERTY:Kokkos::kokkos,INTERFACE_INCLUDE_DIRECTORIES>>)
    set(kokkos "$<FILTER:${kokkos},EXCLUDE,^(${own})/?$>")
    set(includes "-I\${includedir} $<$<BOOL:${kokkos}>:-isystem$<JOIN:${kokkos}, -isystem>>")
  endif()
  file(RELATIVE_PATH to_includes ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  string(CONFIGURE [[
libdir=${pcfiledir}/..
includedir=${libdir}/@to_includes@

Name: @name@
Description: @PROJECT_DESCRIPTION@
Version: @PROJECT_VERSION@
Cflags: @includes@
Libs: -L${libdir} @libraries@
]] text @ONLY)
  file(GENERATE OUTPUT ${name}.pc CONTENT "${text}")
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
