if(NOT FALTUNG_BUILD_TOOLS)
  return()
endif()

function(faltung_add_conformance_test name labels)
  add_test(NAME Conformance.${name} COMMAND faltung-conformance ${CMAKE_CURRENT_SOURCE_DIR}/cases.txt ${ARGN})
  set_tests_properties(Conformance.${name} PROPERTIES LABELS "${labels}" SKIP_RETURN_CODE 77 TIMEOUT 600
                       ENVIRONMENT "OMP_NUM_THREADS=3;OMP_WAIT_POLICY=passive")
endfunction()

faltung_add_conformance_test(Host conformance --target host)
faltung_add_conformance_test(GpuPrebuilt "conformance;gpu" --target gpu_prebuilt)
# Nearly every run compiles a kernel, so this takes a sample.
faltung_add_conformance_test(GpuSpecialized "conformance;gpu" --target gpu_specialized --every 18)
faltung_add_conformance_test(HostFft "conformance;fft" --target host --fft)
if(FALTUNG_GPU_PLATFORM STREQUAL cuda)
  faltung_add_conformance_test(GpuFft "conformance;fft;gpu" --target gpu_prebuilt --fft)
endif()
if(FALTUNG_KOKKOS_GPU)
  string(TOLOWER ${FALTUNG_KOKKOS_GPU} space)
  faltung_add_conformance_test(GpuKokkos "conformance;gpu" --target ${space}_native --target ${space}_portable)
endif()

add_test(NAME Conformance.BadFilesFailByName
         COMMAND ${CMAKE_COMMAND} -Dtool=$<TARGET_FILE:faltung-conformance> -Dfolder=${CMAKE_CURRENT_BINARY_DIR}
                 -P ${CMAKE_CURRENT_SOURCE_DIR}/bad_files.cmake)
set_tests_properties(Conformance.BadFilesFailByName PROPERTIES LABELS conformance)
