#include "backends/cuda/driver.hpp"
#include "backends/vendor.hpp"

namespace faltung::detail::vendor {
namespace {

CUstream as_stream(void* stream) { return static_cast<CUstream>(stream); }
CUevent as_event(void* event) { return static_cast<CUevent>(event); }

void CUDA_CB run_callback(void* data) {
  auto* const callback = static_cast<Callback*>(data);
  callback->run(callback);
}

int exchange_capture_mode(CUstreamCaptureMode mode) noexcept {
  cuda::driver().cuThreadExchangeStreamCaptureMode(&mode);
  return mode;
}

}  // namespace

void* create_stream(int priority) {
  CUstream stream = nullptr;
  FALTUNG_CU(cuStreamCreateWithPriority, &stream, CU_STREAM_NON_BLOCKING, priority);
  return stream;
}

void destroy_stream(void* stream) noexcept { cuda::driver().cuStreamDestroy(as_stream(stream)); }

int stream_priority(void* stream) {
  int priority = 0;
  FALTUNG_CU(cuStreamGetPriority, as_stream(stream), &priority);
  return priority;
}

std::uint64_t stream_id(void* stream) {
  const OutsideCapture outside;
  unsigned long long id = 0;
  FALTUNG_CU(cuStreamGetId, as_stream(stream), &id);
  return id;
}

bool is_per_thread(void* stream) noexcept { return as_stream(stream) == CU_STREAM_PER_THREAD; }

std::optional<std::uint64_t> capture_id(void* stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  FALTUNG_CU(cuStreamIsCapturing, as_stream(stream), &status);
  if (status == CU_STREAM_CAPTURE_STATUS_NONE) return std::nullopt;
  cuuint64_t id = 0;
  cuda::check("cuStreamGetCaptureInfo",
              cuda::driver().capture_info(as_stream(stream), &status, &id, nullptr, nullptr, nullptr));
  return id;
}

bool stream_idle(void* stream) {
  const OutsideCapture outside;
  return FALTUNG_CU_UNLESS(CUDA_ERROR_NOT_READY, cuStreamQuery, as_stream(stream));
}

void synchronize_stream(void* stream) {
  const OutsideCapture outside;
  FALTUNG_CU(cuStreamSynchronize, as_stream(stream));
}

void wait_event(void* stream, void* event) { FALTUNG_CU(cuStreamWaitEvent, as_stream(stream), as_event(event), 0); }

void enqueue_callback(void* stream, Callback* callback) {
  FALTUNG_CU(cuLaunchHostFunc, as_stream(stream), run_callback, callback);
}

void call_after_graph(void* stream, Callback* callback) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  CUgraph graph = nullptr;
  cuda::check("cuStreamGetCaptureInfo",
              cuda::driver().capture_info(as_stream(stream), &status, nullptr, &graph, nullptr, nullptr));
  if (status != CU_STREAM_CAPTURE_STATUS_ACTIVE) cuda::fail("capture", CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  CUuserObject object = nullptr;
  FALTUNG_CU(cuUserObjectCreate, &object, callback, run_callback, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
  // If this fails the object is left, since releasing it would run the callback.
  FALTUNG_CU(cuGraphRetainUserObject, graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE);
}

int relax_capture_mode() noexcept { return exchange_capture_mode(CU_STREAM_CAPTURE_MODE_RELAXED); }
void restore_capture_mode(int mode) noexcept { exchange_capture_mode(static_cast<CUstreamCaptureMode>(mode)); }

bool default_stream_is_barred() {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return !FALTUNG_CU_UNLESS(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, cuStreamIsCapturing, CU_STREAM_LEGACY, &status);
}

void* create_event(bool timing) {
  CUevent event = nullptr;
  FALTUNG_CU(cuEventCreate, &event, timing ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING);
  return event;
}

void destroy_event(void* event) noexcept { cuda::driver().cuEventDestroy(as_event(event)); }

void record_event(void* event, void* stream) { FALTUNG_CU(cuEventRecord, as_event(event), as_stream(stream)); }

bool event_ready(void* event) {
  const OutsideCapture outside;
  return FALTUNG_CU_UNLESS(CUDA_ERROR_NOT_READY, cuEventQuery, as_event(event));
}

void synchronize_event(void* event) {
  const OutsideCapture outside;
  FALTUNG_CU(cuEventSynchronize, as_event(event));
}

double elapsed_seconds(void* start, void* stop) {
  float milliseconds = 0;
  fault_point("cuEventElapsedTime");
  cuda::check("cuEventElapsedTime", cuda::driver().elapsed_time(&milliseconds, as_event(start), as_event(stop)));
  return milliseconds * 1e-3;
}

}  // namespace faltung::detail::vendor
