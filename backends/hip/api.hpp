#pragma once

#include <hip/hip_runtime_api.h>
#include <hip/hip_version.h>

#include <cstdint>
#include <string>

#include "backends/devices/faults.hpp"

// What differs below HIP. Its NVIDIA platform wraps only part of CUDA, so a few calls go to CUDA itself there.
#if defined(__HIP_PLATFORM_NVIDIA__)
#define FALTUNG_HIP_ON_NVIDIA 1
#else
#define FALTUNG_HIP_ON_NVIDIA 0
#endif
#define FALTUNG_ROCM_6 (!FALTUNG_HIP_ON_NVIDIA && HIP_VERSION_MAJOR >= 6)

namespace faltung::detail::hip {

[[noreturn]] void fail(const char* call, hipError_t result, const std::string& log = {});

/// HIP keeps a failure for the thread's next `hipGetLastError`, where the application would take it for its own. But
/// not every result is kept, such as "not ready" from ROCm 7 on, and then what is there is the application's.
inline void forget(hipError_t result) noexcept {
  if (result != hipSuccess && hipPeekAtLastError() == result) static_cast<void>(hipGetLastError());
}

/// Throws unless `result` is success or `tolerated`, and returns whether it is success.
inline bool check(const char* call, hipError_t result, hipError_t tolerated = hipSuccess) {
  forget(result);
  if (result != hipSuccess && result != tolerated) fail(call, result);
  return result == hipSuccess;
}

#if FALTUNG_HIP_ON_NVIDIA
inline bool check(const char* call, cudaError_t result) { return check(call, hipCUDAErrorTohipError(result)); }
inline bool check(const char* call, CUresult result) { return check(call, hipCUResultTohipError(result)); }
#endif

/// `hipDeviceptr_t` is a pointer on AMD's platform and an integer on NVIDIA's.
inline hipDeviceptr_t address(const void* pointer) {
  return reinterpret_cast<hipDeviceptr_t>(const_cast<void*>(pointer));
}
inline void* pointer(hipDeviceptr_t address) { return reinterpret_cast<void*>(address); }  // NOLINT(*-int-to-ptr)

}  // namespace faltung::detail::hip

/// Calls a function of HIP, and throws if it fails.
#define FALTUNG_HIP(function, ...) (fault_point(#function), hip::check(#function, function(__VA_ARGS__)))

/// The same, but gives false if the result is `tolerated`.
#define FALTUNG_HIP_UNLESS(tolerated, function, ...) \
  (fault_point(#function), hip::check(#function, function(__VA_ARGS__), tolerated))
