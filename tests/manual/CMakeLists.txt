# The code samples of README.md and docs/. A test declares what a sample takes for granted, includes it, and checks its
# results.
faltung_extract_samples(README.md cpp readme.inc)
faltung_extract_samples(docs/coming-from.md cpp coming_from.inc)
faltung_extract_samples(docs/expressions.md cpp expressions.inc)
faltung_extract_samples(docs/fft.md cpp fft.inc)
faltung_extract_samples(docs/interface.md cpp interface.inc 1 2 3 4 5 6 7 8 9)
faltung_extract_samples(docs/loops.md cpp loops.inc)
faltung_extract_samples(docs/mpi.md cpp mpi_ghost_cells.inc 1)
faltung_extract_samples(docs/mpi.md cpp mpi_plan.inc 2)
faltung_extract_samples(docs/mpi.md cpp mpi_step.inc 3)
faltung_extract_samples(docs/solvers.md cpp solvers.inc)
faltung_extract_samples(docs/runtime.md cpp runtime_launch.inc 1)
faltung_extract_samples(docs/runtime.md cpp runtime_use.inc 2)
faltung_extract_samples(docs/interface.md cpp reduce.inc 10)
include_directories(${CMAKE_CURRENT_BINARY_DIR})

faltung_add_suites(faltung-test-manual LABELS manual SOURCES runtime_test.cpp samples_test.cpp
                   LIBRARIES faltung::faltung)

if(FALTUNG_MPI)
  faltung_add_program(faltung-test-manual-mpi SOURCES mpi_test.cpp
                      LIBRARIES faltung_test_support faltung::mpi GTest::gtest)
  target_compile_options(faltung-test-manual-mpi PRIVATE -O0)
  faltung_add_mpi_test(Manual.ItsDistributedPlanRunsOn2Ranks RANKS 2 LABELS manual COMMAND faltung-test-manual-mpi)
  set_tests_properties(Manual.ItsDistributedPlanRunsOn2Ranks PROPERTIES SKIP_REGULAR_EXPRESSION "\\[  SKIPPED \\]")
endif()

# Any folder may extract samples, so the list is written once all of them have been read.
function(faltung_list_extracted_samples)
  get_property(extracted GLOBAL PROPERTY FALTUNG_EXTRACTED_SAMPLES)
  file(WRITE ${PROJECT_BINARY_DIR}/tests/manual/extracted.txt "${extracted}")
endfunction()
cmake_language(DEFER DIRECTORY ${PROJECT_SOURCE_DIR} CALL faltung_list_extracted_samples)

add_test(NAME Manual.EverySampleIsExtracted
         COMMAND ${CMAKE_COMMAND} -Droot=${PROJECT_SOURCE_DIR} -Dlist=${CMAKE_CURRENT_BINARY_DIR}/extracted.txt
                 -P ${CMAKE_CURRENT_SOURCE_DIR}/all_extracted.cmake)
set_tests_properties(Manual.EverySampleIsExtracted PROPERTIES LABELS manual)
