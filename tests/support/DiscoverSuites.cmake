# Read by CTest. Adds a test with `labels` for each suite of the GoogleTest `program`.
execute_process(COMMAND ${program} --gtest_list_tests OUTPUT_VARIABLE listing RESULT_VARIABLE status)
string(REGEX MATCHALL "\n[A-Za-z0-9_/]+\\." suites "\n${listing}")
if(NOT status EQUAL 0 OR NOT suites)
  get_filename_component(name ${program} NAME)
  add_test(${name}_NOT_BUILT ${name}_NOT_BUILT)
  set_tests_properties(${name}_NOT_BUILT PROPERTIES LABELS "${labels}")
endif()

foreach(line IN LISTS suites)
  string(REGEX REPLACE "[\n.]" "" suite "${line}")
  set(own_labels ${labels})
  if(suite MATCHES "^Gpu")
    list(APPEND own_labels gpu)
  endif()
  # Three threads split work unevenly, and leave cores for the tests that run beside this one.
  add_test(${suite} ${program} --gtest_filter=${suite}.*)
  set_tests_properties(${suite} PROPERTIES LABELS "${own_labels}" SKIP_RETURN_CODE 77 TIMEOUT 600
                       ENVIRONMENT "OMP_NUM_THREADS=3;OMP_WAIT_POLICY=passive")
endforeach()
