// The kernel for taps that follow each other along the lanes.
#pragma once

#include "kernels/host/simd/traffic.hpp"

namespace faltung::detail::host {
namespace {

/// The sums of `columns` pairs of neighbouring vectors, in registers.
///
/// No load can serve two of these taps, and almost every 64-byte load straddles two cache lines and counts double. So
/// with AVX-512 only the second vector of a pair is loaded for each tap. The first is cut out of two registers that
/// hold a whole window of taps, and the load and the shuffle units share the work.
template <class Set, class T, int columns>
class LineSums {
 public:
  FALTUNG_INLINE LineSums(const Byte* source, const Column* column) {
    FALTUNG_UNROLL_BLOCK
    for (int c = 0; c < columns; ++c) {
      sources_[c] = source + column[c].source;
      sums_[0][c] = sums_[1][c] = V{};
    }
  }

  template <bool cuts>
  FALTUNG_INLINE void add(const Segment segment) {
    const Byte* weights = segment.weights;
    const Index first = *segment.offsets;
    V window[2][columns];
    FALTUNG_UNROLL_BLOCK
    for (int c = 0; c < (cuts ? columns : 0); ++c) {
      window[0][c] = load<V>(sources_[c] + first);
      window[1][c] = load<V>(sources_[c] + first + sizeof(V));
    }
    for_each_tap(segment, 0, [&](Index at) FALTUNG_INLINE_LAMBDA {
      const V w = broadcast<V>(load<T>(weights));
      FALTUNG_UNROLL_BLOCK
      for (int c = 0; c < columns; ++c) {
        V x;
        if constexpr (cuts) {
          x = cut(window[0][c], window[1][c], at - first);
        } else {
          x = load<V>(sources_[c] + at);
        }
        sums_[0][c] = multiply_add_lanes<Set::with_fma, T>(w, x, sums_[0][c]);
        sums_[1][c] = multiply_add_lanes<Set::with_fma, T>(w, load<V>(sources_[c] + at + sizeof(V)), sums_[1][c]);
      }
      weights += sizeof(T);
    });
  }

  FALTUNG_INLINE void write(Byte* target, const Column* column, bool past_caches) const {
    FALTUNG_UNROLL_BLOCK
    for (int c = 0; c < columns; ++c) {
      Byte* const to = target + column[c].target;
      if (past_caches) {
        store_past_caches(to, sums_[0][c]);
        store_past_caches(to + sizeof(V), sums_[1][c]);
      } else {
        store(to, sums_[0][c]);
        store(to + sizeof(V), sums_[1][c]);
      }
    }
  }

 private:
  using V = Vector<T, Set::vector_bytes>;

  /// The vector that begins `bytes` into `low` and goes on in `high`.
  FALTUNG_INLINE static V cut(const V& low, const V& high, Index bytes) {
#if defined(__AVX512F__)
    alignas(cache_line) static constexpr int words[32] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                                          11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                                          22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
    if constexpr (sizeof(V) == 64) {
      const auto from = load<__m512i>(reinterpret_cast<const Byte*>(words) + bytes);
      return bit_cast<V>(_mm512_permutex2var_ps(bit_cast<__m512>(low), from, bit_cast<__m512>(high)));
    }
#endif
    const V both[2] = {low, high};
    return load<V>(reinterpret_cast<const Byte*>(both) + bytes);
  }

  V sums_[2][columns];
  const Byte* sources_[columns];
};

template <class Set, class T, int columns>
void sweep_line(const Sweep& sweep) {
  InputFetcher fetcher(sweep.lookahead, sweep.fetch_rate);
  for (const Column* column = sweep.columns.begin(); column != sweep.columns.end(); column += columns) {
    fetcher.step();
    if (sweep.output != 0) {
      fetch_outputs<Set, columns>(sweep.output, column);
      fetch_outputs<Set, columns>(sweep.output + sweep.output_pitch, column);
    }
    LineSums<Set, T, columns> sums(sweep.source, column);
    for (const Segment& segment : sweep.segments) {
      constexpr bool may_cut = Set::vector_bytes == cache_line;
      may_cut&& segment.kind == Segment::window ? sums.template add<may_cut>(segment)
                                                : sums.template add<false>(segment);
    }
    sums.write(sweep.target, column, sweep.past_caches);
  }
}

template <class Set, class T, int columns = (Set::registers >= 32 ? 6 : 4)>
constexpr RegisterBlock line_block = {2, columns, sweep_line<Set, T, columns>};

}  // namespace
}  // namespace faltung::detail::host
