#include "backends/cuda/driver.hpp"
#include "backends/vendor.hpp"

namespace faltung::detail::vendor {
namespace {

CUdevice device_at(int index) {
  CUdevice device = 0;
  FALTUNG_CU(cuDeviceGet, &device, index);
  return device;
}

CUcontext retain_primary_context(int index) {
  CUcontext context = nullptr;
  FALTUNG_CU(cuDevicePrimaryCtxRetain, &context, device_at(index));
  return context;
}

int index_of(void* context) {
  struct Entered {
    ~Entered() { leave(previous); }
    std::intptr_t previous;
  } const entered{enter(0, context).previous};

  CUdevice device = 0;
  FALTUNG_CU(cuCtxGetDevice, &device);
  int index = 0;
  while (device_at(index) != device) ++index;
  return index;
}

}  // namespace

std::string_view name() noexcept { return "CUDA"; }

int initialize() {
  fault_point("dlopen");
  if (const std::string& problem = cuda::driver().problem; !problem.empty())
    throw Error(ErrorCode::no_device, "the CUDA driver cannot be loaded: " + problem);
  FALTUNG_CU(cuInit, 0);
  int count = 0;
  FALTUNG_CU(cuDeviceGetCount, &count);
  return count;
}

int attribute(int index, int attribute) {
  int value = 0;
  FALTUNG_CU(cuDeviceGetAttribute, &value, static_cast<CUdevice_attribute>(attribute), device_at(index));
  return value;
}

DeviceProperties properties(int index) {
  const CUdevice device = device_at(index);
  const auto get = [&](CUdevice_attribute which) { return attribute(index, which); };
  const auto size = [&](CUdevice_attribute which) { return static_cast<std::size_t>(get(which)); };

  DeviceProperties p;
  char text[256] = {};
  FALTUNG_CU(cuDeviceGetName, text, sizeof(text) - 1, device);
  p.name = text;
  FALTUNG_CU(cuDeviceGetPCIBusId, text, sizeof(text) - 1, device);
  p.pci_id = text;
  FALTUNG_CU(cuDriverGetVersion, &p.driver_version);
  FALTUNG_CU(cuDeviceTotalMem, &p.memory_bytes, device);
  p.compute_major = get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  p.compute_minor = get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  p.architecture = "sm_" + std::to_string(p.compute_major * 10 + p.compute_minor);
  p.ecc = get(CU_DEVICE_ATTRIBUTE_ECC_ENABLED) != 0;
  p.l2_bytes = size(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  p.multiprocessors = get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  p.warp_width = get(CU_DEVICE_ATTRIBUTE_WARP_SIZE);
  p.max_threads_per_block = get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  p.max_threads_per_multiprocessor = get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
  p.registers_per_block = get(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK);
  p.registers_per_multiprocessor = get(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR);
  p.default_shared_bytes_per_block = size(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
  p.shared_bytes_per_block = size(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  p.shared_bytes_per_multiprocessor = size(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
  p.max_block = {get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X), get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y),
                 get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)};
  p.max_grid = {get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X), get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y),
                get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)};
  p.managed_memory = get(CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY) != 0;
  p.virtual_memory = get(CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED) != 0;
  p.reads_pageable_memory = get(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES) != 0;
  return p;
}

Context open_context(int index, void* adopted) {
  const OutsideCapture outside;
  CUcontext context = adopted ? static_cast<CUcontext>(adopted) : retain_primary_context(index);
  unsigned long long number = 0;
  FALTUNG_CU(cuCtxGetId, context, &number);
  return {context, number};
}

bool context_lives(const Context& context) noexcept {
  unsigned long long number = 0;
  const CUresult result = cuda::driver().cuCtxGetId(static_cast<CUcontext>(context.handle), &number);
  if (result == CUDA_SUCCESS) return number == context.number;
  // Any other failure, such as a kernel's fault, is for the next call to report.
  return result != CUDA_ERROR_CONTEXT_IS_DESTROYED && result != CUDA_ERROR_INVALID_CONTEXT;
}

