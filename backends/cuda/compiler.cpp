#include "backends/modules/rtc.hpp"

namespace faltung::detail::vendor {
namespace {

const RuntimeCompiler* load() {
  const std::string name = "libnvrtc.so." FALTUNG_TOOLKIT_MAJOR;
  auto* const compiler = new RuntimeCompiler(
      "NVRTC", {name, FALTUNG_TOOLKIT_LIBRARY_DIR "/" + name, "/usr/local/cuda/lib64/" + name}, "nvrtc", "CUBIN");
  // NVRTC loads its companion by name alone, which fails outside the linker's search path unless it is loaded already.
  const SharedLibrary builtins({compiler->folder() + "libnvrtc-builtins.so." +
                                std::to_string(compiler->version() / 100) + '.' +
                                std::to_string(compiler->version() % 100)});
  return compiler;
}

const RuntimeCompiler& nvrtc() {
  static const RuntimeCompiler* const compiler = load();  // outlives all users
  return *compiler;
}

}  // namespace

const CompilerInfo& compiler_info() { return nvrtc().info(); }

Compiled compile(const Source& source, std::string_view architecture) {
  std::vector<std::string> defaults = {"--gpu-architecture=" + std::string(architecture), "--std=c++20", "--fmad=false",
                                       "--device-as-default-execution-space"};
  // Newer versions start the driver for the sake of its cache, which would only double ours.
  if (nvrtc().version() >= 1209) defaults.emplace_back("--no-cache");
  return nvrtc().compile(source, source.text, defaults);
}

}  // namespace faltung::detail::vendor
