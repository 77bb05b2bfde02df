faltung_add_suites(faltung-test-fft LABELS fft SOURCES accuracy_test.cpp method_test.cpp LIBRARIES faltung::faltung)
if(FALTUNG_KOKKOS)
  target_sources(faltung-test-fft PRIVATE functors_test.cpp)
endif()

# The GPU kernels without a GPU.
faltung_add_test(faltung-test-fft-kernels
  LABELS emulated fft
  SOURCES kernels_test.cpp ../gpu/arrays.cpp ../gpu/emulation/emulator.cpp
  LIBRARIES gpu_problems faltung_fft_kernels)
target_include_directories(faltung-test-fft-kernels PRIVATE ../gpu/emulation)
target_compile_options(faltung-test-fft-kernels PRIVATE -fno-strict-aliasing)
