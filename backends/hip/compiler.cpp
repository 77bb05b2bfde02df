#include <hip/hip_version.h>

#include <mutex>

#include "backends/modules/rtc.hpp"

namespace faltung::detail::vendor {
namespace {

const RuntimeCompiler* load() {
  // Early releases of ROCm 5 keep hipRTC inside the runtime's library.
  const std::string own = "libhiprtc.so." FALTUNG_SYMBOL_NAME(HIP_VERSION_MAJOR);
  const std::string runtime = "libamdhip64.so." FALTUNG_SYMBOL_NAME(HIP_VERSION_MAJOR);
  return new RuntimeCompiler("hipRTC", {own, FALTUNG_TOOLKIT_LIBRARY_DIR "/" + own, runtime}, "hiprtc", "Code");
}

const RuntimeCompiler& hiprtc() {
  static const RuntimeCompiler* const compiler = load();  // outlives all users
  return *compiler;
}

/// hipRTC crashes on an architecture that it does not know, so its back end is asked first.
bool would_crash_on(std::string_view architecture) {
  static const SharedLibrary* const comgr =
      new SharedLibrary({hiprtc().folder() + "libamd_comgr.so.3", hiprtc().folder() + "libamd_comgr.so.2"});
  int (*get_metadata)(const char*, std::uint64_t*) = nullptr;
  int (*destroy_metadata)(std::uint64_t) = nullptr;
  comgr->optional(get_metadata, "amd_comgr_get_isa_metadata");
  comgr->optional(destroy_metadata, "amd_comgr_destroy_metadata");
  if (!get_metadata || !destroy_metadata) return false;
  std::uint64_t metadata = 0;
  if (get_metadata(("amdgcn-amd-amdhsa--" + std::string(architecture)).c_str(), &metadata) != 0) return true;
  destroy_metadata(metadata);
  return false;
}

}  // namespace

const CompilerInfo& compiler_info() { return hiprtc().info(); }

Compiled compile(const Source& source, std::string_view architecture) {
  // The hipRTC of ROCm 5.2 corrupts the heap if two threads are in it.
  static std::mutex turn;
  const std::lock_guard lock(turn);
  if (would_crash_on(architecture))
    throw Error(ErrorCode::compilation, "this hipRTC does not know the architecture " + std::string(architecture));
  // Clang has no option that puts unmarked functions on the device.
  const std::string text = "#pragma clang force_cuda_host_device begin\n#line 1\n" + source.text +
                           "\n#pragma clang force_cuda_host_device end\n";
  return hiprtc().compile(source, text,
                          {"--offload-arch=" + std::string(architecture), "-std=c++20", "-ffp-contract=off"});
}

}  // namespace faltung::detail::vendor
