#include <bit>

#include "backends/cuda/driver.hpp"
#include "backends/vendor.hpp"

namespace faltung::detail::vendor {
namespace {

CUmemLocation location_of(int index) {
  CUmemLocation location{};
  location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  location.id = index;
  return location;
}

CUmemAllocationProp physical_memory_on(int index) {
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location = location_of(index);
  return properties;
}

}  // namespace

void* allocate(std::size_t bytes) {
  const OutsideCapture outside;
  CUdeviceptr address = 0;
  FALTUNG_CU(cuMemAlloc, &address, bytes);
  return cuda::pointer(address);
}

void* allocate_managed(std::size_t bytes) {
  const OutsideCapture outside;
  CUdeviceptr address = 0;
  FALTUNG_CU(cuMemAllocManaged, &address, bytes, CU_MEM_ATTACH_GLOBAL);
  return cuda::pointer(address);
}

void deallocate(void* pointer) noexcept {
  const OutsideCapture outside;
  cuda::driver().cuMemFree(cuda::address(pointer));
}

void* allocate_pinned(std::size_t bytes) {
  const OutsideCapture outside;
  void* pointer = nullptr;
  FALTUNG_CU(cuMemHostAlloc, &pointer, bytes, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
  return pointer;
}

void deallocate_pinned(void* pointer) noexcept {
  const OutsideCapture outside;
  cuda::driver().cuMemFreeHost(pointer);
}

void register_host(void* pointer, std::size_t bytes) {
  const OutsideCapture outside;
  FALTUNG_CU(cuMemHostRegister, pointer, bytes, CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP);
}

void unregister_host(void* pointer) noexcept {
  const OutsideCapture outside;
  cuda::driver().cuMemHostUnregister(pointer);
}

void copy(void* stream, void* to, const void* from, std::size_t bytes) {
  const OutsideCapture outside;
  FALTUNG_CU(cuMemcpyAsync, cuda::address(to), cuda::address(from), bytes, static_cast<CUstream>(stream));
}

void fill(void* stream, void* to, std::uint32_t pattern, std::size_t width, std::size_t count) {
  auto* const queue = static_cast<CUstream>(stream);
  if (width == 1) {
    FALTUNG_CU(cuMemsetD8Async, cuda::address(to), static_cast<unsigned char>(pattern), count, queue);
  } else {
    FALTUNG_CU(cuMemsetD32Async, cuda::address(to), pattern, count, queue);
  }
}

Location locate(const void* pointer) {
  const cuda::Driver& driver = cuda::driver();
  if (!driver.problem.empty()) return {};

  unsigned type = 0, managed = 0;
  CUdeviceptr base = 0;
  Location found;
  CUpointer_attribute questions[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,      CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                     CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,   CU_POINTER_ATTRIBUTE_CONTEXT,
                                     CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  void* answers[] = {&type, &managed, &found.index, &found.context, &base, &found.bytes};
  fault_point("cuPointerGetAttributes");
  const CUresult result =
      driver.cuPointerGetAttributes(std::size(questions), questions, answers, cuda::address(pointer));
  // A driver that nobody has started, or that could not start, has handed out no memory.
  if (result != CUDA_SUCCESS || type == 0) return {};

  found.space = managed ? MemorySpace::managed : type == CU_MEMORYTYPE_HOST ? MemorySpace::pinned : MemorySpace::device;
  if (found.index < 0) found.index = 0;  // managed memory that no GPU owns
  found.base = cuda::pointer(base);
  return found;
}

IpcBytes export_memory(void* base) {
  CUipcMemHandle handle{};
  FALTUNG_CU(cuIpcGetMemHandle, &handle, cuda::address(base));
  return std::bit_cast<IpcBytes>(handle);
}

void* open_memory(const IpcBytes& handle) {
  CUdeviceptr address = 0;
  FALTUNG_CU(cuIpcOpenMemHandle, &address, std::bit_cast<CUipcMemHandle>(handle), CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
  return cuda::pointer(address);
}

void close_memory(void* base) noexcept {
  const OutsideCapture outside;
  cuda::driver().cuIpcCloseMemHandle(cuda::address(base));
}

std::size_t page_bytes(int index) {
  const CUmemAllocationProp properties = physical_memory_on(index);
  std::size_t bytes = 0;
  FALTUNG_CU(cuMemGetAllocationGranularity, &bytes, &properties, CU_MEM_ALLOC_GRANULARITY_RECOMMENDED);
  return bytes;
}

void* reserve(std::size_t bytes) {
  CUdeviceptr address = 0;
  FALTUNG_CU(cuMemAddressReserve, &address, bytes, 0, 0, 0);
  return cuda::pointer(address);
}

void unreserve(void* address, std::size_t bytes) noexcept {
  cuda::driver().cuMemAddressFree(cuda::address(address), bytes);
}

void map(int index, void* address, std::size_t bytes) {
  const CUmemAllocationProp properties = physical_memory_on(index);
  CUmemGenericAllocationHandle memory = 0;
  FALTUNG_CU(cuMemCreate, &memory, bytes, &properties, 0);
  // The mapping keeps the memory, so the handle goes either way.
  const CUresult result = cuda::driver().cuMemMap(cuda::address(address), bytes, 0, memory, 0);
  cuda::driver().cuMemRelease(memory);
  cuda::check("cuMemMap", result);
}

void grant(int index, void* address, std::size_t bytes) {
  const CUmemAccessDesc access{location_of(index), CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  FALTUNG_CU(cuMemSetAccess, cuda::address(address), bytes, &access, 1);
}

void unmap(void* address, std::size_t bytes) noexcept { cuda::driver().cuMemUnmap(cuda::address(address), bytes); }

}  // namespace faltung::detail::vendor
