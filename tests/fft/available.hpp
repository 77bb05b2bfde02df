// Where Method::fft can run in this build.
#pragma once

#include <faltung/backends/device.hpp>

namespace faltung::test {

/// Whether it serves filters of any size: that takes FFTW on the host, and cuFFT on a GPU.
inline bool has_full_fft(bool on_gpu) {
  return on_gpu ? gpu_backend() == "CUDA" || gpu_backend() == "HIP on NVIDIA" : FALTUNG_FFTW != 0;
}

}  // namespace faltung::test
