#include "kernels/host/sums.hpp"

#include <faltung/detail/model/chains.hpp>

#include "kernels/host/tiles/worker.hpp"

namespace faltung::detail::host {
namespace {

Problem uncut(Problem problem) {
  if (!cuts_chains(problem) || problem.renormalize || holds_doubles(problem.sum_type)) return problem;
  problem.sum_type = common_type(problem.sum_type, ElementType::float64);
  problem.weight_type = weight_type(problem.sum_type, problem.weight_type);
  problem.is_uncut = true;
  return problem;
}

}  // namespace

Index bytes_per_task(const Tiling& tiling) {
  Arena arena;
  const Operands none;
  const Worker worker(tiling, none, tiling.problem.weight_type, arena);
  return round_up(arena.used(), Scratch::alignment);
}

void run_tiles(const Tiling& tiling, Index bytes, const Operands& operands, ElementType weight_type,
               const Threads& threads) {
  const Scratch scratch(bytes * tiling.tasks);
  const Index items = tiling.item_count();
  const auto first_of = [&](Index n) { return items / tiling.tasks * n + items % tiling.tasks * n / tiling.tasks; };
  threads.for_each(tiling.tasks, [&](int task) {
    Arena arena(scratch.data() + task * bytes);
    Worker(tiling, operands, weight_type, arena).run(first_of(task), first_of(task + 1));
  });
}

void run_as(const Problem& summed, const Problem& problem, const Operands& operands, const Threads& threads,
            const InstructionSet& set) {
  if (holds_long_integers(summed.sum_type)) return run_general(problem, operands, threads);
  const Tiling tiling(summed, set, threads.count);
  if (!tiling.fits) return run_general(problem, operands, threads);
  run_tiles(tiling, bytes_per_task(tiling), operands, problem.weight_type, threads);
}

void run(const Problem& problem, const Operands& operands, const Threads& threads, const InstructionSet& set) {
  run_as(as_summed(problem, operands, threads), problem, operands, threads, set);
}

void run_uncut(const Problem& problem, const Operands& operands, const Threads& threads) {
  const bool is_box = problem.form == Form::dense && !problem.renormalize && problem.output_type == problem.sum_type;
  if (is_box && (holds_doubles(problem.sum_type) || !totals_in_double(problem.weight_count()))) {
    return Cut::of(problem).for_each_part(problem, [&](const Problem& part, Index first_weight) {
      Operands own = operands;
      own.weights = static_cast<const Byte*>(operands.weights) + first_weight * size_of(part.weight_type);
      run(part, own, threads);
    });
  }
  run_as(uncut(problem), problem, operands, threads, instruction_set());
}

}  // namespace faltung::detail::host
