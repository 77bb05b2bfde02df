faltung_extract_samples(docs/python.md python manual.py)
faltung_extract_samples(docs/loops.md python loops.py)
faltung_extract_samples(docs/mpi.md python mpi_manual.py)
faltung_extract_samples(README.md python readme.py)
faltung_extract_samples(docs/tutorial.md python tutorial.py 1 2 3 4)
faltung_extract_samples(docs/tutorial.md python mpi_tutorial.py)
if(NOT FALTUNG_PYTHON)
  return()
endif()
find_package(Python REQUIRED COMPONENTS Interpreter)

# add_python_test(name labels arguments...)
function(add_python_test name labels)
  add_test(NAME ${name} COMMAND Python::Interpreter -B ${ARGN} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set(path PYTHONPATH=path_list_prepend:${PROJECT_BINARY_DIR}/python PYTHONPATH=path_list_prepend:${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES LABELS "${labels}" ENVIRONMENT_MODIFICATION "${path}" TIMEOUT 1200
                                          SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped, [0-9]+ deselected")
endfunction()

set(pytest -m pytest -q -p no:cacheprovider)
add_python_test(Python.OnTheHost python ${pytest} -m "not gpu")
add_python_test(Python.OnAGpu "python;gpu" ${pytest} -m gpu)
add_python_test(Python.PassesTheTestsOfSciPy "python;scipy" ${pytest} -c /dev/null -p scipy_patch
                --pyargs scipy.ndimage.tests.test_filters scipy.signal.tests.test_signaltools scipy.signal.tests.test_upfirdn)
add_python_test(Manual.ItsPythonSamplesRun "python;manual" ${CMAKE_CURRENT_BINARY_DIR}/manual.py)
add_python_test(Manual.ItsPythonLoopRuns "python;manual" ${CMAKE_CURRENT_BINARY_DIR}/loops.py)
add_python_test(Manual.ItsTutorialRuns "python;manual" ${CMAKE_CURRENT_BINARY_DIR}/tutorial.py)
if(FALTUNG_KOKKOS)
  add_python_test(Manual.TheReadmeAgreesInBothLanguages "python;manual" tests/manual/twin.py $<TARGET_FILE:faltung-test-manual>
                  ${CMAKE_CURRENT_BINARY_DIR}/readme.py)
  set_tests_properties(Manual.TheReadmeAgreesInBothLanguages PROPERTIES SKIP_RETURN_CODE 77)
endif()

# pytest finds on_ranks.py only by its name.
if(FALTUNG_MPI)
  faltung_add_mpi_test(Python.On3Ranks RANKS 3 LABELS python
                       COMMAND Python::Interpreter -B ${pytest} -m "not gpu" ${CMAKE_CURRENT_SOURCE_DIR}/on_ranks.py)
  faltung_add_mpi_test(Python.On3RanksOfOneGpu RANKS 3 LABELS python gpu
                       COMMAND Python::Interpreter -B ${pytest} --color=no -m gpu ${CMAKE_CURRENT_SOURCE_DIR}/on_ranks.py)
  set_tests_properties(Python.On3RanksOfOneGpu PROPERTIES SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped, [0-9]+ deselected")
  faltung_add_mpi_test(Manual.ItsDistributedPythonSampleRuns RANKS 2 LABELS python manual
                       COMMAND Python::Interpreter -B ${CMAKE_CURRENT_BINARY_DIR}/mpi_manual.py)
  faltung_add_mpi_test(Manual.ItsTutorialRunsOn2Ranks RANKS 2 LABELS python manual
                       COMMAND Python::Interpreter -B ${CMAKE_CURRENT_BINARY_DIR}/mpi_tutorial.py)
  set_tests_properties(Python.On3Ranks Python.On3RanksOfOneGpu Manual.ItsDistributedPythonSampleRuns
                       Manual.ItsTutorialRunsOn2Ranks PROPERTIES
                       ENVIRONMENT_MODIFICATION PYTHONPATH=path_list_prepend:${PROJECT_BINARY_DIR}/python)
endif()
