faltung_add_library(faltung_host_kernels engine.cpp threads.cpp)
if(TARGET OpenMP::OpenMP_CXX)
  target_link_libraries(faltung_host_kernels PRIVATE OpenMP::OpenMP_CXX)
endif()
