faltung_add_suites(faltung-test-fusion LABELS interface SOURCES fusion_test.cpp threads_test.cpp unusual_test.cpp
                   LIBRARIES faltung::faltung)

# The functors for GPUs, on the emulator of the native kernels' tests.
faltung_add_test(faltung-test-portable-teams
  LABELS emulated
  SOURCES fused_teams_test.cpp teams_test.cpp
  LIBRARIES gpu_emulation faltung::faltung)
target_compile_options(faltung-test-portable-teams PRIVATE -fno-strict-aliasing)
