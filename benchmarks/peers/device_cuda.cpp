// Everything here is on the default stream, which waits for the peers' own streams and they for it.
#include <cuda_runtime_api.h>

#include <stdexcept>

#include "peer.hpp"

namespace bench::device {
namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

cudaEvent_t make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreate(&event));
  return event;
}

}  // namespace

std::shared_ptr<std::byte> allocate(std::size_t bytes) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes));
  return {static_cast<std::byte*>(memory), cudaFree};
}

void copy(void* to, const void* from, std::size_t bytes) { check(cudaMemcpy(to, from, bytes, cudaMemcpyDefault)); }
void fill(void* to, int byte, std::size_t bytes) { check(cudaMemset(to, byte, bytes)); }

double time_ms(const Work& work) {
  static const cudaEvent_t start = make_event();
  static const cudaEvent_t stop = make_event();
  check(cudaEventRecord(start));
  work();
  check(cudaGetLastError());
  check(cudaEventRecord(stop));
  check(cudaEventSynchronize(stop));
  float ms = 0;
  check(cudaEventElapsedTime(&ms, start, stop));
  return ms;
}

bool recover() {
  cudaGetLastError();
  return cudaDeviceSynchronize() == cudaSuccess;
}

}  // namespace bench::device
