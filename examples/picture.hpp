// How the examples draw.
#pragma once

#include <stb/stb_image_write.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <new>
#include <vector>

#include "write_file.hpp"

/// Writes a PNG of `value(row, column)`: blue at `low`, white half way and red at `high`. NaN is grey.
template <class Value>
void draw(const char* file, int rows, int columns, double low, double high, const Value& value) {
  std::vector<std::uint8_t> pixels;
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; ++column) {
      const double t = std::clamp(2 * (value(row, column) - low) / (high - low) - 1, -1.0, 1.0);
      for (const double loss : {t < 0 ? -0.9 * t : 0.3 * t, 0.8 * std::abs(t), t < 0 ? -0.4 * t : 0.9 * t}) {
        pixels.push_back(std::isnan(t) ? 110 : static_cast<std::uint8_t>(255 * (1 - loss)));
      }
    }
  }
  std::string bytes;
  if (stbi_write_png_to_func(append_bytes, &bytes, columns, rows, 3, pixels.data(), 0) == 0) throw std::bad_alloc();
  write_file(file, bytes);
  std::printf("Drew %s.\n", file);
}
