// The vendor's own ways of doing what the runtime does. Streams and kernels are native handles on GPU 0.
#pragma once

#include <cstddef>

namespace peers {

/// `cuLaunchKernel` of one thread.
void launch(void* stream, void* kernel, void** arguments);

void malloc_and_free(std::size_t bytes);
void malloc_and_free_async(void* stream, std::size_t bytes);

/// `cub::DeviceReduce::Sum`, for float and double. With a null `workspace` it sets `workspace_bytes`.
template <class T>
void sum(void* stream, const T* data, int n, T* result, void* workspace, std::size_t& workspace_bytes);

}  // namespace peers
