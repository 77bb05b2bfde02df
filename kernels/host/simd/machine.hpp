// The machine of formula/instructions.hpp.
#pragma once

#include "kernels/host/simd/traffic.hpp"

namespace faltung::detail::host {
namespace {

template <class T>
FALTUNG_INLINE T* in_a_register(T* pointer) {
  asm("" : "+r"(pointer));  // or its parts are added again in each address, which takes the core a further step
  return pointer;
}

/// Does the block that begins at the byte `at` of the rows. Its second half lies `back` bytes over its first, so that
/// no output is read after it was written.
template <class Set, class T, int bytes, int vectors>
void run_block(const Instruction* next, Byte* const* places, const Byte* weights, Index at, Index back) {
  using V = Vector<T, bytes>;
  using Bits = decltype(V{} < V{});
  constexpr int half = greater(vectors - 2, 1);
  V block[vectors] = {};
  const auto for_each = [&](const Operand& operand, Index mask, const auto& visit) FALTUNG_INLINE_LAMBDA {
    Byte* const front = in_a_register(places[operand.place] + operand.offset + (at & mask));
    Byte* const rear = in_a_register(front - (back & mask));
    FALTUNG_UNROLL_BLOCK
    for (int n = 0; n < vectors; ++n) visit(block[n], (n < half ? front : rear) + n * bytes);
  };
#define FALTUNG_EACH(mask, statement) \
  for_each(next->operand, mask,       \
           [&]([[maybe_unused]] V& own, [[maybe_unused]] Byte* other) FALTUNG_INLINE_LAMBDA { statement; })
#define FALTUNG_CASE(code, statement) \
  case Code::code: FALTUNG_EACH(next->operand.mask, statement); break
  for (;; ++next) {
    switch (next->code) {
      FALTUNG_CASE(load, own = load<V>(other));
      FALTUNG_CASE(store, store(other, own));
      FALTUNG_CASE(negate, own = -own);
      FALTUNG_CASE(add, own = own + load<V>(other));
      FALTUNG_CASE(subtract, own = own - load<V>(other));
      FALTUNG_CASE(subtract_from, own = load<V>(other) - own);
      FALTUNG_CASE(multiply, own = own * load<V>(other));
      FALTUNG_CASE(divide, own = own / load<V>(other));
      FALTUNG_CASE(divide_into, own = load<V>(other) / own);
      FALTUNG_CASE(less, own = bit_cast<V>(own < load<V>(other)));
      FALTUNG_CASE(less_equal, own = bit_cast<V>(own <= load<V>(other)));
      FALTUNG_CASE(greater, own = bit_cast<V>(own > load<V>(other)));
      FALTUNG_CASE(greater_equal, own = bit_cast<V>(own >= load<V>(other)));
      case Code::select: {
        const Operand& second = next[1].operand;
        const Byte* const front = places[second.place] + second.offset + (at & second.mask);
        int n = 0;
        FALTUNG_EACH(next->operand.mask, {
          const auto mask = bit_cast<Bits>(own);
          const auto otherwise = load<Bits>(front + n * bytes - (n < half ? 0 : back & second.mask));
          own = bit_cast<V>((load<Bits>(other) & mask) | (otherwise & ~mask));
          ++n;
        });
        ++next;
        break;
      }
      case Code::fetch: {
        constexpr int part = ceil_div(vectors * bytes, fetches_a_block * cache_line) * cache_line;
        const Operand& row = next->operand;
        const Index first = bit_cast<Index>(places[row.place]) + row.offset + at + Index{row.mask} * part;
        FALTUNG_UNROLL_BLOCK
        for (int line = 0; line < part; line += cache_line) prefetch<false, 2>(first + line);
        break;
      }
      case Code::chain:
        FALTUNG_EACH(0, own = V{});
        for (const Instruction* const last = next + next->followers; next != last; weights += sizeof(T)) {
          const V weight = broadcast<V>(load<T>(weights));
          ++next;
          FALTUNG_EACH(-1, own = (multiply_add_lanes<Set::with_fma, T>(weight, load<V>(other), own)));
        }
        break;
      case Code::end: return;
      default: __builtin_unreachable();
    }
  }
#undef FALTUNG_CASE
#undef FALTUNG_EACH
}

template <class Set, class T, int most>
FALTUNG_INLINE void run_vectors(Index vectors, const Instruction* code, Byte* const* places, const Byte* weights,
                                Index at, Index back) {
  if (vectors == most) return run_block<Set, T, Set::vector_bytes, most>(code, places, weights, at, back);
  if constexpr (most > 2) run_vectors<Set, T, most - 2>(vectors, code, places, weights, at, back);
}

/// The last two blocks share what is left, so that neither is short.
template <class Set, class T>
void run_machine(const Instruction* code, Byte* const* places, const Byte* weights, Index end) {
  constexpr int most = Set::registers < 32 ? 12 : 24;
  constexpr Index pair = 2 * Set::vector_bytes;
  static_assert(most * Set::vector_bytes <= most_block_bytes);
  Index at = 0;
  for (; 2 * end < pair && at < end; at += sizeof(T)) run_block<Set, T, sizeof(T), 1>(code, places, weights, at, 0);
  while (at < end) {
    const auto left = static_cast<Index>(ceil_div<UInt64>(end - at, pair));
    const Index pairs = left <= most / 2 ? left : lesser<Index>((left + 1) / 2, most / 2);
    run_vectors<Set, T, most>(2 * pairs, code, places, weights, at, greater<Index>(at + pairs * pair - end, 0));
    at += pairs * pair;
  }
}

}  // namespace
}  // namespace faltung::detail::host
