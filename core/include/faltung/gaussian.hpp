// The taps of a Gaussian and of its derivatives.
#pragma once

#include <concepts>
#include <optional>
#include <vector>

#include <faltung/tensor.hpp>

namespace faltung {
namespace detail {

FALTUNG_API std::vector<double> gaussian_taps(double sigma, Index order, std::optional<Index> radius);

}  // namespace detail

/// A Gaussian of standard deviation `sigma` whose taps add up to 1, or its derivative of that `order`: `convolve` with
/// it differentiates. It has 2 * radius + 1 taps, and reaches 4 sigma unless a radius is given, as SciPy's does. The
/// Tensor owns them, on the host. Floats are summed in float only under `gaussian<float>`.
template <std::floating_point T = double>
[[nodiscard]] Tensor<T> gaussian(double sigma, Index order = 0, std::optional<Index> radius = std::nullopt) {
  const std::vector<double> taps = detail::gaussian_taps(sigma, order, radius);
  const Buffer<T> buffer(calling_thread(), taps.size());
  for (std::size_t k = 0; k < taps.size(); ++k) buffer.data()[k] = static_cast<T>(taps[k]);
  return tensor(buffer, {taps.size()});
}

}  // namespace faltung
