// The kernels that measure what a GPU can do at best.
#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif

#include "ceilings_kernels.hpp"

extern "C" __global__ void do_nothing() {}

// Each thread has `unroll` 16-byte loads in flight before its first store.
template <int unroll>
__device__ void copy_words(uint4* __restrict__ to, const uint4* __restrict__ from, long long count) {
  const long long first = static_cast<long long>(blockIdx.x) * bench::threads_per_block * unroll + threadIdx.x;
  uint4 words[unroll];
#pragma unroll
  for (int i = 0; i < unroll; ++i) {
    if (first + i * bench::threads_per_block < count) words[i] = from[first + i * bench::threads_per_block];
  }
#pragma unroll
  for (int i = 0; i < unroll; ++i) {
    if (first + i * bench::threads_per_block < count) to[first + i * bench::threads_per_block] = words[i];
  }
}

extern "C" __global__ void copy_1(void* to, const void* from, long long count) {
  copy_words<1>(static_cast<uint4*>(to), static_cast<const uint4*>(from), count);
}

extern "C" __global__ void copy_4(void* to, const void* from, long long count) {
  copy_words<4>(static_cast<uint4*>(to), static_cast<const uint4*>(from), count);
}

// Independent chains in registers hide the latency of an FMA, and the unrolling hides the loop.
template <class T>
__device__ void multiply_add(T* result, T factor, int rounds) {
  T sums[bench::fma_chains];
  const T term = static_cast<T>(threadIdx.x);
  for (int i = 0; i < bench::fma_chains; ++i) sums[i] = term + static_cast<T>(i);
  for (int round = 0; round < rounds; ++round) {
#pragma unroll
    for (int i = 0; i < bench::fmas_per_round; ++i) {
      sums[i % bench::fma_chains] = fma(sums[i % bench::fma_chains], factor, term);
    }
  }
  T total = 0;
  for (const T sum : sums) total += sum;
  if (total == -1) *result = total;  // Never true, which the compiler cannot know.
}

extern "C" __global__ void fma_f32(void* result, double factor, int rounds) {
  multiply_add(static_cast<float*>(result), static_cast<float>(factor), rounds);
}

extern "C" __global__ void fma_f64(void* result, double factor, int rounds) {
  multiply_add(static_cast<double*>(result), factor, rounds);
}
