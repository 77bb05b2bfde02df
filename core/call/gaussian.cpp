#include <faltung/gaussian.hpp>

#include <cmath>
#include <numeric>
#include <utility>

#include "core/call/messages.hpp"

namespace faltung::detail {
namespace {

constexpr Index widest_radius = Index{1} << 26;
constexpr Index highest_order = 100;

/// The derivative of that order over the Gaussian itself, by the recurrence of Hermite's polynomials.
double hermite_factor(double x, double sigma, Index order) {
  double before = 0;
  double factor = 1;
  for (Index n = 0; n < order; ++n)
    before = std::exchange(factor, -(x * factor + static_cast<double>(n) * before) / sigma / sigma);
  return factor;
}

}  // namespace

std::vector<double> gaussian_taps(double sigma, Index order, std::optional<Index> radius) {
  if (!std::isfinite(sigma) || sigma <= 0) reject("gaussian: sigma is ", Scalar(sigma), "; expected a number above 0");
  if (order < 0 || order > highest_order) reject("gaussian: the order is ", order, "; expected 0 to ", highest_order);
  const double wanted = radius ? static_cast<double>(*radius) : std::floor(4 * sigma + 0.5);
  if (wanted < 0 || wanted > widest_radius)
    reject("gaussian: the radius is ", Scalar(wanted), "; expected 0 to ", widest_radius);

  std::vector<double> taps(2 * static_cast<std::size_t>(wanted) + 1);
  const auto offset = [&](std::size_t k) { return static_cast<double>(k) - wanted; };
  for (std::size_t k = 0; k < taps.size(); ++k) taps[k] = std::exp(-0.5 * (offset(k) / sigma) * (offset(k) / sigma));
  const double total = std::accumulate(taps.begin(), taps.end(), 0.0);
  for (std::size_t k = 0; k < taps.size(); ++k) {
    if (taps[k] > 0) taps[k] = taps[k] / total * hermite_factor(offset(k), sigma, order);
  }
  return taps;
}

}  // namespace faltung::detail
