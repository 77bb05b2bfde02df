#include <hip/hip_runtime_api.h>

#include <memory>
#include <stdexcept>

#include "replay.hpp"

namespace {

void check(hipError_t result) {
  if (result != hipSuccess) throw std::runtime_error(hipGetErrorString(result));
}

}  // namespace

std::function<void()> record(faltung::StreamRef stream, std::function<void()> enqueue) {
  if (stream.device().is_host()) return enqueue;
  const faltung::DeviceScope scope(stream.device());
  auto* const native = static_cast<hipStream_t>(stream.native_handle());
  hipGraph_t graph = nullptr;
  check(hipStreamBeginCapture(native, hipStreamCaptureModeGlobal));
  enqueue();
  check(hipStreamEndCapture(native, &graph));
  hipGraphExec_t executable = nullptr;
  check(hipGraphInstantiateWithFlags(&executable, graph, 0));
  check(hipGraphDestroy(graph));
  const std::shared_ptr<void> owner(executable, hipGraphExecDestroy);
  return [=] {
    const faltung::DeviceScope current(stream.device());
    check(hipGraphLaunch(static_cast<hipGraphExec_t>(owner.get()), native));
  };
}