ContextInfo inspect_context(void* context) {
  const OutsideCapture outside;
  ContextInfo info{.index = index_of(context)};
  const CUdevice device = device_at(info.index);

  // Retaining a primary context that is not active would make one.
  unsigned flags = 0;
  int active = 0;
  FALTUNG_CU(cuDevicePrimaryCtxGetState, device, &flags, &active);
  if (active) {
    info.primary = retain_primary_context(info.index) == context;
    cuda::driver().cuDevicePrimaryCtxRelease(device);
  }
  return info;
}

std::optional<Place> current_place() {
  CUcontext context = nullptr;
  FALTUNG_CU(cuCtxGetCurrent, &context);
  unsigned long long number = 0;
  // A reset leaves a thread's context current.
  if (!context || cuda::driver().cuCtxGetId(context, &number) != CUDA_SUCCESS) return std::nullopt;
  return Place{index_of(context), context};
}

std::optional<Place> place_of(void* stream) {
  auto* const native = static_cast<CUstream>(stream);
  if (!native || native == CU_STREAM_LEGACY || native == CU_STREAM_PER_THREAD) return std::nullopt;
  // Some questions about a stream invalidate its capture, and the driver does not say which.
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  cuda::driver().cuStreamIsCapturing(native, &status);
  if (status != CU_STREAM_CAPTURE_STATUS_NONE) return std::nullopt;
  CUcontext context = nullptr;
  if (!FALTUNG_CU_UNLESS(CUDA_ERROR_INVALID_CONTEXT, cuStreamGetCtx, native, &context)) return std::nullopt;
  return Place{index_of(context), context};
}

Entry enter(int /*index*/, void* context) {
  CUcontext previous = nullptr;
  FALTUNG_CU(cuCtxGetCurrent, &previous);
  if (previous != context) FALTUNG_CU(cuCtxSetCurrent, static_cast<CUcontext>(context));
  return {reinterpret_cast<std::intptr_t>(previous), previous != context};
}

void leave(std::intptr_t previous) noexcept {
  const cuda::Driver& driver = cuda::driver();
  auto* const wanted = reinterpret_cast<CUcontext>(previous);  // NOLINT(*-int-to-ptr)
  CUcontext current = nullptr;
  if (driver.cuCtxGetCurrent(&current) == CUDA_SUCCESS && current != wanted) driver.cuCtxSetCurrent(wanted);
}

MemoryInfo memory_info() {
  MemoryInfo info;
  FALTUNG_CU(cuMemGetInfo, &info.free_bytes, &info.total_bytes);
  return info;
}

PriorityRange priority_range() {
  PriorityRange range;
  FALTUNG_CU(cuCtxGetStreamPriorityRange, &range.least_urgent, &range.most_urgent);
  return range;
}

void synchronize_device() {
  fault_point("cuCtxSynchronize");
  cuda::check("cuCtxSynchronize", cuda::driver().cuCtxSynchronize());
}

// cuCtxSynchronize would invalidate every capture in the context. Freeing memory waits for the same work, since the
// driver cannot know which kernels use it. A smaller allocation would share its pages with others.
void drain_device() {
  const OutsideCapture outside;
  cuda::check("cuMemFree", cuda::driver().cuMemFree(cuda::address(allocate(std::size_t{2} << 20))));
}

bool can_access(int index, int peer) {
  int can = 0;
  FALTUNG_CU(cuDeviceCanAccessPeer, &can, device_at(index), device_at(peer));
  return can != 0;
}

void enable_access(int /*peer*/, void* peer_context) {
  FALTUNG_CU_UNLESS(CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, cuCtxEnablePeerAccess, static_cast<CUcontext>(peer_context),
                    0);
}

}  // namespace faltung::detail::vendor
