faltung_add_program(faltung-info SOURCES info.cpp LIBRARIES faltung::runtime)
install(TARGETS faltung-info)

add_subdirectory(conformance)
