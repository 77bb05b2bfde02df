// The arithmetic of expressions on any execution space.
#include <faltung/detail/kokkos/space.hpp>
#include <faltung/detail/portable/launch.hpp>

#include "core/kokkos/spaces.hpp"
#include "kernels/model/script.hpp"

namespace faltung::detail {
namespace portable {

struct InterpretKernel {
  static constexpr const char* label = "faltung::portable::interpret";

  formula::Script script;

  FALTUNG_INLINE void operator()(Index n) const { script(n); }
};

}  // namespace portable

template <class Instance>
void KokkosSpace<Instance>::interpret(const formula::Script& script) const {
  portable::for_each_index(instance_, script.size, portable::InterpretKernel{script});
}

#define FALTUNG_INSTANTIATE(Instance) template void KokkosSpace<Instance>::interpret(const formula::Script&) const;
FALTUNG_FOR_EACH_SPACE(FALTUNG_INSTANTIATE)

}  // namespace faltung::detail
