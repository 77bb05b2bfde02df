// The Chores on any execution space.
#include <faltung/detail/kokkos/space.hpp>
#include <faltung/detail/portable/launch.hpp>

#include "core/kokkos/spaces.hpp"
#include "kernels/model/border.hpp"
#include "kernels/model/gradient.hpp"
#include "kernels/model/upsampling.hpp"

namespace faltung::detail {
namespace portable {

template <class Worker>
struct ChoreFunctor {
  static constexpr const char* label = "faltung::portable::chore";

  Problem problem;
  Operands operands;

  FALTUNG_INLINE void operator()(Index n) const { Worker{problem, operands}(n); }
};

template <class Arithmetic>
struct UpsamplingFunctor {
  static constexpr const char* label = "faltung::portable::upsample";

  Problem problem;
  Operands operands;
  UpsamplingShape shape;

  FALTUNG_INLINE void operator()(Index n) const { Upsampling<Arithmetic>{problem, operands, shape}(n); }
};

}  // namespace portable

template <class Instance>
void KokkosSpace<Instance>::do_chore(const Problem& problem, const Operands& operands) const {
  const auto run = [&]<class Worker>(Tag<Worker>) {
    portable::for_each_index(instance_, Worker{problem, operands}.threads(),
                             portable::ChoreFunctor<Worker>{problem, operands});
  };
  with_arithmetic(problem, [&](auto tag) {
    using Sum = typename decltype(tag)::Type::Sum;
    if constexpr (!is_exact<Sum>) {
      if (is_gradient(problem.chore)) return run(Tag<Gradient<Sum>>{});
      if (problem.upsamples()) {
        using Functor = portable::UpsamplingFunctor<Plain<Sum, typename decltype(tag)::Type::Weight>>;
        const UpsamplingShape shape = upsampling_shape(problem);
        return portable::for_each_index(instance_, shape.threads, Functor{problem, operands, shape});
      }
    }
    run(Tag<Bordering<Sum>>{});
  });
}

#define FALTUNG_INSTANTIATE(Instance) \
  template void KokkosSpace<Instance>::do_chore(const Problem&, const Operands&) const;
FALTUNG_FOR_EACH_SPACE(FALTUNG_INSTANTIATE)

}  // namespace faltung::detail
