// What the shared kernels ask of the hardware, for the emulator.
#pragma once

#include <faltung/detail/model/convert.hpp>

#include "emulator.hpp"

#define FALTUNG_DEVICE inline

namespace faltung::detail::gpu {

using emulation::any_in_block;
using emulation::block_count;
using emulation::block_index;
using emulation::commit_copies;
using emulation::shared_memory;
using emulation::sync_block;
using emulation::sync_warp;
using emulation::thread_index;
using emulation::word_of_lane;

inline int lowest_bit(unsigned bits) { return __builtin_ctz(bits); }
inline unsigned count_bits(unsigned bits) { return __builtin_popcount(bits); }
/// `bits` one place up, with the highest bit of `from` below them.
inline unsigned shift_in(unsigned bits, unsigned from) { return bits << 1 | from >> 31; }
/// `bits` moved down by up to 32 places.
inline unsigned shift_out(unsigned bits, unsigned places) { return static_cast<unsigned>(UInt64{bits} >> places); }

inline float absolute(float x) { return __builtin_fabsf(x); }
inline double absolute(double x) { return __builtin_fabs(x); }
inline float at_least_zero(float x) { return __builtin_fmaxf(x, 0); }
inline double at_least_zero(double x) { return __builtin_fmax(x, 0); }

// A fibre gives way only at a barrier.
inline unsigned atomic_add(unsigned* to, unsigned value) { return (*to += value) - value; }
inline void atomic_max(unsigned* to, unsigned value) { *to = greater(*to, value); }

/// UndefinedBehaviorSanitizer checks the alignment that a GPU would fault on.
template <int bytes>
struct alignas(bytes) Words {
  unsigned char values[bytes];
};

/// Stores to global memory if `position < limit`.
template <class T>
void store_if(T* to, const T& value, int position, int limit) {
  if (position < limit) *to = value;
}

/// `first + n * stride`.
template <class T>
inline T* element_at(T* first, int n, int stride) {
  return first + Index{n} * stride;
}

/// Reads a byte, so that AddressSanitizer checks the address.
inline void prefetch(const void* element) {
  [[maybe_unused]] const char byte = *static_cast<const volatile char*>(element);
}

/// A kernel for 64-wide wavefronts copies through the registers, as on AMD.
template <int warp>
inline constexpr bool has_async_copies = warp == 32;

template <int bytes, bool cached = false>
void copy_async(void* to, const void* from, int position = 0, int limit = 1) {
  if (position < limit) emulation::start_copy(to, from, bytes);
}

template <int pending>
void wait_for_copies() {
  emulation::finish_copies(pending);
}

template <class T>
const T* in_global_memory(const T* pointer) {
  return pointer;
}

template <class To, class From>
To convert_fast(const From& value) {
  return convert<To>(value);
}

}  // namespace faltung::detail::gpu
