// What the shared kernels ask of the hardware, for NVIDIA.
#pragma once

#include <faltung/detail/model/convert.hpp>

#define FALTUNG_DEVICE __device__ __forceinline__
#define FALTUNG_KERNEL(threads, blocks) extern "C" __global__ void __launch_bounds__(threads, blocks)
/// A parameter that may be indexed at run time without a copy into local memory.
#define FALTUNG_IN_PLACE const __grid_constant__

namespace faltung::detail::gpu {

/// The kernel's parameter that follows those of the types `Before`.
template <class... Before, class T>
FALTUNG_DEVICE const T& in_place(const T& parameter) {
  return parameter;
}

FALTUNG_DEVICE unsigned thread_index() { return threadIdx.x; }
FALTUNG_DEVICE unsigned block_index() { return blockIdx.x; }
FALTUNG_DEVICE unsigned block_count() { return gridDim.x; }
FALTUNG_DEVICE void sync_block() { __syncthreads(); }
/// A barrier that tells whether the condition holds in any thread.
FALTUNG_DEVICE bool any_in_block(bool condition) { return __syncthreads_or(condition) != 0; }
FALTUNG_DEVICE void sync_warp() { __syncwarp(); }
/// The word of the thread that is so many further along its 32, or else any. All of those call this.
FALTUNG_DEVICE unsigned word_of_lane(unsigned word, int further) {
  return further < 0 ? __shfl_up_sync(~0U, word, -further) : __shfl_down_sync(~0U, word, further);
}
FALTUNG_DEVICE int lowest_bit(unsigned bits) { return __ffs(static_cast<int>(bits)) - 1; }

FALTUNG_DEVICE unsigned count_bits(unsigned bits) { return __popc(bits); }
/// `bits` one place up, with the highest bit of `from` below them.
FALTUNG_DEVICE unsigned shift_in(unsigned bits, unsigned from) { return __funnelshift_l(from, bits, 1); }
/// `bits` moved down by up to 32 places.
FALTUNG_DEVICE unsigned shift_out(unsigned bits, unsigned places) { return __funnelshift_rc(bits, 0, places); }

FALTUNG_DEVICE float absolute(float x) { return fabsf(x); }
FALTUNG_DEVICE double absolute(double x) { return fabs(x); }
FALTUNG_DEVICE float at_least_zero(float x) { return fmaxf(x, 0); }
FALTUNG_DEVICE double at_least_zero(double x) {
  const int kept = ~(__double2hiint(x) >> 31);
  return __hiloint2double(__double2hiint(x) & kept, __double2loint(x) & kept);
}

/// The compiler joins those of a warp into one.
FALTUNG_DEVICE unsigned atomic_add(unsigned* to, unsigned value) { return atomicAdd(to, value); }
FALTUNG_DEVICE void atomic_max(unsigned* to, unsigned value) { atomicMax(to, value); }

FALTUNG_DEVICE unsigned char* shared_memory() {
  extern __shared__ __align__(128) unsigned char faltung_shared[];
  return faltung_shared;
}

/// The type that moves 4, 8 or 16 aligned bytes in one instruction.
template <int bytes>
using Words = Conditional<bytes == 16, uint4, Conditional<bytes == 8, uint2, unsigned>>;

/// Whether there is `copy_async`, which came with Ampere.
#if __CUDA_ARCH__ >= 800
template <int warp>
inline constexpr bool has_async_copies = true;
#else
template <int warp>
inline constexpr bool has_async_copies = false;
#endif

/// Starts a copy from global to shared memory, which bypasses the registers, if `position < limit`. With the condition
/// inside, a run of copies shares one pair of addresses.
template <int bytes, bool cached>
FALTUNG_DEVICE void copy_async(void* to, const void* from, int position, int limit) {
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(to));
  // Only 16 bytes can go past the L1 cache, of which little is left beside the tiles.
  if constexpr (bytes == 16 && !cached) {
    asm volatile("{ .reg .pred p; setp.lt.s32 p, %2, %3; @p cp.async.cg.shared.global [%0], [%1], 16; }" ::"r"(address),
                 "l"(from), "r"(position), "r"(limit));
  } else {
    asm volatile("{ .reg .pred p; setp.lt.s32 p, %2, %3; @p cp.async.ca.shared.global [%0], [%1], %4; }" ::"r"(address),
                 "l"(from), "r"(position), "r"(limit), "n"(bytes));
  }
}

