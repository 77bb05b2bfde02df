// Bits that say something of each of a thread's points, and their way from samples to outputs.
#pragma once

#include "kernels/fft/device/butterflies.hpp"
#include "kernels/fft/tiles/footprint.hpp"

namespace faltung::detail::fft {

/// For each tile of a transform, a word with the same number of bits for each of the thread's points, the first lowest.
struct alignas(8) Marks {
  unsigned words[2] = {};

  FALTUNG_DEVICE bool any() const { return (words[0] | words[1]) != 0; }
  FALTUNG_DEVICE unsigned word(int part) const { return part == 0 ? words[0] : words[1]; }
  FALTUNG_DEVICE bool has(int part, int bit) const { return (words[part] >> bit & 1) != 0; }
  FALTUNG_DEVICE unsigned count() const { return gpu::count_bits(words[0]) + gpu::count_bits(words[1]); }

  FALTUNG_DEVICE Marks operator|(const Marks& b) const { return {{words[0] | b.words[0], words[1] | b.words[1]}}; }
  FALTUNG_DEVICE Marks operator&(const Marks& b) const { return {{words[0] & b.words[0], words[1] & b.words[1]}}; }
  FALTUNG_DEVICE Marks operator~() const { return {{~words[0], ~words[1]}}; }
};

/// The sample or sum of tile `part` in a point.
template <class Sum, class Value>
FALTUNG_DEVICE auto& part_of(Value& value, [[maybe_unused]] int part) {
  if constexpr (is_complex<Sum>) {
    return value;
  } else {
    return part == 0 ? value.real : value.imag;
  }
}

/// Calls `function(sample, part, j)` for the sample of each tile in each point, the last point first.
template <class Sum, class Value, int points, class Function>
FALTUNG_DEVICE void for_each_sample(Value (&values)[points], const Function& function) {
  constexpr int parts = tiles_per_transform<Sum>;
  FALTUNG_UNROLL
  for (int n = points * parts - 1; n >= 0; --n)
    function(part_of<Sum>(values[n / parts], n % parts), n % parts, n / parts);
}

/// The magnitude of a sample, or that of its larger part. It is a NaN if any part is one.
template <class Sum>
FALTUNG_DEVICE RealOf<Sum> loudness(const Sum& sample) {
  if constexpr (is_complex<Sum>) {
    const auto imag = gpu::absolute(sample.imag);
    return is_nan(imag) ? imag : greater(gpu::absolute(sample.real), imag);
  } else {
    return gpu::absolute(sample);
  }
}

/// The marks of the points `distance` after those of `thread`. Point p of a tile is number p / T of thread p % T, where
/// `threads` divides by T, and `all` has every thread's marks with `bits` for a point.
template <int bits, class Threads>
FALTUNG_DEVICE Marks marks_ahead(const Marks* all, unsigned thread, const Threads& threads, unsigned distance) {
  unsigned ahead = thread + distance;
  const Marks other = all[threads.take_from(ahead)];
  return {{gpu::shift_out(other.words[0], bits * ahead), gpu::shift_out(other.words[1], bits * ahead)}};
}

/// The marks of `thread` after one Widening.
template <int bits, class Threads>
FALTUNG_DEVICE Marks widened(Marks marks, const Marks* all, unsigned thread, const Threads& threads,
                             const Widening& step) {
  FALTUNG_NO_UNROLL
  for (unsigned distance = 0; distance < step.last; distance += 2 * step.stride) {
    marks = marks | marks_ahead<bits>(all, thread, threads, lesser(distance + step.stride, step.last)) |
            marks_ahead<bits>(all, thread, threads, lesser(distance + 2 * step.stride, step.last));
  }
  return marks;
}

/// Those of the `wanted` marks that no witness has. It stops early where the witnesses have few.
template <int bits, class Threads>
FALTUNG_DEVICE Marks without_witness(Marks wanted, const Marks* all, unsigned thread, const Threads& threads,
                                     const Footprint& footprint) {
  const unsigned patience = greater(wanted.count() / 2, 12U);
  FALTUNG_NO_UNROLL
  for (int first = 0; first < most_witnesses && wanted.any() && (first < 12 || wanted.count() < patience); first += 4) {
    FALTUNG_UNROLL
    for (int n = first; n < first + 4; ++n)
      wanted = wanted & ~marks_ahead<bits>(all, thread, threads, footprint.witnesses[n]);
  }
  return wanted;
}

}  // namespace faltung::detail::fft
