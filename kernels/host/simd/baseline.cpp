// The kernels for what every CPU of the target has: SSE2 on x86-64, NEON on AArch64.
#include "kernels/host/simd/kernels.hpp"

namespace faltung::detail::host {
namespace {

struct Baseline {
  static constexpr int vector_bytes = 16;
#if defined(__aarch64__)
  static constexpr const char* name = "neon";
  static constexpr bool with_fma = true;
  static constexpr int registers = 32;
  static constexpr int rows = 4;
  static constexpr int columns = 5;
#else
  static constexpr const char* name = "baseline";
#if defined(__FMA__) || defined(__FP_FAST_FMA) || defined(__powerpc64__) || defined(__riscv_fdiv)
  static constexpr bool with_fma = true;
#else
  static constexpr bool with_fma = false;
#endif
  static constexpr int registers = 15;  // and one for a product
  static constexpr int rows = 3;
  static constexpr int columns = 3;
#endif
};

}  // namespace

const InstructionSet& baseline_set() { return instruction_set_of<Baseline>; }

}  // namespace faltung::detail::host
