// From the input to a slice in scratch memory.
#pragma once

#include <utility>

#include "kernels/host/simd/traffic.hpp"
#include "kernels/host/strided.hpp"

namespace faltung::detail::host {
namespace {

/// Copies at least a vector. Rows are often only a few long, which is too short for a call. The last vector overlaps
/// the one before.
template <class Set>
FALTUNG_INLINE void copy_vectors(Byte* to, const Byte* from, Index bytes) {
  using V = Vector<unsigned, Set::vector_bytes>;
  const Index last = bytes - Set::vector_bytes;
  for (Index n = 0; n < last; n += Set::vector_bytes) {
    store(to + n, load<V>(from + n));
    asm("");  // keeps the compiler from making a call of it all the same
  }
  store(to + last, load<V>(from + last));
}

template <class Set>
FALTUNG_INLINE void copy_row(Byte* to, const Byte* from, Index bytes) {
  if (bytes >= Set::vector_bytes) return copy_vectors<Set>(to, from, bytes);
  __builtin_memcpy(to, from, bytes);
}

/// Copies every other one of `2 * count - 1` elements, for a count of at least a vector's lanes.
template <class Sum, int... lane>
FALTUNG_INLINE void copy_alternate(Byte* to, const Byte* from, Index count, std::integer_sequence<int, lane...>) {
  using Word = Conditional<sizeof(Sum) == 4, unsigned, UInt64>;
  constexpr int lanes = sizeof...(lane);
  using V = Vector<Word, lanes * sizeof(Word)>;
  for (Index next = 0; next < count; next += lanes) {
    const Index n = lesser(next, count - lanes) * static_cast<Index>(sizeof(Word));
    const V low = load<V>(from + 2 * n);
    const V high = load<V>(from + 2 * n + sizeof(V) - sizeof(Word));
    store<V>(to + n, __builtin_shufflevector(low, high, (2 * lane + (2 * lane < lanes ? 0 : 1))...));
  }
}

template <class Set, class Sum>
FALTUNG_INLINE void load_row(const RowFormat& format, Byte* row, const Byte* array, Index pixels) {
  const Index count = pixels * format.channels;
  if (format.to_sum != nullptr) {
    if (!format.dense) gather(format, format.bounce, array, pixels);
    return format.to_sum(row, format.dense ? array : format.bounce, count);
  }
  if (format.dense) return copy_row<Set>(row, array, count * static_cast<Index>(sizeof(Sum)));
  gather(format, row, array, pixels);
}

template <class Sum>
FALTUNG_OUTLINE void fill_row(Byte* row, Index count, const Number& value) {
  const Sum fill = value.as<Sum>();
  for (Index n = 0; n < count; ++n) reinterpret_cast<Sum*>(row)[n] = fill;
}

template <class Sum>
FALTUNG_OUTLINE void negate_row(Byte* row, Index count) {
  auto* const samples = reinterpret_cast<Sum*>(row);
  for (Index n = 0; n < count; ++n) samples[n] = negate(samples[n]);
}

template <class Set, class Sum>
FALTUNG_OUTLINE void stage_row(const Staging& staging, Byte* to, const Byte* from, int sign) {
  const RowFormat& format = staging.format;
  const Sum fill = staging.fill.as<Sum>();
  if (sign == 0) return fill_row<Sum>(to, staging.row_elements, staging.fill);
  for (const Span& span : staging.spans) {
    load_row<Set, Sum>(format, to + span.in_slice, from + span.in_array, span.pixels);
    if (sign < 0) negate_row<Sum>(to + span.in_slice, span.pixels * format.channels);
  }
  for (const Place& edge : staging.edges) {
    Byte* const sample = to + edge.in_slice;
    if (edge.sign == 0) {
      store(sample, fill);
      continue;
    }
    if (format.to_sum == nullptr) {
      store(sample, load<Sum>(from + edge.in_array));
    } else {
      format.to_sum(sample, from + edge.in_array, 1);
    }
    if (edge.sign != sign) store(sample, negate(load<Sum>(sample)));
  }
}

/// The common case, in a loop without calls: short rows spend more on the loop than on their samples.
template <class Set, class Sum, bool alternate>
void stage_plain(const Staging& staging, Table<Place> slices, Byte* scratch, const Byte* input) {
  const Table<Place> rows = staging.rows;
  const Table<Span> spans = staging.spans;
  const Table<Place> edges = staging.edges;
  const Index pixel_bytes = staging.format.pixel_stride;
  const Sum fill = staging.fill.as<Sum>();
  InputFetcher fetcher(staging.lookahead, staging.fetch_rate);
  for (const Place& slice : slices) {
    Byte* const slice_to = scratch + slice.in_slice;
    const Byte* const slice_from = input + slice.in_array;
    for (const Place& row : rows) {
      fetcher.step();
      Byte* const to = slice_to + row.in_slice;
      const Byte* const from = slice_from + row.in_array;
      if (__builtin_expect(slice.sign * row.sign != 1, false)) {
        stage_row<Set, Sum>(staging, to, from, slice.sign * row.sign);
        continue;
      }
      for (const Span& span : spans) {
        if constexpr (alternate) {
          copy_alternate<Sum>(to + span.in_slice, from + span.in_array, span.pixels,
                              std::make_integer_sequence<int, Set::vector_bytes / sizeof(Sum)>{});
        } else {
          copy_vectors<Set>(to + span.in_slice, from + span.in_array, span.pixels * pixel_bytes);
        }
      }
      for (const Place& edge : edges)
        store(to + edge.in_slice, edge.sign == 0 ? fill : load<Sum>(from + edge.in_array));
    }
  }
}

/// The boundaries were folded when the tables were made, once for a whole tile.
template <class Set, class Sum>
void stage(const Staging& staging, Table<Place> slices, Byte* scratch, const Byte* input) {
  if (staging.plain && staging.format.dense) return stage_plain<Set, Sum, false>(staging, slices, scratch, input);
  if constexpr (sizeof(Sum) <= 8) {
    if (staging.plain) return stage_plain<Set, Sum, true>(staging, slices, scratch, input);
  }
  InputFetcher fetcher(staging.lookahead, staging.fetch_rate);
  for (const Place& slice : slices) {
    for (const Place& row : staging.rows) {
      fetcher.step();
      stage_row<Set, Sum>(staging, scratch + slice.in_slice + row.in_slice, input + (slice.in_array + row.in_array),
                          slice.sign * row.sign);
    }
  }
}

/// A real weight acts on both parts of a complex lane pair, so both parts say whether the sample is present.
template <class Sum>
bool split(Byte* slice, Index count, Index layer_pitch, [[maybe_unused]] bool complex_weights) {
  using Real = RealOf<Sum>;
  auto* __restrict const samples = reinterpret_cast<Sum*>(slice);
  auto* __restrict const present = reinterpret_cast<Sum*>(slice + layer_pitch);
  auto* __restrict const absent = reinterpret_cast<Sum*>(slice + 2 * layer_pitch);
  int any = 0;
  for (Index n = 0; n < count; ++n) {
    const bool missing = is_nan(samples[n]);
    samples[n] = missing ? Sum{} : samples[n];
    present[n] = convert<Sum>(missing ? Real{0} : Real{1});
    absent[n] = convert<Sum>(missing ? Real{1} : Real{0});
    if constexpr (is_complex<Sum>) present[n].imag = complex_weights ? 0 : present[n].real;
    any |= missing ? 1 : 0;
  }
  return any != 0;
}

/// With i x beside x, a complex tap is two real ones, in the order of multiply_add.
template <class Sum>
void rotate(Byte* __restrict to, const Byte* __restrict from, Index count) {
  if constexpr (is_complex<Sum>) {
    const auto* const samples = reinterpret_cast<const Sum*>(from);
    for (Index n = 0; n < count; ++n) reinterpret_cast<Sum*>(to)[n] = {-samples[n].imag, samples[n].real};
  }
}

}  // namespace
}  // namespace faltung::detail::host
