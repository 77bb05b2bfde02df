faltung_add_program(faltung-tune SOURCES main.cpp search.cpp trial.cpp LIBRARIES faltung::faltung faltung_gpu_kernels)
