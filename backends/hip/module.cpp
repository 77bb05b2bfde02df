#include "backends/hip/api.hpp"
#include "backends/vendor.hpp"

namespace faltung::detail::vendor {
namespace {

hipModule_t as_module(void* module) { return static_cast<hipModule_t>(module); }
hipFunction_t as_kernel(void* kernel) { return static_cast<hipFunction_t>(kernel); }

}  // namespace

void* load_module(const void* image) {
  const OutsideCapture outside;
  hipModule_t module = nullptr;
  char log[8192] = {};
  fault_point("hipModuleLoadData");
#if FALTUNG_HIP_ON_NVIDIA
  hipJitOption options[] = {hipJitOptionErrorLogBuffer, hipJitOptionErrorLogBufferSizeBytes};
  void* values[] = {log, hip::pointer(sizeof(log) - 1)};
  const hipError_t result = hipModuleLoadDataEx(&module, image, std::size(options), options, values);
#else
  const hipError_t result = hipModuleLoadData(&module, image);  // AMD's loader keeps no log.
#endif
  hip::forget(result);
  if (result != hipSuccess) hip::fail("hipModuleLoadData", result, log);
  return module;
}

void unload_module(void* module) noexcept {
  const OutsideCapture outside;
  // Unlike NVIDIA's driver, AMD's runtime does not promise to wait for the module's kernels.
  try {
    if (!FALTUNG_HIP_ON_NVIDIA) drain_device();
  } catch (const Error&) {
    return;  // They may still run, so the module stays.
  }
  hip::forget(hipModuleUnload(as_module(module)));
}

void* find_kernel(void* module, const char* name) {
  const OutsideCapture outside;
  hipFunction_t kernel = nullptr;
  return FALTUNG_HIP_UNLESS(hipErrorNotFound, hipModuleGetFunction, &kernel, as_module(module), name) ? kernel
                                                                                                      : nullptr;
}

std::span<std::byte> find_global(void* module, const char* name) {
  hipDeviceptr_t address = {};
  std::size_t bytes = 0;
  if (!FALTUNG_HIP_UNLESS(hipErrorNotFound, hipModuleGetGlobal, &address, &bytes, as_module(module), name)) return {};
  return {static_cast<std::byte*>(hip::pointer(address)), bytes};
}

KernelAttributes kernel_attributes(void* kernel) {
  const auto get = [&](hipFunction_attribute which) {
    int value = 0;
    FALTUNG_HIP(hipFuncGetAttribute, &value, which, as_kernel(kernel));
    return value;
  };
  const auto size = [&](hipFunction_attribute which) { return static_cast<std::size_t>(get(which)); };
  return {.registers = get(HIP_FUNC_ATTRIBUTE_NUM_REGS),
          .max_threads_per_block = get(HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
          .local_bytes = size(HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES),
          .static_shared_bytes = size(HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
          .constant_bytes = size(HIP_FUNC_ATTRIBUTE_CONST_SIZE_BYTES)};
}

std::optional<std::vector<std::size_t>> parameter_sizes(void* /*kernel*/) { return std::nullopt; }

#if FALTUNG_HIP_ON_NVIDIA

// HIP's setters take the host stub of a kernel, which a module's kernel does not have.

void set_max_shared_bytes(void* kernel, std::size_t bytes) {
  FALTUNG_HIP(cuFuncSetAttribute, as_kernel(kernel), CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
              static_cast<int>(bytes));
}

void set_cache_preference(void* kernel, CachePreference preference) {
  constexpr CUfunc_cache configurations[] = {CU_FUNC_CACHE_PREFER_NONE, CU_FUNC_CACHE_PREFER_SHARED,
                                             CU_FUNC_CACHE_PREFER_L1, CU_FUNC_CACHE_PREFER_EQUAL};
  FALTUNG_HIP(cuFuncSetCacheConfig, as_kernel(kernel), configurations[static_cast<int>(preference)]);
}

void set_shared_carveout(void* kernel, int percent) {
  FALTUNG_HIP(cuFuncSetAttribute, as_kernel(kernel), CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, percent);
}

#else

// AMD's LDS is memory of its own, not a share of the cache, and all of it is allowed from the start.
void set_max_shared_bytes(void* /*kernel*/, std::size_t /*bytes*/) {}
void set_cache_preference(void* /*kernel*/, CachePreference /*preference*/) {}
void set_shared_carveout(void* /*kernel*/, int /*percent*/) {}

#endif

int blocks_per_multiprocessor(void* kernel, int threads, std::size_t shared_bytes) {
  int blocks = 0;
  FALTUNG_HIP(hipModuleOccupancyMaxActiveBlocksPerMultiprocessor, &blocks, as_kernel(kernel), threads, shared_bytes);
  return blocks;
}

int best_block_size(void* kernel, std::size_t shared_bytes) {
  int blocks = 0, threads = 0;
  FALTUNG_HIP(hipModuleOccupancyMaxPotentialBlockSize, &blocks, &threads, as_kernel(kernel), shared_bytes, 0);
  return threads;
}

void launch(void* stream, void* kernel, const LaunchConfig& config, void** arguments) {
  const auto& [grid, block, shared_bytes] = config;
  FALTUNG_HIP(hipModuleLaunchKernel, as_kernel(kernel), grid.x, grid.y, grid.z, block.x, block.y, block.z,
              static_cast<unsigned>(shared_bytes), static_cast<hipStream_t>(stream), arguments, nullptr);
}

}  // namespace faltung::detail::vendor
