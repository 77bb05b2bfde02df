#include <faltung/core/kokkos_spaces.hpp>
#include <faltung/core/portable/engine.hpp>
#include <faltung/core/portable/launch.hpp>
#include <faltung/kernels/common/general.hpp>

namespace faltung::detail::portable {
namespace {

template <class Arithmetic, bool fused>
struct GeneralKernel {
  using Sum = typename Arithmetic::Sum;

  Problem problem;
  Operands operands;

  FALTUNG_INLINE void operator()(Index n) const {
    const Position position = output_position(problem, n);
    const ArrayReader<Sum> reader{operands.input};
    const auto* weights = static_cast<const typename Arithmetic::Weight*>(operands.weights);
    const Sum sum =
        GeneralSum<Arithmetic, ArrayReader<Sum>>(problem, reader, weights, problem.fill.as<Sum>(), position)();
    Scaling<Sum, fused>::of(problem.alpha, problem.beta)
        .store_as(operands.output, problem.output_type, output_offset(problem, position), sum);
  }
};

}  // namespace

template <class ExecutionSpace>
void run_standard(const ExecutionSpace& space, const Problem& problem, const Operands& operands) {
  constexpr bool fused = host_has_fma || !is_host<ExecutionSpace>;
  with_arithmetic<fused>(problem, [&]<class Arithmetic>(Tag<Arithmetic>) {
    for_each_index("faltung::portable::general", space, problem.output_count(),
                   GeneralKernel<Arithmetic, fused>{problem, operands});
  });
}

template <class ExecutionSpace>
std::string describe_standard(const ExecutionSpace& /*space*/, const Problem& /*problem*/) {
  return "kernel: portable::general\ntile: none\n";
}

bool prefers_passes(const Problem& problem) { return problem.filtered_rank() > 1; }

#define FALTUNG_INSTANTIATE(Space)                                           \
  template void run_standard(const Space&, const Problem&, const Operands&); \
  template std::string describe_standard(const Space&, const Problem&);
FALTUNG_FOR_EACH_SPACE(FALTUNG_INSTANTIATE)

}  // namespace faltung::detail::portable
