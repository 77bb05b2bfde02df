# The C interface is part of faltung::faltung.
target_sources(faltung PRIVATE calls.cpp descriptors.cpp status.cpp)
faltung_add_headers(faltung include)
