#include <cuda.h>
#include <dlfcn.h>

#include <cub/device/device_reduce.cuh>
#include <stdexcept>

#include "peers.hpp"

namespace peers {
namespace {

void check(cudaError_t result) {
  if (result != cudaSuccess) throw std::runtime_error(cudaGetErrorString(result));
}

}  // namespace

void launch(void* stream, void* kernel, void** arguments) {
  static const auto launch_kernel =
      reinterpret_cast<decltype(&cuLaunchKernel)>(dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuLaunchKernel"));
  if (launch_kernel(static_cast<CUfunction>(kernel), 1, 1, 1, 1, 1, 1, 0, static_cast<CUstream>(stream), arguments,
                    nullptr) != CUDA_SUCCESS)
    throw std::runtime_error("cuLaunchKernel failed");
}

void malloc_and_free(std::size_t bytes) {
  void* pointer = nullptr;
  check(cudaMalloc(&pointer, bytes));
  check(cudaFree(pointer));
}

void malloc_and_free_async(void* stream, std::size_t bytes) {
  void* pointer = nullptr;
  check(cudaMallocAsync(&pointer, bytes, static_cast<cudaStream_t>(stream)));
  check(cudaFreeAsync(pointer, static_cast<cudaStream_t>(stream)));
}

template <class T>
void sum(void* stream, const T* data, int n, T* result, void* workspace, std::size_t& workspace_bytes) {
  check(cub::DeviceReduce::Sum(workspace, workspace_bytes, data, result, n, static_cast<cudaStream_t>(stream)));
}

template void sum(void*, const float*, int, float*, void*, std::size_t&);
template void sum(void*, const double*, int, double*, void*, std::size_t&);

}  // namespace peers
