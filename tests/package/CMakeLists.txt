# Each test builds and runs an application of its own, outside this build.
foreach(way Installed RuntimeAlone Subdirectory)
  add_test(NAME Package.${way}
           COMMAND ${CMAKE_COMMAND} -DWAY=${way} -DSOURCE=${PROJECT_SOURCE_DIR} -DBUILD=${PROJECT_BINARY_DIR}
                   -DWORK=${CMAKE_CURRENT_BINARY_DIR}/${way} -DGENERATOR=${CMAKE_GENERATOR}
                   -DCOMPILER=${CMAKE_CXX_COMPILER} -DKokkos_DIR=${Kokkos_DIR} -DKOKKOS_GPU=${FALTUNG_KOKKOS_GPU}
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/consume.cmake)
  set_tests_properties(Package.${way} PROPERTIES LABELS package RESOURCE_LOCK install_manifest)
endforeach()
set_tests_properties(Package.Subdirectory PROPERTIES RESOURCE_LOCK "" COST 1000)
# An application that is built without a sanitizer cannot link a library that was built with one.
if(CMAKE_BUILD_TYPE STREQUAL Sanitize)
  set_tests_properties(Package.Installed Package.RuntimeAlone Package.Subdirectory PROPERTIES DISABLED ON)
endif()

foreach(pair CUDA:HIP CUDA:HOST HIP:CUDA)
  string(REPLACE : ";" pair ${pair})
  list(GET pair 0 space)
  list(GET pair 1 backend)
  set(name Package.Refuses${backend}OnKokkos${space})
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -S ${CMAKE_CURRENT_SOURCE_DIR}/contradiction -B ${name}
                                -G ${CMAKE_GENERATOR} -DKokkos_ENABLE_${space}=ON -DFALTUNG_BACKEND=${backend})
  set_tests_properties(${name} PROPERTIES LABELS package
                       PASS_REGULAR_EXPRESSION "FALTUNG_BACKEND=${backend} contradicts the Kokkos")
endforeach()
