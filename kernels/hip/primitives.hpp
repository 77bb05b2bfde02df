// What the shared kernels ask of the hardware, for AMD.
#pragma once

#if !defined(__HIPCC_RTC__)
#include <hip/hip_runtime.h>
#endif

#include <faltung/detail/model/convert.hpp>

#define FALTUNG_DEVICE __attribute__((device, always_inline)) inline
// HIP's second launch bound counts waves on a SIMD, not blocks, so the compiler is left to choose.
#define FALTUNG_KERNEL(threads, blocks) extern "C" __global__ void __launch_bounds__(threads)
/// A parameter that may be indexed at run time, through `in_place`.
#define FALTUNG_IN_PLACE const

// The loops of the kernel with run-time extents are the same that the specialised kernels unroll.
#pragma clang diagnostic ignored "-Wpass-failed"

namespace faltung::detail::gpu {

/// The kernel's parameter that follows those of the types `Before`, where it lies in the argument segment. Clang gives
/// each thread a copy in scratch memory of a parameter whose address it cannot follow.
template <class... Before, class T>
FALTUNG_DEVICE const T& in_place(const T& /*parameter*/) {
  using Size = decltype(sizeof(T));
  Size offset = 0;
  ((offset = round_up<Size>(offset, alignof(Before)) + sizeof(Before)), ...);
  const auto* segment = (const char*)__builtin_amdgcn_kernarg_segment_ptr();  // NOLINT: it changes the address space
  return *reinterpret_cast<const T*>(segment + round_up<Size>(offset, alignof(T)));
}

FALTUNG_DEVICE unsigned thread_index() { return threadIdx.x; }
FALTUNG_DEVICE unsigned block_index() { return blockIdx.x; }
FALTUNG_DEVICE unsigned block_count() { return gridDim.x; }
FALTUNG_DEVICE void sync_block() { __syncthreads(); }
/// A barrier that tells whether the condition holds in any thread.
FALTUNG_DEVICE bool any_in_block(bool condition) { return __syncthreads_or(condition) != 0; }
/// The word of the thread that is so many further along its 32, or else any. All of those call this.
FALTUNG_DEVICE unsigned word_of_lane(unsigned word, int further) {
  const unsigned lane = __builtin_amdgcn_mbcnt_hi(~0U, __builtin_amdgcn_mbcnt_lo(~0U, 0));
  return __builtin_amdgcn_ds_bpermute(static_cast<int>((lane + further) * 4), static_cast<int>(word));
}
FALTUNG_DEVICE int lowest_bit(unsigned bits) { return __builtin_ctz(bits); }
FALTUNG_DEVICE unsigned count_bits(unsigned bits) { return __builtin_popcount(bits); }
/// `bits` one place up, with the highest bit of `from` below them.
FALTUNG_DEVICE unsigned shift_in(unsigned bits, unsigned from) { return bits << 1 | from >> 31; }
/// `bits` moved down by up to 32 places.
FALTUNG_DEVICE unsigned shift_out(unsigned bits, unsigned places) {
  return static_cast<unsigned>(UInt64{bits} >> places);
}

FALTUNG_DEVICE float absolute(float x) { return __builtin_fabsf(x); }
FALTUNG_DEVICE double absolute(double x) { return __builtin_fabs(x); }
FALTUNG_DEVICE float at_least_zero(float x) { return __builtin_fmaxf(x, 0); }
FALTUNG_DEVICE double at_least_zero(double x) { return __builtin_fmax(x, 0); }

FALTUNG_DEVICE unsigned atomic_add(unsigned* to, unsigned value) { return atomicAdd(to, value); }
FALTUNG_DEVICE void atomic_max(unsigned* to, unsigned value) { atomicMax(to, value); }

/// A wavefront runs in lockstep, so only the order of its memory accesses needs keeping.
FALTUNG_DEVICE void sync_warp() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

FALTUNG_DEVICE unsigned char* shared_memory() {
  extern __shared__ __attribute__((aligned(16))) unsigned char faltung_shared[];
  return faltung_shared;
}

using FourWords = unsigned __attribute__((ext_vector_type(4), may_alias));
using TwoWords = unsigned __attribute__((ext_vector_type(2), may_alias));

/// The type that moves 4, 8 or 16 aligned bytes in one instruction.
template <int bytes>
using Words = Conditional<bytes == 16, FourWords, Conditional<bytes == 8, TwoWords, unsigned>>;

/// Tells the compiler that a pointer which went through shared memory leads to global memory, or it would order each
/// load after the store to shared memory before it.
template <class T>
FALTUNG_DEVICE const T* in_global_memory(const T* pointer) {
  using Global = const __attribute__((address_space(1))) T*;
  return (const T*)(Global)pointer;  // NOLINT: only this kind of cast changes the address space
}

/// Stores to global memory if `position < limit`.
template <class T>
FALTUNG_DEVICE void store_if(T* to, const T& value, int position, int limit) {
  if (position < limit) *to = value;
}

/// `first + n * stride`.
template <class T>
FALTUNG_DEVICE T* element_at(T* first, int n, int stride) {
  return first + Index{n} * stride;
}

/// These GPUs have no instruction for it.
FALTUNG_DEVICE void prefetch(const void* /*element*/) {}

/// Copies to shared memory go through the registers, so there are none to commit or to wait for.
template <int warp>
inline constexpr bool has_async_copies = false;

template <int bytes, bool cached>
FALTUNG_DEVICE void copy_async(void* to, const void* from, int position, int limit) = delete;

FALTUNG_DEVICE void commit_copies() {}

template <int pending>
FALTUNG_DEVICE void wait_for_copies() {}

/// `convert`, with an instruction where the hardware has one.
template <class To, class From>
FALTUNG_DEVICE To convert_fast(const From& value) {
  if constexpr (is_same<From, Half> && is_same<To, float>) {
    return static_cast<float>(bit_cast<_Float16>(value));
  } else if constexpr (is_same<From, float> && is_same<To, Half>) {
    float rounded = value;
    asm("" : "+v"(rounded));  // or the last multiply-add may be merged into the conversion, and round only once
    return bit_cast<Half>(static_cast<_Float16>(rounded));
  } else {
    return convert<To>(value);
  }
}

}  // namespace faltung::detail::gpu
