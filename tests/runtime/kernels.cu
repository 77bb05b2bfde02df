// The kernels of the runtime's tests.
#include <primitives.hpp>

__device__ int table[4] = {2, 3, 5, 7};

extern "C" __global__ void add(int* y, const int* x, int term, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = x[i] + term;
}

extern "C" __global__ void sum_table(int* sum) { *sum = table[0] + table[1] + table[2] + table[3]; }

/// Each block of a 3-D grid writes its number times the number of its threads, which it counts in the last word of its
/// dynamic shared memory.
extern "C" __global__ void count_threads(int* counts, int words) {
  extern __shared__ int shared[];
  const bool first = threadIdx.x + threadIdx.y + threadIdx.z == 0;
  const int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  if (first) shared[words - 1] = 0;
  __syncthreads();
  atomicAdd(&shared[words - 1], 1);
  __syncthreads();
  if (first) counts[block] = block * shared[words - 1];
}
