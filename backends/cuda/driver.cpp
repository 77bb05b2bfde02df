#include "backends/cuda/driver.hpp"

#include "backends/modules/shared_library.hpp"

#include "backends/host/fork.hpp"

namespace faltung::detail::cuda {
namespace {

Driver load() {
  Driver loaded;
  SharedLibrary library({"libcuda.so.1"});
#define FALTUNG_LOAD(function) library.require(loaded.function, FALTUNG_SYMBOL_NAME(function));
  FALTUNG_CUDA_FUNCTIONS(FALTUNG_LOAD)
#undef FALTUNG_LOAD
  library.require(loaded.capture_info, "cuStreamGetCaptureInfo_v2");
  library.require(loaded.elapsed_time, "cuEventElapsedTime");
  library.optional(loaded.load_function, "cuFuncLoad");
  library.optional(loaded.parameter_info, "cuFuncGetParamInfo");
  loaded.problem = library.problem();
  return loaded;
}

ErrorCode code_of(CUresult result) {
  switch (result) {
    case CUDA_ERROR_OUT_OF_MEMORY: return ErrorCode::out_of_memory;
    case CUDA_ERROR_INVALID_VALUE:
    case CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED: return ErrorCode::invalid_argument;
    case CUDA_ERROR_NOT_SUPPORTED:
    case CUDA_ERROR_PEER_ACCESS_UNSUPPORTED: return ErrorCode::unsupported;
    case CUDA_ERROR_NO_DEVICE:
    case CUDA_ERROR_INVALID_DEVICE: return ErrorCode::no_device;
    case CUDA_ERROR_INVALID_IMAGE:
    case CUDA_ERROR_INVALID_PTX:
    case CUDA_ERROR_INVALID_SOURCE:
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
    case CUDA_ERROR_JIT_COMPILER_NOT_FOUND:
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION: return ErrorCode::compilation;
    default: return ErrorCode::device;
  }
}

}  // namespace

const Driver& driver() noexcept {
  return first_result([] { return load(); });
}

void fail(const char* call, CUresult result, const std::string& log) {
  const char* name = nullptr;
  const char* description = nullptr;
  driver().cuGetErrorName(result, &name);
  driver().cuGetErrorString(result, &description);
  throw Error(code_of(result), std::string(call) + " failed: " + (name ? name : "error " + std::to_string(result)) +
                                   " (" + (description ? description : "no description") + ")" +
                                   (log.empty() ? "" : "\n" + log));
}

}  // namespace faltung::detail::cuda
