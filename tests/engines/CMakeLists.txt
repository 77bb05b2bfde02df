faltung_add_suites(faltung-test-engines LABELS engines
                   SOURCES errors_test.cpp extremes_test.cpp integers_test.cpp random_test.cpp rounding_test.cpp
                           semantics_test.cpp shapes_test.cpp sizes_test.cpp)
