// What the generated kernels of expressions are written in.
#pragma once

#include <faltung/detail/model/boundary.hpp>
#include <faltung/detail/model/operations.hpp>

#include "kernels/gpu/device/pack.hpp"
#include "kernels/model/divisor.hpp"
#include "kernels/reduce/merge.hpp"

namespace faltung::detail::gpu {

/// The index of the sample that stands in for `i`, which is at most one fold beyond a side of an axis of `n`. Beyond a
/// constant side, it is any index that can be read.
template <Boundary side, class I>
FALTUNG_DEVICE I fold_low(I i, I n) {
  if constexpr (side == Boundary::wrap) return i < 0 ? i + n : i;
  return i >= 0 ? i : turns_back(side) ? gap_of(side, n) - 1 - i : 0;
}

template <Boundary side, class I>
FALTUNG_DEVICE I fold_high(I i, I n) {
  if constexpr (side == Boundary::wrap) return i >= n ? i - n : i;
  return i < n ? i : n - 1 - (turns_back(side) ? i - n + gap_of(side, n) : 0);
}

/// The value of the thread that is so many further along its 32.
template <class T>
FALTUNG_DEVICE T of_lane(const T& value, int further) {
  auto words = bit_cast<Pack<unsigned, sizeof(T) / 4>>(value);
  FALTUNG_UNROLL
  for (unsigned& word : words.values) word = word_of_lane(word, further);
  return bit_cast<T>(words);
}

/// A term of a polynomial that continues an axis, added as `Bordering` does.
template <class T>
FALTUNG_DEVICE auto extrapolated(double weight, const T& sample, const CommonOf<T, double>& total) {
  return multiply_add<false>(weight, convert<CommonOf<T, double>>(sample), total);
}

/// Stores the block's part of a reduction. All its threads call this.
template <class Fold, Reduction operation, int threads>
FALTUNG_DEVICE void store_part(typename Fold::Value* parts, typename Fold::Value value) {
  sync_block();
  value = reduction::merge_block<Fold>(value, threads, shared_at<reduction::AnyValue>(0));
  if (thread_index() != 0) return;
  if constexpr (operation == Reduction::norm2) value = FALTUNG_SQRT(value);
  parts[block_index()] = value;
}

}  // namespace faltung::detail::gpu
