#include "kernels/gpu/compile/compilation.hpp"

#include <array>
#include <string>
#include <string_view>

#include <faltung/runtime/compiler.hpp>

namespace faltung::detail::gpu {

const char* why_not_now(const StreamRef& stream) {
  if (environment_forbids_compiling()) return "FALTUNG_SPECIALIZE is never";
  return stream.capturing() ? "the stream is being captured" : "";
}

bool blames_the_compiler(ErrorCode code) {
  return code == ErrorCode::compilation || (code == ErrorCode::unsupported && !compiler_available());
}

const char* name_in_source(ElementType type) {
  constexpr std::array names{
      "signed char", "short",    "int",   "Int64",  "unsigned char",  "unsigned short",  "unsigned", "UInt64",
      "Half",        "BFloat16", "float", "double", "Complex<float>", "Complex<double>", "Int128"};
  return names.at(static_cast<std::size_t>(type));
}

}  // namespace faltung::detail::gpu
