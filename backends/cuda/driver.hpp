#pragma once

#include <cuda.h>

#include <cstdint>
#include <string>

#include "backends/devices/faults.hpp"

// clang-format off
#define FALTUNG_CUDA_FUNCTIONS(F)                                                                                    \
  F(cuInit) F(cuDriverGetVersion) F(cuGetErrorName) F(cuGetErrorString)                                              \
  F(cuDeviceGet) F(cuDeviceGetCount) F(cuDeviceGetName) F(cuDeviceGetAttribute) F(cuDeviceGetPCIBusId)               \
  F(cuDeviceTotalMem) F(cuDeviceCanAccessPeer)                                                                       \
  F(cuDevicePrimaryCtxRetain) F(cuDevicePrimaryCtxRelease) F(cuDevicePrimaryCtxGetState)                             \
  F(cuCtxGetCurrent) F(cuCtxSetCurrent) F(cuCtxGetDevice) F(cuCtxSynchronize) F(cuCtxEnablePeerAccess)               \
  F(cuCtxGetStreamPriorityRange) F(cuCtxGetId)                                                                       \
  F(cuStreamCreateWithPriority) F(cuStreamDestroy) F(cuStreamGetPriority) F(cuStreamGetId) F(cuStreamIsCapturing)    \
  F(cuStreamQuery) F(cuStreamSynchronize) F(cuStreamWaitEvent) F(cuLaunchHostFunc) F(cuStreamGetCtx)                 \
  F(cuThreadExchangeStreamCaptureMode) F(cuUserObjectCreate) F(cuGraphRetainUserObject)                              \
  F(cuEventCreate) F(cuEventDestroy) F(cuEventRecord) F(cuEventQuery) F(cuEventSynchronize)                          \
  F(cuMemGetInfo) F(cuMemAlloc) F(cuMemAllocManaged) F(cuMemFree) F(cuMemHostAlloc) F(cuMemFreeHost)                 \
  F(cuMemHostRegister) F(cuMemHostUnregister) F(cuMemcpyAsync) F(cuMemsetD8Async) F(cuMemsetD32Async)                \
  F(cuPointerGetAttributes) F(cuIpcGetMemHandle) F(cuIpcOpenMemHandle) F(cuIpcCloseMemHandle)                        \
  F(cuMemGetAllocationGranularity) F(cuMemAddressReserve) F(cuMemAddressFree) F(cuMemCreate) F(cuMemRelease)         \
  F(cuMemMap) F(cuMemUnmap) F(cuMemSetAccess)                                                                        \
  F(cuModuleLoadDataEx) F(cuModuleUnload) F(cuModuleGetFunction) F(cuModuleGetGlobal)                                \
  F(cuFuncGetAttribute) F(cuFuncSetAttribute) F(cuFuncSetCacheConfig) F(cuLaunchKernel)                              \
  F(cuOccupancyMaxActiveBlocksPerMultiprocessor) F(cuOccupancyMaxPotentialBlockSize)
// clang-format on

namespace faltung::detail::cuda {

/// The functions of libcuda.
struct Driver {
#define FALTUNG_DECLARE(function) decltype(&::function) function = nullptr;  // NOLINT(bugprone-macro-parentheses)
  FALTUNG_CUDA_FUNCTIONS(FALTUNG_DECLARE)
#undef FALTUNG_DECLARE

  // Toolkits differ in which version of these they declare; the ones here are in every driver since 12.0.
  CUresult (*capture_info)(CUstream, CUstreamCaptureStatus*, cuuint64_t*, CUgraph*, const CUgraphNode**,
                           std::size_t*) = nullptr;
  CUresult (*elapsed_time)(float*, CUevent, CUevent) = nullptr;

  // Null before driver 12.4.
  CUresult (*load_function)(CUfunction) = nullptr;
  CUresult (*parameter_info)(CUfunction, std::size_t, std::size_t*, std::size_t*) = nullptr;

  std::string problem;  ///< if it is not empty, no function may be called
};

/// Loads the library on first use, without starting the driver.
const Driver& driver() noexcept;

[[noreturn]] void fail(const char* call, CUresult result, const std::string& log = {});

/// Throws unless `result` is success or `tolerated`, and returns whether it is success.
inline bool check(const char* call, CUresult result, CUresult tolerated = CUDA_SUCCESS) {
  if (result != CUDA_SUCCESS && result != tolerated) fail(call, result);
  return result == CUDA_SUCCESS;
}

inline CUdeviceptr address(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }
inline void* pointer(CUdeviceptr address) { return reinterpret_cast<void*>(address); }  // NOLINT(*-int-to-ptr)

}  // namespace faltung::detail::cuda

/// Calls a function of the driver, and throws if it fails.
#define FALTUNG_CU(function, ...) (fault_point(#function), cuda::check(#function, cuda::driver().function(__VA_ARGS__)))

/// The same, but gives false if the result is `tolerated`.
#define FALTUNG_CU_UNLESS(tolerated, function, ...) \
  (fault_point(#function), cuda::check(#function, cuda::driver().function(__VA_ARGS__), tolerated))
