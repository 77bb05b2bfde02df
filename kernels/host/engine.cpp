#include <faltung/kernels/host/engine.hpp>

#include <cmath>

#include <faltung/kernels/host/general.hpp>
#include <faltung/kernels/host/worker.hpp>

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

/// The narrowest type in which every partial sum of an integer Problem is exact. Vectors multiply floats many times
/// faster than 64-bit integers.
ElementType exact_sum_type(const Problem& problem, const Int64* weights) {
  if (problem.form == Form::copy || !problem.alpha.is(1) || !problem.beta.is(0)) return ElementType::int64;
  const auto sum_of = [&](Index first, Index count) {
    double sum = 1;
    for (Index n = first; n < first + count; ++n) sum += std::abs(static_cast<double>(weights[n]));
    return sum;
  };
  Index last_filter = 0;
  for (int a = 0; a < problem.rank; ++a)
    last_filter += (problem.axes[a].output_extent - 1) * problem.axes[a].bank_stride;
  double gain = 1;
  for (Index filter = 0; filter <= last_filter; filter += problem.weight_count()) {
    double product = problem.form == Form::separable ? 1 : sum_of(filter, problem.weight_count());
    for (int a = 0; a < problem.rank && problem.form == Form::separable; ++a) {
      if (problem.axes[a].filtered) product *= sum_of(filter + problem.axes[a].first_weight, problem.axes[a].taps);
    }
    gain = greater(gain, product);
  }
  const double sample =
      greater(std::ldexp(1, 8 * size_of(problem.input_type)), std::abs(static_cast<double>(problem.fill.integer)));
  if (gain * sample < 0x1p24) return ElementType::float32;
  return gain * sample < 0x1p52 ? ElementType::float64 : ElementType::int64;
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
  Problem summed = problem;
  if (holds_integers(problem.sum_type)) {
    summed.sum_type = summed.weight_type = exact_sum_type(problem, static_cast<const Int64*>(operands.weights));
    summed.fill.real = static_cast<double>(problem.fill.integer);
  }
  if (!run_tiled(summed, operands, problem.weight_type, threads, set)) run_general(problem, operands, threads);
}

std::string kernel_name(const Problem& problem) { return name_of(Tiling(problem, instruction_set(), 1)); }

std::string describe(const Problem& problem) {
  const Tiling tiling(problem, instruction_set(), 1);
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
  const Tiling tiling(problem, instruction_set(), 1);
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
