# The C interface is part of faltung::faltung.
target_sources(faltung PRIVATE builder.cpp calls.cpp descriptors.cpp plan.cpp status.cpp steps.cpp)
faltung_add_headers(faltung include)
