faltung_add_suites(faltung-test-interface LABELS interface
                   SOURCES bits_test.cpp options_test.cpp overlap_test.cpp plan_test.cpp types_test.cpp
                   LIBRARIES faltung_test_application $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)
