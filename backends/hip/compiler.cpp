#include <hip/hip_version.h>

#include <faltung/backends/detail/rtc.h>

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

}  // namespace

const CompilerInfo& compiler_info() { return hiprtc().info(); }

Compiled compile(const Source& source, std::string_view architecture) {
  // Clang has no option that puts unmarked functions on the device.
  const std::string text = "#pragma clang force_cuda_host_device begin\n#line 1\n" + source.text +
                           "\n#pragma clang force_cuda_host_device end\n";
  return hiprtc().compile(source, text,
                          {"--offload-arch=" + std::string(architecture), "-std=c++20", "-ffp-contract=off"});
}

}  // namespace faltung::detail::vendor
