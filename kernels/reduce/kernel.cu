// A reduction in one launch. Thread t of T takes the packs t, t + T, t + 2T and so on; a block merges its threads'
// values and leaves the result in the scratchpad; and the block that finishes last merges those. Every order is fixed
// by the extents, not by timing, alignment or the device, so the bits are the same each time.
#include <primitives.hpp>

#include "kernels/reduce/gpu_launch.hpp"
#include "kernels/reduce/merge.hpp"

namespace faltung::detail::reduction {
namespace {

template <class T>
struct alignas(pack_bytes) Pack {
  static constexpr int size = pack_bytes / sizeof(T);
  T elements[size];
};

template <class F, class T>
__device__ __forceinline__ void add_pack(typename F::Value& value, const Pack<T>& pack) {
  FALTUNG_UNROLL
  for (int i = 0; i < Pack<T>::size; ++i) value = F::add(value, pack.elements[i]);
}

/// The bulk of a contiguous array. Moves `pack` past what it took.
template <class F, class T>
__device__ __forceinline__ void add_contiguous(const Job& job, Index& pack, Index threads, typename F::Value& value) {
  const auto* const packs = static_cast<const Pack<T>*>(job.data);
  const Index whole = job.extents[0] / Pack<T>::size;
  FALTUNG_NO_UNROLL
  for (; pack + (packs_in_flight - 1) * threads < whole; pack += packs_in_flight * threads) {
    Pack<T> loaded[packs_in_flight];
    FALTUNG_UNROLL
    for (int i = 0; i < packs_in_flight; ++i) loaded[i] = packs[pack + i * threads];
    FALTUNG_UNROLL
    for (int i = 0; i < packs_in_flight; ++i) add_pack<F>(value, loaded[i]);
  }
}

/// Any array, from `pack` on. The position advances by adding digits, since a 64-bit division costs more than a load.
template <class F, class T>
__device__ __forceinline__ void add_strided(const Arguments& launch, Index pack, Index threads,
                                            typename F::Value& value) {
  const Job& job = launch.job;
  Index digits[max_rank] = {pack};
  FALTUNG_UNROLL
  for (int a = 1; a < max_rank; ++a) {
    if (a >= job.rank) continue;
    digits[a] = digits[a - 1] / launch.bases[a - 1];
    digits[a - 1] -= digits[a] * launch.bases[a - 1];
  }

  FALTUNG_NO_UNROLL
  for (; pack < launch.packs; pack += threads) {
    const Index count = lesser<Index>(job.extents[0] - digits[0] * Pack<T>::size, Pack<T>::size);
    const T* at = static_cast<const T*>(job.data);
    bool carry = false;
    FALTUNG_UNROLL
    for (int a = 0; a < max_rank; ++a) {
      if (a >= job.rank) continue;
      at += digits[a] * job.strides[a] * (a == 0 ? Pack<T>::size : 1);
      digits[a] += launch.step[a] + carry;
      carry = digits[a] >= launch.bases[a];
      if (carry) digits[a] -= launch.bases[a];
    }
    if (launch.aligned && count == Pack<T>::size) {
      const Pack<T> loaded = *reinterpret_cast<const Pack<T>*>(at);
      add_pack<F>(value, loaded);
    } else {
      for (int i = 0; i < count; ++i) value = F::add(value, at[i * job.strides[0]]);
    }
  }
}

template <class T>
__device__ __forceinline__ void reduce(const Arguments& launch) {
  __shared__ AnyValue shared[block_threads];
  __shared__ bool is_last;
  with_fold<Wide<T>>(launch.job.operation, [&](auto fold) {
    using F = decltype(fold);
    using Value = typename F::Value;
    const int blocks = gridDim.x, thread = threadIdx.x;
    const Index threads = Index{blocks} * block_threads;
    Index pack = Index{block_threads} * blockIdx.x + thread;
    Value value = F::identity();
    if (launch.job.rank == 1 && launch.aligned) add_contiguous<F, T>(launch.job, pack, threads, value);
    if (pack < launch.packs) add_strided<F, T>(launch, pack, threads, value);
    value = merge_block<F>(value, block_threads, shared);

    auto* const partials = static_cast<Value*>(launch.partials);
    if (thread == 0) {
      partials[blockIdx.x] = value;
      __threadfence();
      is_last = atomicInc(launch.semaphore, blocks - 1) == blocks - 1U;  // which wraps it back to 0
    }
    __syncthreads();
    if (!is_last) return;
    __threadfence();
    value = merge_block<F>(thread < blocks ? partials[thread] : F::identity(), blocks, shared);
    if (thread == 0) F::finish(launch.job, value);
  });
}

}  // namespace

#define FALTUNG_REDUCE_KERNEL(name, T)                                                                \
  extern "C" __global__ void __launch_bounds__(block_threads) reduce_##name(const Arguments launch) { \
    reduce<T>(launch);                                                                                \
  }

FALTUNG_REDUCE_KERNEL(int8, signed char)
FALTUNG_REDUCE_KERNEL(int16, short)
FALTUNG_REDUCE_KERNEL(int32, int)
FALTUNG_REDUCE_KERNEL(int64, Int64)
FALTUNG_REDUCE_KERNEL(uint8, unsigned char)
FALTUNG_REDUCE_KERNEL(uint16, unsigned short)
FALTUNG_REDUCE_KERNEL(uint32, unsigned)
FALTUNG_REDUCE_KERNEL(uint64, UInt64)
FALTUNG_REDUCE_KERNEL(half, Half)
FALTUNG_REDUCE_KERNEL(bfloat16, BFloat16)
FALTUNG_REDUCE_KERNEL(float32, float)
FALTUNG_REDUCE_KERNEL(float64, double)
FALTUNG_REDUCE_KERNEL(complex64, Complex<float>)
FALTUNG_REDUCE_KERNEL(complex128, Complex<double>)

}  // namespace faltung::detail::reduction
