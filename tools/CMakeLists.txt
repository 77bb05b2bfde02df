faltung_add_program(faltung-info SOURCES info.cpp LIBRARIES faltung::runtime)

add_subdirectory(conformance)

if(FALTUNG_INSTALL)
  file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(faltung-info faltung-conformance PROPERTIES
    INSTALL_RPATH $ORIGIN/${to_libraries} INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS faltung-info faltung-conformance)
endif()
