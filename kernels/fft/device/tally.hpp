// Counts and maxima over the threads of a block.
#pragma once

#include "kernels/fft/device/arguments.hpp"

#include "primitives.hpp"

namespace faltung::detail::fft {

/// Each poll takes one barrier. Three sets of cells take turns, so that the next can be cleared meanwhile.
class Tally {
 public:
  struct Numbers {
    unsigned at[3];
  };
  static constexpr int shared_bytes = guard_bytes(0);
  static_assert(3 * sizeof(Numbers) <= shared_bytes);

  /// A barrier must come before its first use.
  FALTUNG_DEVICE explicit Tally(void* shared) : sets_(static_cast<Numbers*>(shared)) {
    if (gpu::thread_index() == 0) sets_[0] = {};
  }

  FALTUNG_DEVICE Numbers maxima(const Numbers& mine) {
    FALTUNG_UNROLL
    for (int n = 0; n < 3; ++n) gpu::atomic_max(&sets_[turn_].at[n], mine.at[n]);
    return close();
  }

  FALTUNG_DEVICE Numbers sums(const Numbers& mine) {
    FALTUNG_UNROLL
    for (int n = 0; n < 3; ++n) gpu::atomic_add(&sets_[turn_].at[n], mine.at[n]);
    return close();
  }

  /// Gives each thread the `place` of `count` entries in a list, in any order, and returns the length of the list.
  FALTUNG_DEVICE unsigned reserve(unsigned count, unsigned& place) {
    if (count > 0) place = gpu::atomic_add(&sets_[turn_].at[0], count);
    return close().at[0];
  }

  /// Lists the `item` of each thread that `has` one, in any order, and returns their number.
  FALTUNG_DEVICE unsigned collect(bool has, unsigned item, unsigned* list) {
    if (has) list[gpu::atomic_add(&sets_[turn_].at[0], 1)] = item;
    return close().at[0];
  }

 private:
  FALTUNG_DEVICE Numbers close() {
    const int turn = turn_;
    turn_ = turn == 2 ? 0 : turn + 1;
    if (gpu::thread_index() == 0) sets_[turn_] = {};
    gpu::sync_block();
    return sets_[turn];
  }

  Numbers* sets_;
  int turn_ = 0;
};

}  // namespace faltung::detail::fft
