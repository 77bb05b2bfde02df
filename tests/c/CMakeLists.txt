# Programs in strict C99, none of which initialises Kokkos.
faltung_extract_samples(docs/c.md c c_samples.inc)
faltung_extract_samples(docs/expressions.md c c_step.inc)
faltung_extract_samples(docs/loops.md c c_loop.inc)
foreach(name calls errors loops manual solvers steps)
  faltung_add_program(faltung-test-c-${name} SOURCES ${name}.c check.c LIBRARIES faltung::faltung Threads::Threads)
  set_target_properties(faltung-test-c-${name} PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
  target_compile_options(faltung-test-c-${name} PRIVATE -pedantic)
  add_test(NAME C.${name} COMMAND faltung-test-c-${name})
  set_tests_properties(C.${name} PROPERTIES LABELS c)
  target_include_directories(faltung-test-c-${name} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endforeach()

faltung_add_test(faltung-test-c-device LABELS c gpu SOURCES device_test.cpp
                 LIBRARIES faltung::faltung faltung_test_application)

faltung_extract_samples(docs/mpi.md c c_mpi.inc)
if(FALTUNG_MPI)
  faltung_add_program(faltung-test-c-mpi SOURCES mpi.c check.c LIBRARIES faltung::mpi)
  set_target_properties(faltung-test-c-mpi PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
  target_compile_options(faltung-test-c-mpi PRIVATE -pedantic)
  target_include_directories(faltung-test-c-mpi PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
  faltung_add_mpi_test(C.mpi RANKS 3 LABELS c COMMAND faltung-test-c-mpi)
endif()