/// Stores to global memory if `position < limit`. The condition is inside for the same reason.
template <class T>
FALTUNG_DEVICE void store_if(T* to, const T& value, int position, int limit) {
#define FALTUNG_STORE_IF(instruction, ...)                                                                       \
  asm volatile("{ .reg .pred p; setp.lt.s32 p, %1, %2; @p st.global" instruction "; }" ::"l"(to), "r"(position), \
               "r"(limit), __VA_ARGS__)
  if constexpr (sizeof(T) == 16 && alignof(T) == 16) {
    const auto words = bit_cast<uint4>(value);
    FALTUNG_STORE_IF(".v4.b32 [%0], {%3, %4, %5, %6}", "r"(words.x), "r"(words.y), "r"(words.z), "r"(words.w));
  } else if constexpr (sizeof(T) == 8 && alignof(T) == 8) {
    const auto words = bit_cast<uint2>(value);
    FALTUNG_STORE_IF(".v2.b32 [%0], {%3, %4}", "r"(words.x), "r"(words.y));
  } else if constexpr (sizeof(T) == 4 && alignof(T) == 4) {
    FALTUNG_STORE_IF(".b32 [%0], %3", "r"(bit_cast<unsigned>(value)));
  } else if (position < limit) {
    *to = value;
  }
#undef FALTUNG_STORE_IF
}

/// `first + n * stride` for a constant n, in one instruction. The compiler would step a 64-bit offset, and add that.
template <class T>
FALTUNG_DEVICE T* element_at(T* first, int n, int stride) {
  T* element;
  asm("mad.wide.s32 %0, %1, %2, %3;" : "=l"(element) : "r"(stride), "r"(n * static_cast<int>(sizeof(T))), "l"(first));
  __builtin_assume(__isGlobal(element));
  return element;
}

/// Starts to bring the line of an element into the L2 cache.
FALTUNG_DEVICE void prefetch(const void* element) { asm volatile("prefetch.global.L2 [%0];" ::"l"(element)); }

/// Tells the compiler that a pointer which went through shared memory leads to global memory.
template <class T>
FALTUNG_DEVICE const T* in_global_memory(const T* pointer) {
  __builtin_assume(__isGlobal(pointer));
  return pointer;
}

/// Closes the group of the copies that this thread has started since the last.
FALTUNG_DEVICE void commit_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

/// Waits until at most the newest `pending` groups of this thread are unfinished.
template <int pending>
FALTUNG_DEVICE void wait_for_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory");
#endif
}

/// `convert`, with an instruction where the hardware has one.
template <class To, class From>
FALTUNG_DEVICE To convert_fast(const From& value) {
  if constexpr (is_same<From, Half> && is_same<To, float>) {
    float wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(bit_cast<unsigned short>(value)));
    return wide;
  } else if constexpr (is_same<From, float> && is_same<To, Half>) {
    unsigned short bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bit_cast<Half>(bits);
#if __CUDA_ARCH__ >= 800
  } else if constexpr (is_same<From, float> && is_same<To, BFloat16>) {
    unsigned short bits;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bit_cast<BFloat16>(bits);
#endif
  } else if constexpr (is_same<From, float> && is_same<To, unsigned char>) {
    unsigned bits;
    asm("cvt.rni.sat.u8.f32 %0, %1;" : "=r"(bits) : "f"(value));
    return static_cast<unsigned char>(bits);
  } else if constexpr (is_same<From, float> && is_same<To, int>) {
    return __float2int_rn(value);
  } else if constexpr (is_same<From, float> && is_same<To, unsigned>) {
    return __float2uint_rn(value);
  } else if constexpr ((is_same<From, int> || is_same<From, unsigned>)&&is_same<To, double>) {
    // As the low half of 2^52, which takes a quarter of the time of the instruction.
    constexpr unsigned bias = is_same<From, int> ? 1U << 31 : 0;
    return __hiloint2double(0x43300000, static_cast<int>(static_cast<unsigned>(value) ^ bias)) - (0x1p52 + bias);
  } else {
    return convert<To>(value);
  }
}

}  // namespace faltung::detail::gpu
