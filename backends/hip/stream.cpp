#include "backends/hip/api.hpp"
#include "backends/vendor.hpp"

namespace faltung::detail::vendor {
namespace {

hipStream_t as_stream(void* stream) { return static_cast<hipStream_t>(stream); }
hipEvent_t as_event(void* event) { return static_cast<hipEvent_t>(event); }

void run_callback(void* data) {
  auto* const callback = static_cast<Callback*>(data);
  callback->run(callback);
}

int exchange_capture_mode(hipStreamCaptureMode mode) noexcept {
#if FALTUNG_HIP_ON_NVIDIA
  cudaThreadExchangeStreamCaptureMode(&mode);
#else
  hip::forget(hipThreadExchangeStreamCaptureMode(&mode));
#endif
  return mode;
}

}  // namespace

void* create_stream(int priority) {
  hipStream_t stream = nullptr;
  FALTUNG_HIP(hipStreamCreateWithPriority, &stream, hipStreamNonBlocking, priority);
  return stream;
}

void destroy_stream(void* stream) noexcept { hip::forget(hipStreamDestroy(as_stream(stream))); }

int stream_priority(void* stream) {
  int priority = 0;
  FALTUNG_HIP(hipStreamGetPriority, as_stream(stream), &priority);
  return priority;
}

std::uint64_t stream_id([[maybe_unused]] void* stream) {
  unsigned long long id = 0;
#if FALTUNG_HIP_ON_NVIDIA
  const OutsideCapture outside;
  FALTUNG_HIP(cudaStreamGetId, as_stream(stream), &id);
#endif
  // AMD's runtime drains a stream as it destroys it, so a handle that comes back has no work left to tell apart.
  return id;
}

bool is_per_thread(void* stream) noexcept { return as_stream(stream) == hipStreamPerThread; }

std::optional<std::uint64_t> capture_id(void* stream) {
  if (!stream) return std::nullopt;  // The null stream cannot capture, and ROCm 5 refuses the question.
  hipStreamCaptureStatus status = hipStreamCaptureStatusNone;
  unsigned long long id = 0;
#if FALTUNG_HIP_ON_NVIDIA  // which shows its graph functions to nvcc alone
  FALTUNG_HIP(cudaStreamGetCaptureInfo, as_stream(stream), &status, &id);
#else
  FALTUNG_HIP(hipStreamIsCapturing, as_stream(stream), &status);
  if (status != hipStreamCaptureStatusNone) FALTUNG_HIP(hipStreamGetCaptureInfo, as_stream(stream), &status, &id);
#endif
  if (status == hipStreamCaptureStatusNone) return std::nullopt;
  return id;
}

bool stream_idle(void* stream) {
  const OutsideCapture outside;
  return FALTUNG_HIP_UNLESS(hipErrorNotReady, hipStreamQuery, as_stream(stream));
}

void synchronize_stream(void* stream) {
  const OutsideCapture outside;
  FALTUNG_HIP(hipStreamSynchronize, as_stream(stream));
}

void wait_event(void* stream, void* event) { FALTUNG_HIP(hipStreamWaitEvent, as_stream(stream), as_event(event), 0); }

void enqueue_callback(void* stream, Callback* callback) {
#if FALTUNG_ROCM_6
  FALTUNG_HIP(hipLaunchHostFunc, as_stream(stream), run_callback, callback);
#else
  // ROCm 5.2 declares hipLaunchHostFunc but does not export it.
  const auto run_unless_failed = [](hipStream_t, hipError_t status, void* data) {
    if (status == hipSuccess) run_callback(data);
  };
  FALTUNG_HIP(hipStreamAddCallback, as_stream(stream), run_unless_failed, callback, 0);
#endif
}

// If the graph does not take the object, that is left, since releasing it would run the callback.
void call_after_graph([[maybe_unused]] void* stream, [[maybe_unused]] Callback* callback) {
  [[maybe_unused]] hipStreamCaptureStatus status = hipStreamCaptureStatusNone;
#if FALTUNG_HIP_ON_NVIDIA
  cudaGraph_t graph = nullptr;
  FALTUNG_HIP(cudaStreamGetCaptureInfo, as_stream(stream), &status, nullptr, &graph);
  cudaUserObject_t object = nullptr;
  FALTUNG_HIP(cudaUserObjectCreate, &object, callback, run_callback, 1, cudaUserObjectNoDestructorSync);
  FALTUNG_HIP(cudaGraphRetainUserObject, graph, object, 1, cudaGraphUserObjectMove);
#elif HIP_VERSION >= 60300000
  hipGraph_t graph = nullptr;
  FALTUNG_HIP(hipStreamGetCaptureInfo_v2, as_stream(stream), &status, nullptr, &graph, nullptr, nullptr);
  hipUserObject_t object = nullptr;
  FALTUNG_HIP(hipUserObjectCreate, &object, callback, run_callback, 1, hipUserObjectNoDestructorSync);
  FALTUNG_HIP(hipGraphRetainUserObject, graph, object, 1, hipGraphUserObjectMove);
#endif
  // Before ROCm 6.3 an executable graph does not hold its user objects, so nothing tells that it has gone.
}

int relax_capture_mode() noexcept { return exchange_capture_mode(hipStreamCaptureModeRelaxed); }
void restore_capture_mode(int mode) noexcept { exchange_capture_mode(static_cast<hipStreamCaptureMode>(mode)); }

bool default_stream_is_barred() {
  hipStreamCaptureStatus status = hipStreamCaptureStatusNone;
#if FALTUNG_HIP_ON_NVIDIA
  const hipError_t result = hipCUDAErrorTohipError(cudaStreamIsCapturing(cudaStreamLegacy, &status));
#else
  const hipError_t result = hipStreamIsCapturing(nullptr, &status);
#endif
  hip::forget(result);
  return result != hipSuccess;
}

void* create_event(bool timing) {
  hipEvent_t event = nullptr;
  FALTUNG_HIP(hipEventCreateWithFlags, &event, timing ? hipEventDefault : hipEventDisableTiming);
  return event;
}

void destroy_event(void* event) noexcept { hip::forget(hipEventDestroy(as_event(event))); }

void record_event(void* event, void* stream) { FALTUNG_HIP(hipEventRecord, as_event(event), as_stream(stream)); }

bool event_ready(void* event) {
  const OutsideCapture outside;
  return FALTUNG_HIP_UNLESS(hipErrorNotReady, hipEventQuery, as_event(event));
}

void synchronize_event(void* event) {
  const OutsideCapture outside;
  FALTUNG_HIP(hipEventSynchronize, as_event(event));
}

double elapsed_seconds(void* start, void* stop) {
  float milliseconds = 0;
  FALTUNG_HIP(hipEventElapsedTime, &milliseconds, as_event(start), as_event(stop));
  return milliseconds * 1e-3;
}

}  // namespace faltung::detail::vendor
