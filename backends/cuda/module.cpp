#include "backends/cuda/driver.hpp"
#include "backends/vendor.hpp"

namespace faltung::detail::vendor {
namespace {

CUmodule as_module(void* module) { return static_cast<CUmodule>(module); }
CUfunction as_kernel(void* kernel) { return static_cast<CUfunction>(kernel); }

}  // namespace

void* load_module(const void* image) {
  const OutsideCapture outside;
  char log[8192] = {};
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void* values[] = {log, cuda::pointer(sizeof(log) - 1)};
  CUmodule module = nullptr;
  fault_point("cuModuleLoadDataEx");
  const CUresult result = cuda::driver().cuModuleLoadDataEx(&module, image, std::size(options), options, values);
  if (result != CUDA_SUCCESS) cuda::fail("cuModuleLoadDataEx", result, log);
  return module;
}

void unload_module(void* module) noexcept {
  const OutsideCapture outside;
  cuda::driver().cuModuleUnload(as_module(module));
}

void* find_kernel(void* module, const char* name) {
  const OutsideCapture outside;
  CUfunction kernel = nullptr;
  if (!FALTUNG_CU_UNLESS(CUDA_ERROR_NOT_FOUND, cuModuleGetFunction, &kernel, as_module(module), name)) return nullptr;
  if (const auto load = cuda::driver().load_function) cuda::check("cuFuncLoad", load(kernel));
  return kernel;
}

std::span<std::byte> find_global(void* module, const char* name) {
  CUdeviceptr address = 0;
  std::size_t bytes = 0;
  if (!FALTUNG_CU_UNLESS(CUDA_ERROR_NOT_FOUND, cuModuleGetGlobal, &address, &bytes, as_module(module), name)) return {};
  return {static_cast<std::byte*>(cuda::pointer(address)), bytes};
}

KernelAttributes kernel_attributes(void* kernel) {
  const auto get = [&](CUfunction_attribute which) {
    int value = 0;
    FALTUNG_CU(cuFuncGetAttribute, &value, which, as_kernel(kernel));
    return value;
  };
  const auto size = [&](CUfunction_attribute which) { return static_cast<std::size_t>(get(which)); };
  return {.registers = get(CU_FUNC_ATTRIBUTE_NUM_REGS),
          .max_threads_per_block = get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
          .local_bytes = size(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES),
          .static_shared_bytes = size(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
          .constant_bytes = size(CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES)};
}

std::optional<std::vector<std::size_t>> parameter_sizes(void* kernel) {
  const auto query = cuda::driver().parameter_info;
  if (!query) return std::nullopt;
  // The count shows only in the first index that is refused.
  for (std::vector<std::size_t> sizes;;) {
    std::size_t offset = 0, size = 0;
    const CUresult result = query(as_kernel(kernel), sizes.size(), &offset, &size);
    if (result == CUDA_ERROR_INVALID_VALUE) return sizes;
    if (result != CUDA_SUCCESS) return std::nullopt;
    sizes.push_back(size);
  }
}

void set_max_shared_bytes(void* kernel, std::size_t bytes) {
  FALTUNG_CU(cuFuncSetAttribute, as_kernel(kernel), CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
             static_cast<int>(bytes));
}

void set_cache_preference(void* kernel, CachePreference preference) {
  constexpr CUfunc_cache configurations[] = {CU_FUNC_CACHE_PREFER_NONE, CU_FUNC_CACHE_PREFER_SHARED,
                                             CU_FUNC_CACHE_PREFER_L1, CU_FUNC_CACHE_PREFER_EQUAL};
  FALTUNG_CU(cuFuncSetCacheConfig, as_kernel(kernel), configurations[static_cast<int>(preference)]);
}

void set_shared_carveout(void* kernel, int percent) {
  FALTUNG_CU(cuFuncSetAttribute, as_kernel(kernel), CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, percent);
}

int blocks_per_multiprocessor(void* kernel, int threads, std::size_t shared_bytes) {
  int blocks = 0;
  FALTUNG_CU(cuOccupancyMaxActiveBlocksPerMultiprocessor, &blocks, as_kernel(kernel), threads, shared_bytes);
  return blocks;
}

int best_block_size(void* kernel, std::size_t shared_bytes) {
  int blocks = 0, threads = 0;
  FALTUNG_CU(cuOccupancyMaxPotentialBlockSize, &blocks, &threads, as_kernel(kernel), nullptr, shared_bytes, 0);
  return threads;
}

void launch(void* stream, void* kernel, const LaunchConfig& config, void** arguments) {
  const auto& [grid, block, shared_bytes] = config;
  FALTUNG_CU(cuLaunchKernel, as_kernel(kernel), grid.x, grid.y, grid.z, block.x, block.y, block.z,
             static_cast<unsigned>(shared_bytes), static_cast<CUstream>(stream), arguments, nullptr);
}

}  // namespace faltung::detail::vendor
