# One program, run on several numbers of ranks. Only plans.cpp sees Kokkos.
faltung_add_program(test_mpi SOURCES main.cpp blocks.cpp plans.cpp scattered.cpp ../solvers/draw.cpp ../solvers/matrix.cpp
                            bits_test.cpp loop_test.cpp plan_test.cpp solvers_test.cpp step_test.cpp transport_test.cpp
                    LIBRARIES faltung_counted_allocations faltung_drawn_steps faltung_test_application
                              faltung_test_support faltung::mpi GTest::gmock)
target_compile_options(test_mpi PRIVATE -O0)

foreach(ranks 1 2 3 4 8)
  faltung_add_mpi_test(Mpi.On${ranks}Ranks RANKS ${ranks} COMMAND test_mpi --gtest_filter=-Gpu*)
endforeach()
if(FALTUNG_GPU_PLATFORM)
  faltung_add_mpi_test(Mpi.On4RanksOfOneGpu RANKS 4 LABELS gpu COMMAND test_mpi --gtest_filter=Gpu*)
  set_tests_properties(Mpi.On4RanksOfOneGpu PROPERTIES TIMEOUT 900 SKIP_REGULAR_EXPRESSION "\\[  SKIPPED \\]")
endif()
