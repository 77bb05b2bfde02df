// The kernels for AVX2 with FMA, which has 16 registers.
#include "kernels/host/simd/kernels.hpp"

namespace faltung::detail::host {
namespace {

struct Avx2 {
  static constexpr const char* name = "avx2";
  static constexpr int vector_bytes = 32;
  static constexpr bool with_fma = true;
  static constexpr int registers = 16;
  static constexpr int rows = 3;
  static constexpr int columns = 4;
};

}  // namespace

const InstructionSet& avx2_set() { return instruction_set_of<Avx2>; }

}  // namespace faltung::detail::host
