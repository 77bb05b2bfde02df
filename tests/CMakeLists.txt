include(${PROJECT_SOURCE_DIR}/cmake/Samples.cmake)

foreach(folder support runtime engines interface conformance gpu host portable fft c fortran fuzz package manual)
  add_subdirectory(${folder})
endforeach()
if(FALTUNG_MPI)
  add_subdirectory(mpi)
endif()
