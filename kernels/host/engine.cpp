#include "kernels/host/engine.hpp"

#include <faltung/detail/model/chains.hpp>

#include "kernels/host/general.hpp"
#include "kernels/host/integers.hpp"
#include "kernels/host/tiles/worker.hpp"

namespace faltung::detail::host {
namespace {

Index bytes_per_task(const Tiling& tiling) {
  Arena arena;
  const Operands none;
  const Worker worker(tiling, none, tiling.problem.weight_type, arena);
  return round_up(arena.used(), Scratch::alignment);
}

bool run_tiled(const Problem& problem, const Operands& operands, ElementType weight_type, const Threads& threads,
               const InstructionSet& set) {
  const Tiling tiling(problem, set, threads.count);
  if (!tiling.fits) return false;
  const Index bytes = bytes_per_task(tiling);
  const Scratch scratch(bytes * tiling.tasks);
  const Index items = tiling.item_count();
  const auto first_of = [&](Index n) { return items / tiling.tasks * n + items % tiling.tasks * n / tiling.tasks; };
  threads.for_each(tiling.tasks, [&](int task) {
    Arena arena(scratch.data() + task * bytes);
    Worker(tiling, operands, weight_type, arena).run(first_of(task), first_of(task + 1));
  });
  return true;
}

/// The tiles of a Problem whose values are not known yet. Long integers are likely to fit in 64 bits.
Problem as_expected(Problem problem) {
  if (holds_long_integers(problem.sum_type)) problem.sum_type = problem.weight_type = ElementType::int64;
  return problem;
}

std::string name_of(const Tiling& tiling) {
  if (!tiling.fits) return "general";
  const char* const forms[] = {"dense", "sparse", "separable", "star", "copy"};
  return std::string(tiling.set.name) + "_" + forms[static_cast<int>(tiling.problem.form)] +
         (tiling.lanewise ? "_lanewise" : "");
}

}  // namespace

void run(const Problem& problem, const Operands& operands, const Threads& threads) {
  run(problem, operands, threads, instruction_set());
}

void run(const Problem& problem, const Operands& operands, const Threads& threads, const InstructionSet& set) {
  const Problem summed = holds_integers(problem.sum_type) ? in_narrowest_type(problem, operands, threads) : problem;
  if (holds_long_integers(summed.sum_type) || !run_tiled(summed, operands, problem.weight_type, threads, set)) {
    run_general(problem, operands, threads);
  }
}

Problem uncut(Problem problem) {
  if (!cuts_chains(problem) || problem.renormalize || holds_doubles(problem.sum_type)) return problem;
  problem.sum_type = common_type(problem.sum_type, ElementType::float64);
  problem.weight_type = weight_type(problem.sum_type, problem.weight_type);
  problem.is_uncut = true;
  return problem;
}

void run_uncut(const Problem& problem, const Operands& operands, const Threads& threads) {
  const bool is_box = problem.form == Form::dense && !problem.renormalize && problem.output_type == problem.sum_type;
  if (is_box && (holds_doubles(problem.sum_type) || !totals_in_double(problem.weight_count()))) {
    const Cut cut = Cut::of(problem);
    Operands own = operands;
    for (Index n = 0; n < cut.count(problem); ++n) {
      const Problem part = cut.part(problem, n);
      run(part, own, threads);
      own.weights = static_cast<const Byte*>(own.weights) + part.weight_count() * size_of(part.weight_type);
    }
    return;
  }
  if (!run_tiled(uncut(problem), operands, problem.weight_type, threads, instruction_set()))
    run_general(problem, operands, threads);
}

std::string kernel_name(const Problem& problem) { return name_of(Tiling(as_expected(problem), instruction_set(), 1)); }

std::string describe(const Problem& problem) {
  const Problem expected = as_expected(problem);
  const Tiling tiling(expected, instruction_set(), 1);
  std::string text = "kernel: " + name_of(tiling) + "\ntile: ";
  if (!tiling.fits) return text + "one output, since the filter is too large for a tile\n";
  for (int a = 0; a < tiling.rank; ++a) text += (a == 0 ? "" : " x ") + std::to_string(tiling.axes[a].tile);
  if (tiling.channel.output_extent > 1) text += " x " + std::to_string(tiling.channel.output_extent);
  text += " outputs";
  if (tiling.stream.filtered) text += ", streamed through a ring of " + std::to_string(tiling.ring) + " slices";
  const Block& block = *tiling.last_pass().block;
  return text + "; " + std::to_string(block.rows) + " x " + std::to_string(block.columns) + " vectors in registers; " +
         std::to_string(bytes_per_task(tiling) / 1024) + " KiB a thread\n";
}

bool prefers_passes(const Problem& problem) {
  if (problem.form != Form::separable || problem.filtered_rank() < 2) return false;
  const Problem expected = as_expected(problem);
  const Tiling tiling(expected, instruction_set(), 1);
  if (!tiling.fits) return true;
  // The first factor is applied to the halo of all the others, again in each tile.
  double repeats = 1;
  for (int a = 0; a < tiling.rank - 1; ++a) {
    const SliceAxis& axis = tiling.axes[a];
    const double staged = 1.0 * axis.tiles * axis.phases * (axis.tile + axis.overhang);
    repeats *= greater(1.0, staged / static_cast<double>(axis.span(axis.output_extent)));
  }
  return repeats > 6;
}

}  // namespace faltung::detail::host
