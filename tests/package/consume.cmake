# Builds and runs application/ against Faltung, in one WAY: Installed, RuntimeAlone or Subdirectory.
function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

if(WAY STREQUAL Subdirectory)
  # The library is compiled once more, so without optimisation and, unless Kokkos has one, without a GPU.
  set(options -DFALTUNG_SOURCE=${SOURCE} -DKokkos_DIR=${Kokkos_DIR})
  if(NOT KOKKOS_GPU)
    list(APPEND options -DFALTUNG_BACKEND=HOST)
  endif()
else()
  # The package must work after it has been moved, and find its Kokkos by itself.
  file(REMOVE_RECURSE ${WORK})
  run(${CMAKE_COMMAND} --install ${BUILD} --prefix ${WORK}/installed OUTPUT_QUIET)
  file(RENAME ${WORK}/installed ${WORK}/moved)
  set(options -DCMAKE_PREFIX_PATH=${WORK}/moved)
  if(WAY STREQUAL RuntimeAlone)
    list(APPEND options -DRUNTIME_ALONE=ON -DCMAKE_DISABLE_FIND_PACKAGE_Kokkos=ON --no-warn-unused-cli)
  endif()
endif()

run(${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR}/application -B ${WORK}/build -G ${GENERATOR}
    -DCMAKE_CXX_COMPILER=${COMPILER} ${options})
run(${CMAKE_COMMAND} --build ${WORK}/build)
run(${WORK}/build/application)
