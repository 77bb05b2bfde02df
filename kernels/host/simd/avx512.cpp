// The kernels for AVX-512 (F, BW, DQ and VL), which has 32 registers.
#include "kernels/host/simd/kernels.hpp"

namespace faltung::detail::host {
namespace {

struct Avx512 {
  static constexpr const char* name = "avx512";
  static constexpr int vector_bytes = 64;
  static constexpr bool with_fma = true;
  static constexpr int registers = 32;
  static constexpr int rows = 6;
  static constexpr int columns = 4;
};

}  // namespace

const InstructionSet& avx512_set() { return instruction_set_of<Avx512>; }

}  // namespace faltung::detail::host
