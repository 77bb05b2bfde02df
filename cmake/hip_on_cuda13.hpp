// Force-included so that the NVIDIA platform of HIP 5 compiles with CUDA 13.
// UNUSABLE through it: hipChooseDevice, texture references, multi-device cooperative launch, and
// hipDeviceProp_t::{clockRate,clockInstructionRate,memoryClockRate,computeMode,
// cooperativeMultiDeviceLaunch,kernelExecTimeoutEnabled} (renamed away, or junk).
#pragma once
#pragma GCC system_header
// clang-format off
#include <cuda_runtime.h>
#include <cuda.h>
#include <cuda_fp16.h>
#include <cuda_profiler_api.h>
#include <hip/hip_common.h>
template <class T, int, cudaTextureReadMode> struct texture;
#define cudaBindTexture(...) cudaErrorNotSupported
#define cudaBindTexture2D(...) cudaErrorNotSupported
#define cudaBindTextureToArray(...) cudaErrorNotSupported
#define cudaUnbindTexture(...) cudaErrorNotSupported
#define cudaGetTextureAlignmentOffset(...) cudaErrorNotSupported
#define cudaLaunchCooperativeKernelMultiDevice(...) cudaErrorNotSupported
#define cudaDevAttrCooperativeMultiDeviceLaunch cudaDevAttrReserved96
inline cudaMemLocation hip52_location(int d) { cudaMemLocation l{}; l.type = d < 0 ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice; l.id = d < 0 ? 0 : d; return l; }
#define cudaMemAdvise(p, n, a, d) cudaMemAdvise(p, n, a, hip52_location(d))
#define cudaMemPrefetchAsync(p, n, d, s) cudaMemPrefetchAsync(p, n, hip52_location(d), 0, s)
#define cuCtxCreate_v4(c, f, d) cuCtxCreate_v4(c, nullptr, f, d)
#define cudaGraphAddDependencies(g, f, t, n) cudaGraphAddDependencies(g, f, t, nullptr, n)
#define cudaGraphRemoveDependencies(g, f, t, n) cudaGraphRemoveDependencies(g, f, t, nullptr, n)
#define cudaGraphGetEdges(g, f, t, n) cudaGraphGetEdges(g, f, t, nullptr, n)
#define cudaGraphNodeGetDependencies(x, d, n) cudaGraphNodeGetDependencies(x, d, nullptr, n)
#define cudaGraphNodeGetDependentNodes(x, d, n) cudaGraphNodeGetDependentNodes(x, d, nullptr, n)
#define cudaStreamGetCaptureInfo_v2(s, c, i, g, d, n) cudaStreamGetCaptureInfo(s, c, i, g, d, nullptr, n)
#define cudaStreamUpdateCaptureDependencies(s, d, n, f) cudaStreamUpdateCaptureDependencies(s, d, nullptr, n, f)
// Removed cudaDeviceProp members: alias them to int members that hipDeviceProp_t lacks.
#define clockRate maxSurface1D
#define memoryClockRate maxSurfaceCubemap
#define computeMode maxTextureCubemap
#define cooperativeMultiDeviceLaunch maxTexture1DMipmap
#define kernelExecTimeoutEnabled asyncEngineCount
#include <hip/hip_runtime_api.h>
#undef clockRate
#undef memoryClockRate
#undef computeMode
#undef cooperativeMultiDeviceLaunch
#undef kernelExecTimeoutEnabled
#undef cudaMemAdvise
#undef cudaMemPrefetchAsync
#undef cuCtxCreate_v4
#undef cudaGraphAddDependencies
#undef cudaGraphRemoveDependencies
#undef cudaGraphGetEdges
#undef cudaGraphNodeGetDependencies
#undef cudaGraphNodeGetDependentNodes
#undef cudaStreamUpdateCaptureDependencies
