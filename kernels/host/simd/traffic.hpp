// How the sweeps keep memory busy while they compute.
#pragma once

#include "kernels/host/simd/vector.hpp"

namespace faltung::detail::host {
namespace {

/// Fetches the cache line at an address, which need not belong to any array.
template <bool for_writing, int locality>
FALTUNG_INLINE void prefetch(Index address) {
  __builtin_prefetch(bit_cast<const void*>(address), for_writing, locality);
}

/// Calls `visit(base + offset)` for each tap of a Segment.
template <class Visit>
FALTUNG_INLINE void for_each_tap(const Segment& segment, Index base, const Visit& visit) {
  const int* offset = segment.offsets;
  do {
    Index at = base + *offset;
    int left = segment.run;
    do {
      visit(at);
      at += segment.step;
    } while (--left != 0);
    offset += segment.run;
  } while (offset != segment.offsets + segment.taps);
}

/// Takes one step's share of a Lookahead at a time.
class InputFetcher {
 public:
  FALTUNG_INLINE InputFetcher(Lookahead* ahead, Index rate) : ahead_(*ahead), state_(*ahead), rate_(rate) {}
  FALTUNG_INLINE ~InputFetcher() { ahead_ = state_; }
  InputFetcher(const InputFetcher&) = delete;
  InputFetcher& operator=(const InputFetcher&) = delete;

  FALTUNG_INLINE void step() {
    for (state_.credit += rate_; state_.credit > 0 && state_.fetch != state_.end;
         state_.credit -= Lookahead::fetch_cost) {
      const Index address = state_.base + *state_.fetch++;
      FALTUNG_UNROLL_BLOCK
      for (int line = 0; line < Lookahead::fetch_bytes; line += cache_line) prefetch<false, 2>(address + line);
    }
  }

 private:
  Lookahead& ahead_;
  Lookahead state_;
  Index rate_;
};

/// Fetches one row of the outputs of a later block.
template <class Set, int columns>
FALTUNG_INLINE void fetch_outputs(Index row, const Column* column) {
  FALTUNG_UNROLL_BLOCK
  for (int c = 0; c < columns; c += cache_line / Set::vector_bytes) {
    prefetch<true, 3>(row + column[Sweep::lead * columns + c].output);
  }
}

/// Stores an aligned vector without reading its line first, and without keeping it in the caches.
template <class V>
FALTUNG_INLINE void store_past_caches(Byte* to, const V& value) {
#if defined(__AVX512F__)
  if constexpr (sizeof(V) == 64) return _mm512_stream_si512(reinterpret_cast<__m512i*>(to), bit_cast<__m512i>(value));
#endif
#if defined(__FMA__)
  if constexpr (sizeof(V) == 32) return _mm256_stream_si256(reinterpret_cast<__m256i*>(to), bit_cast<__m256i>(value));
#endif
  store(to, value);
}

template <class V, int columns>
FALTUNG_INLINE void store_vectors(Byte* row, const Column* column, const V (&vectors)[columns], bool past_caches) {
  if (sizeof(V) == cache_line && past_caches) {
    FALTUNG_UNROLL_BLOCK
    for (int c = 0; c < columns; ++c) store_past_caches(row + column[c].target, vectors[c]);
  } else {
    FALTUNG_UNROLL_BLOCK
    for (int c = 0; c < columns; ++c) store(row + column[c].target, vectors[c]);
  }
}

}  // namespace
}  // namespace faltung::detail::host
