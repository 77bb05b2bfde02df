faltung_add_library(faltung_mpi AS mpi
  agreement.cpp awareness.cpp box.cpp copies.cpp dependencies.cpp depth.cpp distribution.cpp excerpt.cpp exchange.cpp
  filter.cpp loop.cpp partition.cpp pieces.cpp process_grid.cpp reach.cpp share.cpp state.cpp step.cpp totals.cpp)
# The C interface is part of it.
target_sources(faltung_mpi PRIVATE ../bindings/c/mpi.cpp)
faltung_add_headers(faltung_mpi include)
faltung_embed_kernels(faltung_mpi SOURCE copies.cu HEADERS box_copy.hpp SYMBOL halo_copies_image)
target_link_libraries(faltung_mpi PUBLIC faltung MPI::MPI_CXX)

# faltung_add_mpi_test(name RANKS n LABELS ... COMMAND target arguments...)
# A test that mpiexec starts on this node. Open MPI's variables let it run as root, in a container, and with more ranks
# than cores; other MPIs ignore them.
function(faltung_add_mpi_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "RANKS" "LABELS;COMMAND")
  list(POP_FRONT arg_COMMAND program)
  add_test(NAME ${name} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${arg_RANKS} ${MPIEXEC_PREFLAGS}
                                $<TARGET_FILE:${program}> ${MPIEXEC_POSTFLAGS} ${arg_COMMAND})
  set(environment OMP_NUM_THREADS=1 OMP_PROC_BIND=false OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
                  OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
                  OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_mpi_yield_when_idle=1
                  OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_btl_vader_single_copy_mechanism=none)
  list(APPEND environment ASAN_OPTIONS=detect_leaks=0) # MPI_Finalize leaves much behind
  list(APPEND arg_LABELS mpi)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" LABELS "${arg_LABELS}" TIMEOUT 300)
endfunction()
