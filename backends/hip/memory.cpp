#include <cstring>

#include "backends/devices/handle.hpp"
#include "backends/hip/api.hpp"
#include "backends/vendor.hpp"

namespace faltung::detail::vendor {
namespace {

static_assert(sizeof(hipIpcMemHandle_t) == sizeof(IpcBytes));

#if FALTUNG_HIP_ON_NVIDIA

/// The wrapper of this platform refuses managed memory, and would make a context.
Location classify(const void* pointer) {
  unsigned type = 0, managed = 0;
  CUdeviceptr base = 0;
  Location found;
  CUpointer_attribute questions[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                     CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                     CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  void* answers[] = {&type, &managed, &found.index, &base, &found.bytes};
  if (cuPointerGetAttributes(std::size(questions), questions, answers, hip::address(pointer)) != CUDA_SUCCESS || !type)
    return {};
  found.space = managed ? MemorySpace::managed : type == CU_MEMORYTYPE_HOST ? MemorySpace::pinned : MemorySpace::device;
  found.base = hip::pointer(base);
  return found;
}

#else

Location classify(const void* pointer) {
  // For pageable memory ROCm 5 fails, and ROCm 6 answers "unregistered".
  hipPointerAttribute_t attributes{};
  const hipError_t known = hipPointerGetAttributes(&attributes, pointer);
  hip::forget(known);
  if (known != hipSuccess) return {};
#if FALTUNG_ROCM_6
  const hipMemoryType type = attributes.type;
  if (type == hipMemoryTypeUnregistered) return {};
  if (type == hipMemoryTypeManaged) attributes.isManaged = 1;
#else
  const hipMemoryType type = attributes.memoryType;
#endif
  Location found;
  found.space = attributes.isManaged        ? MemorySpace::managed
                : type == hipMemoryTypeHost ? MemorySpace::pinned
                                            : MemorySpace::device;
  found.index = attributes.device;
  hip::forget(hipMemGetAddressRange(&found.base, &found.bytes, hip::address(pointer)));
  return found;
}

#endif

}  // namespace

void* allocate(std::size_t bytes) {
  const OutsideCapture outside;
  void* pointer = nullptr;
  FALTUNG_HIP(hipMalloc, &pointer, bytes);
  return pointer;
}

void* allocate_managed(std::size_t bytes) {
  const OutsideCapture outside;
  void* pointer = nullptr;
  FALTUNG_HIP(hipMallocManaged, &pointer, bytes, hipMemAttachGlobal);
  return pointer;
}

void deallocate(void* pointer) noexcept {
  const OutsideCapture outside;
  hip::forget(hipFree(pointer));
}

void* allocate_pinned(std::size_t bytes) {
  const OutsideCapture outside;
  void* pointer = nullptr;
  FALTUNG_HIP(hipHostMalloc, &pointer, bytes, hipHostMallocPortable | hipHostMallocMapped);
  return pointer;
}

void deallocate_pinned(void* pointer) noexcept {
  const OutsideCapture outside;
  hip::forget(hipHostFree(pointer));
}

void register_host(void* pointer, std::size_t bytes) {
  const OutsideCapture outside;
  FALTUNG_HIP(hipHostRegister, pointer, bytes, hipHostRegisterPortable | hipHostRegisterMapped);
}

void unregister_host(void* pointer) noexcept {
  const OutsideCapture outside;
  hip::forget(hipHostUnregister(pointer));
}

void copy(void* stream, void* to, const void* from, std::size_t bytes) {
  const OutsideCapture outside;
  FALTUNG_HIP(hipMemcpyAsync, to, from, bytes, hipMemcpyDefault, static_cast<hipStream_t>(stream));
}

void fill(void* stream, void* to, std::uint32_t pattern, std::size_t width, std::size_t count) {
  auto* const queue = static_cast<hipStream_t>(stream);
  if (width == 1) {
    FALTUNG_HIP(hipMemsetAsync, to, static_cast<int>(pattern), count, queue);
  } else {
    FALTUNG_HIP(hipMemsetD32Async, hip::address(to), static_cast<int>(pattern), count, queue);
  }
}

Location locate(const void* pointer) {
  fault_point("hipPointerGetAttributes");
  note_vendor_start();  // as any call of HIP does
  Location found = classify(pointer);
  if (found.index < 0) found.index = 0;  // managed memory that no GPU owns
  return found;
}

IpcBytes export_memory(void* base) {
  hipIpcMemHandle_t handle{};
  FALTUNG_HIP(hipIpcGetMemHandle, &handle, base);
  IpcBytes bytes;
  std::memcpy(bytes.data(), &handle, sizeof(handle));
  return bytes;
}

void* open_memory(const IpcBytes& handle) {
  hipIpcMemHandle_t native{};
  std::memcpy(&native, handle.data(), sizeof(native));
  void* base = nullptr;
  FALTUNG_HIP(hipIpcOpenMemHandle, &base, native, hipIpcMemLazyEnablePeerAccess);
  return base;
}

void close_memory(void* base) noexcept {
  const OutsideCapture outside;
  hip::forget(hipIpcCloseMemHandle(base));
}

#if FALTUNG_ROCM_6

namespace {

hipMemAllocationProp physical_memory_on(int index) {
  hipMemAllocationProp properties{};
  properties.type = hipMemAllocationTypePinned;
  properties.location = {hipMemLocationTypeDevice, index};
  return properties;
}

}  // namespace

std::size_t page_bytes(int index) {
  const hipMemAllocationProp properties = physical_memory_on(index);
  std::size_t bytes = 0;
  FALTUNG_HIP(hipMemGetAllocationGranularity, &bytes, &properties, hipMemAllocationGranularityRecommended);
  return bytes;
}

void* reserve(std::size_t bytes) {
  void* address = nullptr;
  FALTUNG_HIP(hipMemAddressReserve, &address, bytes, 0, nullptr, 0);
  return address;
}

void unreserve(void* address, std::size_t bytes) noexcept { hip::forget(hipMemAddressFree(address, bytes)); }

void map(int index, void* address, std::size_t bytes) {
  const hipMemAllocationProp properties = physical_memory_on(index);
  hipMemGenericAllocationHandle_t memory{};
  FALTUNG_HIP(hipMemCreate, &memory, bytes, &properties, 0);
  // The mapping keeps the memory, so the handle goes either way.
  const hipError_t result = hipMemMap(address, bytes, 0, memory, 0);
  hip::forget(hipMemRelease(memory));
  hip::check("hipMemMap", result);
}

void grant(int index, void* address, std::size_t bytes) {
  const hipMemAccessDesc access{{hipMemLocationTypeDevice, index}, hipMemAccessFlagsProtReadWrite};
  FALTUNG_HIP(hipMemSetAccess, address, bytes, &access, 1);
}

void unmap(void* address, std::size_t bytes) noexcept { hip::forget(hipMemUnmap(address, bytes)); }

#else

namespace {

[[noreturn]] void no_virtual_memory() {
  throw Error(ErrorCode::unsupported, "virtual memory under HIP needs ROCm 6 or later on AMD's platform");
}

}  // namespace

std::size_t page_bytes(int) { no_virtual_memory(); }
void* reserve(std::size_t) { no_virtual_memory(); }
void unreserve(void*, std::size_t) noexcept {}
void map(int, void*, std::size_t) { no_virtual_memory(); }
void grant(int, void*, std::size_t) { no_virtual_memory(); }
void unmap(void*, std::size_t) noexcept {}

#endif

}  // namespace faltung::detail::vendor
