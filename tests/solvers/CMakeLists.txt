# Walls, banks, upsampling, adjoints and gradients.
faltung_add_suites(faltung-test-solvers LABELS solvers
                   SOURCES convergence_test.cpp draw.cpp errors_test.cpp matrix.cpp matrix_test.cpp pullback_test.cpp
                           volumes_test.cpp weights_test.cpp $<$<BOOL:${FALTUNG_KOKKOS}>:functors_test.cpp>
                   LIBRARIES faltung::faltung)
