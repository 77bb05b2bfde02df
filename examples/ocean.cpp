// Smooths the temperature of an ocean whose land is NaN. `Missing::renormalize` averages over the water alone, so the
// coasts do not cool. Longitude wraps, and a fill of NaN makes what lies beyond the poles absent too.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numbers>
#include <random>
#include <vector>

#include <faltung/faltung.hpp>

#include "picture.hpp"

using namespace faltung;

namespace {

constexpr int rows = 180;
constexpr int columns = 360;
constexpr double degree = std::numbers::pi / 180;
using Map = std::vector<float>;

/// `temperature(latitude)` at sea, and NaN on made-up continents.
template <class Temperature>
Map ocean(Temperature temperature) {
  Map map;
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < columns; ++j) {
      const double latitude = (89.5 - i) * degree, longitude = j * degree;
      const double height = std::cos(2 * longitude + 3 * latitude) * std::cos(latitude) +
                            0.4 * std::sin(5 * longitude) * std::sin(7 * latitude);
      map.push_back(height > 0.55 ? NAN : static_cast<float>(temperature(latitude)));
    }
  }
  return map;
}

Map smoothed(const Stream& stream, const Map& map) {
  const auto bell = gaussian<float>(3, 0, 9);
  const Buffer<float> rough(stream, map.size());
  stream.copy(rough, map);
  const auto smooth =
      correlate(stream, tensor(rough, {rows, columns}), separable(bell, bell),
                {.boundary = {Boundary::constant, Boundary::wrap}, .fill = NAN, .missing = Missing::renormalize});
  Map result(map.size());
  stream.copy(result, smooth.buffer()).synchronize();

  // The filter also gives values to the land that is near water.
  for (std::size_t i = 0; i < map.size(); ++i) result[i] = std::isnan(map[i]) ? NAN : result[i];
  return result;
}

}  // namespace

int main() try {
  const Stream stream(Device::gpu_count() > 0 ? Device::gpu(0) : Device::host());

  const Map uniform = ocean([](double) { return 15; });
  const Map still_uniform = smoothed(stream, uniform);
  int changed = 0;
  for (std::size_t i = 0; i < uniform.size(); ++i) {
    changed += !std::isnan(uniform[i]) && !(std::abs(still_uniform[i] - 15) < 1e-4);
  }
  std::printf("Smoothing an ocean of 15 degrees changes %d of its cells.\n", changed);

  std::mt19937 random(1);
  std::normal_distribution<double> noise(0, 3);
  const Map measured = ocean([&](double latitude) { return 28 * std::pow(std::cos(latitude), 2) + noise(random); });
  const Map smooth = smoothed(stream, measured);
  draw("ocean.png", rows, 2 * columns, 0, 28,
       [&](int i, int j) { return (j < columns ? measured : smooth)[i * columns + j % columns]; });
  return changed == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "faltung-ocean: %s\n", error.what());
  return 1;
}
