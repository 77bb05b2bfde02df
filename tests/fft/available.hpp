// Where Method::fft can run in this build.
#pragma once

#include <faltung/runtime/device.hpp>

#include "support/fixture.hpp"

namespace faltung::test {

/// Whether it serves filters of any size: that takes cuFFT on a GPU.
inline bool has_full_fft(bool on_gpu) { return !on_gpu || gpu_backend() == "CUDA" || gpu_backend() == "HIP on NVIDIA"; }

inline bool has_doubles(Type type) { return type == Type::float64 || type == Type::complex128; }

/// A suite that is skipped on targets without it.
class OnFftTarget : public OnTarget {
 protected:
  void SetUp() override {
    OnTarget::SetUp();
    if (IsSkipped()) return;
    if (kind().engine == Engine::portable) GTEST_SKIP() << "the portable engine has no FFT";
    if (!has_full_fft(kind().on_gpu)) GTEST_SKIP() << "this build has no FFT library for the device";
  }
};

}  // namespace faltung::test
