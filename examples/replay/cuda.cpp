#include <cuda_runtime_api.h>

#include <memory>
#include <stdexcept>

#include "replay.hpp"

namespace {

void check(cudaError_t result) {
  if (result != cudaSuccess) throw std::runtime_error(cudaGetErrorString(result));
}

}  // namespace

std::function<void()> record(faltung::StreamRef stream, std::function<void()> enqueue) {
  if (stream.device().is_host()) return enqueue;
  const faltung::DeviceScope scope(stream.device());
  auto* const native = static_cast<cudaStream_t>(stream.native_handle());
  cudaGraph_t graph = nullptr;
  check(cudaStreamBeginCapture(native, cudaStreamCaptureModeGlobal));
  enqueue();
  check(cudaStreamEndCapture(native, &graph));
  cudaGraphExec_t executable = nullptr;
  check(cudaGraphInstantiateWithFlags(&executable, graph, 0));
  check(cudaGraphDestroy(graph));
  const std::shared_ptr<void> owner(executable, cudaGraphExecDestroy);
  return [=] {
    const faltung::DeviceScope current(stream.device());
    check(cudaGraphLaunch(static_cast<cudaGraphExec_t>(owner.get()), native));
  };
}
