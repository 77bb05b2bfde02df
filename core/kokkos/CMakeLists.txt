target_sources(faltung PRIVATE
  chores.cpp functor_engine.cpp fusion.cpp interpret.cpp reduce.cpp space.cpp weigh.cpp
  portable/engine.cpp portable/host_launch.cpp portable/host_tiling.cpp portable/roles.cpp portable/team_tiling.cpp)
faltung_add_headers(faltung include)
target_link_libraries(faltung PUBLIC Kokkos::kokkos)

# -ffp-contract=off does not reach nvcc's device code. An installed Kokkos and one in a subdirectory differ in the name.
if("${Kokkos_CXX_COMPILER_ID}${KOKKOS_CXX_COMPILER_ID}" MATCHES NVIDIA)
  target_compile_options(faltung PRIVATE --fmad=false)
endif()
