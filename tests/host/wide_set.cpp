// The kernels with AVX-512's vectors and blocks, built for the baseline, so that any machine tests that width.
#include "kernels/host/simd/kernels.hpp"

#include "trial.hpp"

namespace faltung::detail::host {
namespace {

struct Wide {
  static constexpr const char* name = "wide";
  static constexpr int vector_bytes = 64;
  static constexpr bool with_fma = false;
  static constexpr int registers = 32;
  static constexpr int rows = 6;
  static constexpr int columns = 4;
};

}  // namespace

const InstructionSet& wide_set() { return instruction_set_of<Wide>; }

}  // namespace faltung::detail::host
