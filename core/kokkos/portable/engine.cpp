#include "core/kokkos/portable/engine.hpp"

#include <faltung/detail/portable/kernels.hpp>

#include "core/kokkos/spaces.hpp"

namespace faltung::detail::portable {
namespace {

/// Returns `function(Tag<Kernels>, work)` for the kernels that serve `problem` on Exec.
template <class Exec, class Function>
auto with_work(const Problem& problem, const Operands& operands, const Function& function) {
  constexpr bool fused = host_has_fma || !is_host<Exec>;
  return with_arithmetic<fused>(problem, [&]<class Arithmetic>(Tag<Arithmetic>) {
    auto work = standard_work<Arithmetic, fused>(problem, operands);
    return function(Tag<Kernels<Exec, decltype(work), Known<>, usual_effort<Arithmetic>>>{}, work);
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
  return with_work<ExecutionSpace>(problem, Operands{}, [&]<class Chosen>(Tag<Chosen>, const auto& work) {
    return Chosen::describe(space, problem, work);
  });
}

bool prefers_passes(const Problem& problem, bool on_host) {
  Capacity capacity{.term_bytes = size_of(problem.sum_type), .weight_bytes = size_of(problem.weight_type)};
  if (on_host) {
    capacity.scratch_bytes = host_scratch_bytes;
    return tile_for_host(problem, capacity).kernel == Kernel::general;
  }
  // Without a stream, each tap along z would repeat the passes along x and y.
  capacity.scratch_bytes = least_team_scratch;
  capacity.team_size = 256;
  const bool streams = problem.input_type == problem.sum_type && problem.output_type == problem.sum_type &&
                       !holds_integers(problem.sum_type) && !holds_complex(problem.sum_type);
  constexpr StreamShape deepest{Form::separable, deep_stream, deep_stream, deep_stream, 128};
  if (streams && tile_for_stream(problem, capacity, deepest).kernel != Kernel::general) return false;
  capacity.team_size = tile_team_size;
  const Tiling tiling = tile_for_teams(problem, capacity);
  return tiling.kernel == Kernel::general || (tiling.kernel == Kernel::team_tiles && tiling.z.taps > 2);
}

#define FALTUNG_INSTANTIATE(Space)                                           \
  template void run_standard(const Space&, const Problem&, const Operands&); \
  template std::string describe_standard(const Space&, const Problem&);
FALTUNG_FOR_EACH_SPACE(FALTUNG_INSTANTIATE)

}  // namespace faltung::detail::portable
