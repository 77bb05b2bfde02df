// The kernel that does the arithmetic of an expression without the run-time compiler.
#include "kernels/gpu/device/general_kernel.hpp"
#include "kernels/model/script.hpp"

namespace faltung::detail::gpu {

FALTUNG_KERNEL(general_threads, 1) faltung_interpret(FALTUNG_IN_PLACE formula::Script script) {
  const formula::Script& own = in_place(script);
  for_each_index(own.size, own);
}

}  // namespace faltung::detail::gpu
