faltung_add_program(faltung-bench-mpi SOURCES main.cpp LIBRARIES faltung_bench_common faltung::mpi)
if(FALTUNG_BUILD_TESTS)
  faltung_add_mpi_test(Benchmark.Mpi RANKS 2 LABELS benchmarks COMMAND faltung-bench-mpi --size 16 --rounds 1)
endif()
