target_sources(faltung PRIVATE engine.cpp fusion.cpp host_launch.cpp host_tiling.cpp roles.cpp team_tiling.cpp)
