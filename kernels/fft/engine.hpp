// Convolution by FFT, on the host and on the build's GPU.
#pragma once

#include "kernels/model/engine.hpp"

namespace faltung::detail::fft {

/// It takes dense and separable Problems with floating sums, and declines if the device lacks the means or no tile
/// fits. Its kernels also serve any block of their Problem's outputs, and read only the samples that those span.
const ComputeEngine& engine();

}  // namespace faltung::detail::fft
