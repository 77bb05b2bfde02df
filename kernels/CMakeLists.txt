add_subdirectory(fft)
add_subdirectory(gpu)
add_subdirectory(host)
add_subdirectory(reduce)
