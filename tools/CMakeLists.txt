if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/info.cpp)
  faltung_add_program(faltung-info SOURCES info.cpp LIBRARIES faltung::runtime)
  install(TARGETS faltung-info)
endif()

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/conformance/CMakeLists.txt)
  add_subdirectory(conformance)
endif()
