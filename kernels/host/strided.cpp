#include "kernels/host/strided.hpp"

#include <bit>
#include <cstdint>
#include <cstring>
#include <utility>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

#include "kernels/host/vectorized.hpp"

namespace faltung::detail::host {
namespace {

/// Returns `function(T{})` for the unsigned type of 1, 2, 4 or 8 `bytes`.
template <class Function>
auto with_bits(Index bytes, const Function& function) {
  if (bytes == 1) return function(std::uint8_t{});
  if (bytes == 2) return function(std::uint16_t{});
  return bytes == 4 ? function(std::uint32_t{}) : function(std::uint64_t{});
}

template <int bytes>
void move_elements(Byte* to, Index to_step, const Byte* from, Index from_step, Index count) {
#pragma GCC unroll 4
  for (Index n = 0; n < count; ++n) std::memcpy(to + n * to_step, from + n * from_step, bytes);
}

template <class T, int to_step, int from_step>
void move_vectors(Byte* to, Index /*to_step*/, const Byte* from, Index /*from_step*/, Index count) {
  using Any [[gnu::may_alias, gnu::aligned(1)]] = T;
  vectorized([=] {
    auto* __restrict const target = reinterpret_cast<Any*>(to);
    const auto* __restrict const source = reinterpret_cast<const Any*>(from);
    for (Index n = 0; n < count; ++n) target[n * to_step] = source[n * from_step];
  });
}

/// Both places are aligned.
template <std::size_t bytes>
void copy_past_caches(void* to, const void* from) {
#ifdef __x86_64__
#pragma GCC unroll 16
  for (std::size_t n = 0; n < bytes / sizeof(__m128i); ++n)
    _mm_stream_si128(static_cast<__m128i*>(to) + n, _mm_load_si128(static_cast<const __m128i*>(from) + n));
#else
  std::memcpy(to, from, bytes);
#endif
}

template <class T, int rows>
void interleave_rows(Byte* to, const Byte* from, Index from_pitch, Index columns, bool past_caches) {
  using Any [[gnu::may_alias, gnu::aligned(1)]] = T;
  const auto move = [=](void* place, Index first, Index count) {
    auto* __restrict const target = static_cast<Any*>(place);
    for (Index n = 0; n < count; ++n) {
#pragma GCC unroll 4
      for (int r = 0; r < rows; ++r)
        target[n * rows + r] = reinterpret_cast<const Any*>(from + r * from_pitch)[first + n];
    }
  };
  vectorized([=] {
    constexpr Index line = cache_line / sizeof(T);
    Index n = 0;
    for (; past_caches && n + line <= columns; n += line) {
      alignas(cache_line) T lines[line * rows];
      move(lines, n, line);
      copy_past_caches<sizeof(lines)>(to + n * rows * sizeof(T), lines);
    }
    move(to + n * rows * sizeof(T), n, columns - n);
  });
}

RowMover mover(Index bytes, Index to_step, Index from_step) {
  if (const RowMover faster = vector_mover(bytes, to_step, from_step)) return faster;
  return bytes > 8 ? move_elements<16> : with_bits(bytes, [](auto bits) { return move_elements<sizeof(bits)>; });
}

/// Interleaving the two halves of the rows, as often as a row can be halved, transposes them.
template <class T, std::size_t... lane>
void transpose_square(Byte* to, Index to_pitch, const Byte* from, Index from_pitch,
                      std::index_sequence<lane...> /*lanes*/) {
  using Row [[gnu::vector_size(16)]] = T;
  constexpr std::size_t side = sizeof...(lane);
  Row rows[side];
  (std::memcpy(&rows[lane], from + Index{lane} * from_pitch, sizeof(Row)), ...);
#pragma GCC unroll 4
  for (std::size_t round = 1; round < side; round *= 2) {
    const Row before[] = {rows[lane]...};
#pragma GCC unroll 8
    for (std::size_t n = 0; n < side / 2; ++n) {
      const Row a = before[n];
      const Row b = before[n + side / 2];
      rows[2 * n] = __builtin_shufflevector(a, b, (lane / 2 + lane % 2 * side)...);
      rows[2 * n + 1] = __builtin_shufflevector(a, b, ((side + lane) / 2 + lane % 2 * side)...);
    }
  }
  (std::memcpy(to + Index{lane} * to_pitch, &rows[lane], sizeof(Row)), ...);
}

}  // namespace

RowMover vector_mover(Index element_bytes, Index to_step, Index from_step) {
  if (element_bytes > 8 || !std::has_single_bit(static_cast<std::size_t>(element_bytes))) return nullptr;
  return with_bits(element_bytes, [&]<class T>(T) -> RowMover {
    if (from_step == element_bytes) return to_step == -element_bytes ? move_vectors<T, -1, 1> : nullptr;
    if (to_step != element_bytes) return nullptr;
    if (from_step == -element_bytes) return move_vectors<T, 1, -1>;
    if (from_step == 2 * element_bytes) return move_vectors<T, 1, 2>;
    if (from_step == 3 * element_bytes) return move_vectors<T, 1, 3>;
    return from_step == 4 * element_bytes ? move_vectors<T, 1, 4> : nullptr;
  });
}

/// The last squares overlap those before them. Each stretch of the source's columns fills whole cache lines, and so
/// does each of its rows.
void transpose(Byte* to, Index to_pitch, const Byte* from, Index from_pitch, Index rows, Index columns,
               Index element_bytes) {
  with_bits(element_bytes, [=]<class T>(T) {
    constexpr Index bytes = sizeof(T);
    constexpr Index side = square_of(bytes);
    constexpr Index stretch = 8 * cache_line / bytes;
    for (Index first = 0; first < rows; first += stretch) {
      for (Index column = 0; column < columns; column += side) {
        const Index c = lesser(column, columns - side);
        for (Index row = first; row < lesser(first + stretch, rows); row += side) {
          const Index r = lesser(row, rows - side);
          // The lines of the target are too far apart for the hardware to fetch them ahead.
          const Index ahead = bit_cast<Index>(to) + (c + 2 * side + row / side % side) * to_pitch + r * bytes;
          __builtin_prefetch(bit_cast<const void*>(ahead), 1, 2);
          transpose_square<T>(to + c * to_pitch + r * bytes, to_pitch, from + r * from_pitch + c * bytes, from_pitch,
                              std::make_index_sequence<side>());
        }
      }
    }
  });
}

void interleave(Byte* to, const Byte* from, Index from_pitch, Index rows, Index columns, Index element_bytes,
                bool past_caches) {
  with_bits(element_bytes, [=]<class T>(T) {
    const auto move = rows == 2 ? interleave_rows<T, 2> : rows == 3 ? interleave_rows<T, 3> : interleave_rows<T, 4>;
    move(to, from, from_pitch, columns, past_caches && bit_cast<Index>(to) % cache_line == 0);
  });
}

void gather(const RowFormat& format, Byte* row, const Byte* array, Index pixels) {
  const Index step = format.channels * format.element_bytes;
  const RowMover move = mover(format.element_bytes, step, format.pixel_stride);
  for (Index c = 0; c < format.channels; ++c)
    move(row + c * format.element_bytes, step, array + c * format.channel_stride, format.pixel_stride, pixels);
}

void scatter(const RowFormat& format, Byte* array, const Byte* row, Index pixels) {
  const Index step = format.channels * format.element_bytes;
  const RowMover move = mover(format.element_bytes, format.pixel_stride, step);
  for (Index c = 0; c < format.channels; ++c)
    move(array + c * format.channel_stride, format.pixel_stride, row + c * format.element_bytes, step, pixels);
}

}  // namespace faltung::detail::host
