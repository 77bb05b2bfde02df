// The tests' random numbers. A seed gives the same ones with every compiler and standard library.
#pragma once

#include <cstdint>
#include <initializer_list>

#include <faltung/detail/model/basics.hpp>

namespace faltung {

/// SplitMix64.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : state_(seed) {}

  std::uint64_t bits() {
    std::uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
  }

  /// Both ends are included.
  Index between(Index low, Index high) { return low + static_cast<Index>(bits() % (high - low + 1)); }

  /// In [0, 1).
  double fraction() { return static_cast<double>(bits() >> 11) * 0x1p-53; }

  /// In [-1, 1).
  double signed_unit() { return 2 * fraction() - 1; }

  bool chance(double probability) { return fraction() < probability; }
  bool one_in(Index n) { return between(1, n) == 1; }

  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[bits() % choices.size()];
  }

  // For std::shuffle.
  using result_type = std::uint64_t;
  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return ~result_type{0}; }
  result_type operator()() { return bits(); }

 private:
  std::uint64_t state_;
};

}  // namespace faltung
