add_library(faltung_bench_common STATIC case.cpp random_cases.cpp reference.cpp)
target_include_directories(faltung_bench_common PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_compile_features(faltung_bench_common PUBLIC cxx_std_20)
