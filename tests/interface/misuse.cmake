# Builds faltung_misuse in the folder `build`. It must fail with the errors that misuse.cpp expects, and no others.
execute_process(COMMAND ${CMAKE_COMMAND} -E env LC_ALL=C ${CMAKE_COMMAND} --build ${build} --target faltung_misuse
                OUTPUT_VARIABLE log ERROR_VARIABLE log)
string(REGEX REPLACE "[][;\\]" "" plain "${log}")
string(REGEX MATCHALL "[0-9)]: error:[^\n]*" errors "${plain}")

file(STRINGS ${CMAKE_CURRENT_LIST_DIR}/misuse.cpp expected REGEX "// expect: ")
list(TRANSFORM expected REPLACE ".*// expect: " "")
foreach(text IN LISTS expected)
  string(FIND "${errors}" "${text}" place)
  if(place EQUAL -1)
    message(FATAL_ERROR "No error says \"${text}\":\n${log}")
  endif()
endforeach()

list(LENGTH errors error_count)
list(LENGTH expected expected_count)
if(NOT error_count EQUAL expected_count)
  message(FATAL_ERROR "${expected_count} mistakes give ${error_count} errors:\n${log}")
endif()
