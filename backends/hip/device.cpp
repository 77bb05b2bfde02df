#include "backends/hip/api.hpp"
#include "backends/vendor.hpp"

namespace faltung::detail {
namespace {

ErrorCode code_of(hipError_t result) {
  switch (result) {
    case hipErrorOutOfMemory: return ErrorCode::out_of_memory;
    case hipErrorInvalidValue:
    case hipErrorHostMemoryAlreadyRegistered: return ErrorCode::invalid_argument;
    case hipErrorNotSupported:
    case hipErrorPeerAccessUnsupported: return ErrorCode::unsupported;
    case hipErrorNoDevice:
    case hipErrorInvalidDevice: return ErrorCode::no_device;
    case hipErrorInvalidImage:
    case hipErrorInvalidSource:
    case hipErrorInvalidKernelFile:
    case hipErrorNoBinaryForGpu:
    case hipErrorSharedObjectInitFailed: return ErrorCode::compilation;
    default: return ErrorCode::device;
  }
}

/// The number of the allocation at `pointer`, which no other gets. A value beyond all numbers if there is none.
std::uint64_t allocation_number(void* pointer) noexcept {
  std::uint64_t number = 0;  // AMD's runtime writes its lower half.
#if FALTUNG_HIP_ON_NVIDIA
  const bool found =
      cuPointerGetAttribute(&number, CU_POINTER_ATTRIBUTE_BUFFER_ID, hip::address(pointer)) == CUDA_SUCCESS;
#else
  const hipError_t result = hipPointerGetAttribute(&number, HIP_POINTER_ATTRIBUTE_BUFFER_ID, pointer);
  hip::forget(result);
  const bool found = result == hipSuccess;
#endif
  return found ? number : ~std::uint64_t{0};
}

#if FALTUNG_HIP_ON_NVIDIA

void add_platform_properties(int index, const hipDeviceProp_t& /*all*/, DeviceProperties& p) {
  const auto get = [&](cudaDeviceAttr which) {
    int value = 0;
    FALTUNG_HIP(cudaDeviceGetAttribute, &value, which, index);
    return value;
  };
  p.architecture = "sm_" + std::to_string(p.compute_major * 10 + p.compute_minor);
  p.registers_per_multiprocessor = get(cudaDevAttrMaxRegistersPerMultiprocessor);
  p.shared_bytes_per_block = static_cast<std::size_t>(get(cudaDevAttrMaxSharedMemoryPerBlockOptin));
  p.shared_bytes_per_multiprocessor = static_cast<std::size_t>(get(cudaDevAttrMaxSharedMemoryPerMultiprocessor));
  p.managed_memory = get(cudaDevAttrManagedMemory) != 0;
  p.reads_pageable_memory = get(cudaDevAttrPageableMemoryAccessUsesHostPageTables) != 0;
}

#else

void add_platform_properties([[maybe_unused]] int index, const hipDeviceProp_t& all, DeviceProperties& p) {
  p.architecture = all.gcnArchName;
  p.registers_per_multiprocessor = all.regsPerBlock;
  p.shared_bytes_per_block = all.sharedMemPerBlock;  // All of the LDS can be had without asking.
  p.shared_bytes_per_multiprocessor = all.maxSharedMemoryPerMultiProcessor;
  p.managed_memory = all.managedMemory != 0;
  p.reads_pageable_memory = all.pageableMemoryAccess != 0;
#if FALTUNG_ROCM_6
  p.registers_per_multiprocessor = std::max(all.regsPerBlock, all.regsPerMultiprocessor);
  p.virtual_memory = vendor::attribute(index, hipDeviceAttributeVirtualMemoryManagementSupported) != 0;
#endif
}

#endif

}  // namespace

void hip::fail(const char* call, hipError_t result, const std::string& log) {
  throw Error(code_of(result), std::string(call) + " failed: " + hipGetErrorName(result) + " (" +
                                   hipGetErrorString(result) + ")" + (log.empty() ? "" : "\n" + log));
}

namespace vendor {

std::string_view name() noexcept { return FALTUNG_HIP_ON_NVIDIA ? "HIP on NVIDIA" : "HIP"; }

int initialize() {
  int count = 0;
  FALTUNG_HIP(hipGetDeviceCount, &count);
  return count;
}

int attribute(int index, int attribute) {
  int value = 0;
  FALTUNG_HIP(hipDeviceGetAttribute, &value, static_cast<hipDeviceAttribute_t>(attribute), index);
  return value;
}

DeviceProperties properties(int index) {
  hipDeviceProp_t all{};
  FALTUNG_HIP(hipGetDeviceProperties, &all, index);
  DeviceProperties p;
  char pci_id[64] = {};
  FALTUNG_HIP(hipDeviceGetPCIBusId, pci_id, sizeof(pci_id) - 1, index);
  FALTUNG_HIP(hipDriverGetVersion, &p.driver_version);
  p.name = all.name;
  p.pci_id = pci_id;
  p.compute_major = all.major;
  p.compute_minor = all.minor;
  p.ecc = all.ECCEnabled != 0;
  p.memory_bytes = all.totalGlobalMem;
  p.l2_bytes = static_cast<std::size_t>(all.l2CacheSize);
  p.multiprocessors = all.multiProcessorCount;
  p.warp_width = all.warpSize;
  p.max_threads_per_block = all.maxThreadsPerBlock;
  p.max_threads_per_multiprocessor = all.maxThreadsPerMultiProcessor;
  p.registers_per_block = all.regsPerBlock;
  p.default_shared_bytes_per_block = all.sharedMemPerBlock;
  p.max_block = std::to_array(all.maxThreadsDim);
  p.max_grid = std::to_array(all.maxGridSize);
  add_platform_properties(index, all, p);
  return p;
}

// HIP does not number the lives of a device. But a reset frees all allocations, and those have numbers: so one that is
// never freed otherwise stands for the context.
Context open_context(int index, void* /*adopted*/) {
  struct Entered {
    ~Entered() { leave(previous); }
    std::intptr_t previous;
  } const entered{enter(index, nullptr).previous};

  void* const witness = allocate(1);
  return {witness, allocation_number(witness)};
}

bool context_lives(const Context& context) noexcept { return allocation_number(context.handle) == context.number; }

ContextInfo inspect_context(void* /*context*/) {
  throw Error(ErrorCode::unsupported, "HIP has one context for each GPU, so there is none to adopt: use Device::gpu");
}

std::optional<Place> current_place() {
  Place place;
  FALTUNG_HIP(hipGetDevice, &place.index);
  return place;
}

std::optional<Place> place_of([[maybe_unused]] void* stream) {
#if FALTUNG_HIP_ON_NVIDIA
  return std::nullopt;
#else
  const bool is_default =
      reinterpret_cast<std::uintptr_t>(stream) <= reinterpret_cast<std::uintptr_t>(hipStreamPerThread);
  const int index = is_default ? -1 : hipGetStreamDeviceId(static_cast<hipStream_t>(stream));
  return index < 0 ? std::nullopt : std::optional(Place{index});
#endif
}

Entry enter(int index, void* /*context*/) {
  int previous = 0;
  FALTUNG_HIP(hipGetDevice, &previous);
  // On NVIDIA's platform this also gives a new thread the context that the module calls need.
  if (previous != index || FALTUNG_HIP_ON_NVIDIA) FALTUNG_HIP(hipSetDevice, index);
  return {previous, previous != index};
}

void leave(std::intptr_t previous) noexcept {
  int current = 0;
  if (hipGetDevice(&current) == hipSuccess && current != previous)
    hip::forget(hipSetDevice(static_cast<int>(previous)));
}

MemoryInfo memory_info() {
  MemoryInfo info;
  FALTUNG_HIP(hipMemGetInfo, &info.free_bytes, &info.total_bytes);
  return info;
}

PriorityRange priority_range() {
  PriorityRange range;
  FALTUNG_HIP(hipDeviceGetStreamPriorityRange, &range.least_urgent, &range.most_urgent);
  return range;
}

void synchronize_device() { FALTUNG_HIP(hipDeviceSynchronize); }

// hipDeviceSynchronize would invalidate every capture. hipFree waits for the same work.
void drain_device() {
  const OutsideCapture outside;
  hip::check("hipFree", hipFree(allocate(std::size_t{2} << 20)));
}

bool can_access(int index, int peer) {
  int can = 0;
  FALTUNG_HIP(hipDeviceCanAccessPeer, &can, index, peer);
  return can != 0;
}

void enable_access(int peer, void* /*peer_context*/) {
  FALTUNG_HIP_UNLESS(hipErrorPeerAccessAlreadyEnabled, hipDeviceEnablePeerAccess, peer, 0);
}

}  // namespace vendor
}  // namespace faltung::detail
