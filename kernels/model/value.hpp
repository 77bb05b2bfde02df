// Descriptions compare and hash as their bytes, so that no field can be forgotten.
#pragma once

#include <array>
#include <bit>
#include <cstring>

#include <faltung/detail/model/problem.hpp>

namespace faltung::detail {

/// For a static_assert, which does not compile if T has padding: a constant expression cannot read that.
template <class T>
constexpr bool has_no_padding() {
  unsigned sum = 1;
  for (const unsigned char byte : std::bit_cast<std::array<unsigned char, sizeof(T)>>(T{})) sum += byte;
  return sum > 0;
}

/// A NaN equals itself here, and 0 differs from -0.
inline bool operator==(const Problem& a, const Problem& b) { return std::memcmp(&a, &b, sizeof(Problem)) == 0; }

/// The two sides of one of a Problem's axes.
struct Walls {
  Index axis = 0;
  WallRule sides[2] = {};

  friend bool operator==(const Walls& a, const Walls& b) { return std::memcmp(&a, &b, sizeof(Walls)) == 0; }
};

}  // namespace faltung::detail
