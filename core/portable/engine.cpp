#include <faltung/core/portable/engine.hpp>

#include <faltung/core/kokkos_spaces.hpp>
#include <faltung/core/portable/kernels.hpp>

namespace faltung::detail::portable {
namespace {

/// Returns `function(Tag<Kernels>, work)` for the kernels that serve `problem` on Exec.
template <class Exec, class Function>
auto with_work(const Problem& problem, const Operands& operands, const Function& function) {
  constexpr bool fused = host_has_fma || !is_host<Exec>;
  return with_arithmetic<fused>(problem, [&]<class Arithmetic>(Tag<Arithmetic>) {
    using Sum = typename Arithmetic::Sum;
    using Standard = Work<Arithmetic, AnyInput<Sum>, AnyOutput<Sum, fused>>;
    const Standard work{{operands.input, problem.input_type},
                        {operands.output, problem.output_type, Scaling<Sum, fused>::of(problem.alpha, problem.beta)},
                        static_cast<const typename Arithmetic::Weight*>(operands.weights),
                        problem.fill.as<Sum>()};
    return function(Tag<Kernels<Exec, Standard, void, usual_effort<Arithmetic>>>{}, work);
  });
}

}  // namespace

template <class ExecutionSpace>
void run_standard(const ExecutionSpace& space, const Problem& problem, const Operands& operands) {
  with_work<ExecutionSpace>(problem, operands,
                            [&]<class Chosen>(Tag<Chosen>, const auto& work) { Chosen::run(space, problem, work); });
}

template <class ExecutionSpace>
std::string describe_standard(const ExecutionSpace& space, const Problem& problem) {
  return with_work<ExecutionSpace>(problem, Operands{}, [&]<class Chosen>(Tag<Chosen>, const auto& /*work*/) {
    return Chosen::describe(space, problem);
  });
}

bool prefers_passes(const Problem& problem) { return problem.filtered_rank() > 1; }

#define FALTUNG_INSTANTIATE(Space)                                           \
  template void run_standard(const Space&, const Problem&, const Operands&); \
  template std::string describe_standard(const Space&, const Problem&);
FALTUNG_FOR_EACH_SPACE(FALTUNG_INSTANTIATE)

}  // namespace faltung::detail::portable
