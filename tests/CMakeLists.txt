include(${PROJECT_SOURCE_DIR}/cmake/Samples.cmake)

foreach(folder support runtime plan engines interface conformance gpu host fft step solvers c fortran python fuzz)
  add_subdirectory(${folder})
endforeach()

# These are applications on Kokkos, in part or in whole.
if(FALTUNG_KOKKOS)
  foreach(folder portable package manual)
    add_subdirectory(${folder})
  endforeach()
  if(FALTUNG_MPI)
    add_subdirectory(mpi)
  endif()
endif()
