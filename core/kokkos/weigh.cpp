// The steps around the plain filters of Missing::renormalize, on any execution space.
#include <faltung/detail/kokkos/space.hpp>
#include <faltung/detail/portable/launch.hpp>

#include "core/kokkos/spaces.hpp"
#include "kernels/model/weighing.hpp"

namespace faltung::detail {
namespace portable {

template <class Arithmetic>
struct WeighKernel {
  static constexpr const char* label = "faltung::portable::weigh";

  Problem problem;
  Operands operands;

  FALTUNG_INLINE void operator()(Index n) const {
    const Weigher<Arithmetic> weigher{problem, operands};
    with_step(problem.weighing, [&](auto step) {
      constexpr Weighing own = decltype(step)::value;
      weigher.template write<own>(n, weigher.template read<own>(n), weigher.total_of(n));
    });
  }
};

}  // namespace portable

template <class Instance>
void KokkosSpace<Instance>::weigh(const Problem& problem, const Operands& operands) const {
  with_arithmetic(problem, [&](auto tag) {
    using Arithmetic = typename decltype(tag)::Type;
    if constexpr (Arithmetic::renormalizes)
      portable::for_each_index(instance_, problem.output_count(), portable::WeighKernel<Arithmetic>{problem, operands});
  });
}

#define FALTUNG_INSTANTIATE(Instance) template void KokkosSpace<Instance>::weigh(const Problem&, const Operands&) const;
FALTUNG_FOR_EACH_SPACE(FALTUNG_INSTANTIATE)

}  // namespace faltung::detail
