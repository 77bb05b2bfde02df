faltung_add_program(faltung-tune SOURCES main.cpp bench.cpp search.cpp trial.cpp LIBRARIES faltung::faltung faltung_gpu_kernels)
faltung_add_program(faltung-tiles SOURCES tiles.cpp bench.cpp subject.cpp
                    LIBRARIES faltung_bench_common faltung::faltung faltung_gpu_kernels)
faltung_add_program(faltung-blockings SOURCES blockings.cpp bench.cpp LIBRARIES faltung_bench_steps faltung_gpu_kernels)
