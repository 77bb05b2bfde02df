target_sources(faltung_core PRIVATE engine.cpp fusion.cpp)
