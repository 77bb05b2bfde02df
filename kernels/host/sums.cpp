#include "kernels/host/sums.hpp"

#include <faltung/detail/model/chains.hpp>

#include "kernels/host/cycles.hpp"
#include "kernels/host/strips/history.hpp"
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

/// The scratch memory of one of a Tiling's tasks.
Index bytes_per_task(const Tiling& tiling) {
  Arena arena;
  const Operands none;
  const Worker worker(tiling, none, tiling.problem.weight_type, arena);
  return round_up(arena.used(), Scratch::alignment);
}

void run_tiles(const Tiling& tiling, Index bytes, const Operands& operands, ElementType weight_type,
               const Threads& threads, Byte* memory) {
  const Scratch scratch(bytes * tiling.tasks, memory);
  const Index items = tiling.item_count();
  const auto first_of = [&](Index n) { return items / tiling.tasks * n + items % tiling.tasks * n / tiling.tasks; };
  threads.for_each(tiling.tasks, [&](int task) {
    Arena arena(scratch.data() + task * bytes);
    Worker(tiling, operands, weight_type, arena).run(first_of(task), first_of(task + 1));
  });
}

/// Those of a Problem at the best rates of the tiles.
double least_cycles(const Problem& problem, Index taps, const InstructionSet& set) {
  const auto outputs = static_cast<double>(problem.output_count());
  return 2 * cycles::block +
         outputs * size_of(problem.sum_type) / set.vector_bytes * (10 + cycles::tiled_tap * static_cast<double>(taps));
}

bool can_be_gathered(const Problem& problem) {
  return problem.form != Form::separable && !problem.renormalize && !cuts_chains(problem) &&
         !holds_long_integers(problem.sum_type);
}

}  // namespace

Sums::Sums(const Problem& summed, const Problem& problem, const void* weights, const InstructionSet& set, int threads,
           Kernels kernels, Compilation compilation)
    : summed_(summed), tiling_(summed_, set, threads, summed.weight_type != problem.weight_type) {
  const bool is_sparse = problem.form == Form::sparse;
  const auto nonzero = is_sparse && weights != nullptr ? nonzero_weights(problem, weights) : std::vector<Index>();
  const Index taps = is_sparse && weights != nullptr ? std::ssize(nonzero) : problem.weight_count();
  cycles_ = kernels == Kernels::gathering && can_be_gathered(summed) ? unbounded_cycles : cycles_of(tiling_, taps);
  if (compilation != Compilation::never && set.has_strips && summed.weight_type == problem.weight_type &&
      Strips::may_suit(summed, is_sparse ? std::ssize(nonzero) : taps) && !environment_forbids_compiling()) {
    const bool fetches =
        kernels == Kernels::between_functors || 2.0 * summed.output_count() * tiling_.sum_bytes > core_cache();
    const Strips::Order order{summed, set.vector_bytes, nonzero, tiling_.tasks, tiling_.outgrows_caches, fetches};
    strips_ = strips_for(order, compilation, cycles_);
  }
  if (strips_ && summed.border.has_wall()) return;  // gathering knows no walls
  if (strips_) cycles_ = strips_->cycles(taps);
  // The search for a block takes time too.
  const bool may_gain =
      (kernels == Kernels::fastest || kernels == Kernels::gathering) && cycles_ > 1.5 * least_cycles(summed, taps, set);
  if (may_gain && can_be_gathered(summed) && (!is_sparse || weights != nullptr)) {
    if (const auto shape = best_block(summed, nonzero, set, threads); shape && shape->cycles < cycles_) {
      cycles_ = shape->cycles;
      strips_ = nullptr;
      gathering_.emplace(summed_, nonzero, *shape, set, threads);
      return;
    }
  }
  if (!strips_ && cycles_ < unbounded_cycles) bytes_ = bytes_per_task(tiling_);
}

void Sums::run(const Problem& problem, const Operands& operands, const Threads& threads, Byte* memory) const {
  if (strips_) return strips_->run(operands, threads, memory);
  if (gathering_) return gathering_->run(operands, problem.weight_type, threads);
  if (cycles_ == unbounded_cycles) return run_general(problem, operands, threads);
  run_tiles(tiling_, bytes_, operands, problem.weight_type, threads, memory);
}

std::string Sums::name() const {
  if (cycles_ == unbounded_cycles && !strips_) return "general";
  const char* const forms[] = {"dense", "sparse", "separable", "star", "copy"};
  return std::string(tiling_.set.name) + "_" + forms[static_cast<int>(summed_.form)] +
         (strips_             ? "_strips"
          : gathering_        ? "_gathered"
          : tiling_.pointwise ? "_pointwise"
          : tiling_.lanewise  ? "_lanewise"
                              : "");
}

std::string Sums::describe_tile() const {
  using std::to_string;
  if (strips_) return strips_->describe();
  if (cycles_ == unbounded_cycles) return "one output, since the filter is too large for a tile";
  std::string text;
  const auto add = [&](Index extent) { text += (text.empty() ? "" : " x ") + to_string(extent); };
  if (gathering_) {
    for (int n = summed_.rank - 1; n >= 0; --n) add(gathering_->shape.extents[gathering_->order[n]]);
    return text + " outputs in rows of " + to_string(gathering_->row_pitch) +
           (gathering_->shape.by_lines ? ", a line of taps at a time; " : "; ") + to_string(gathering_->bytes / 1024) +
           " KiB a thread";
  }
  for (int a = 0; a < tiling_.rank; ++a) add(tiling_.axes[a].tile);
  if (tiling_.channel.output_extent > 1) add(tiling_.channel.output_extent);
  text += " outputs";
  if (tiling_.stream.filtered) text += ", streamed through a ring of " + to_string(tiling_.ring) + " slices";
  const RegisterBlock& block = *tiling_.last_pass().block;
  return text + "; " + to_string(block.rows) + " x " + to_string(block.columns) + " vectors in registers; " +
         to_string(bytes_ / 1024) + " KiB a thread";
}

void run(const Problem& problem, const Operands& operands, const Threads& threads, const InstructionSet& set,
         Kernels kernels) {
  Sums(as_summed(problem, operands, threads), problem, operands.weights, set, threads.count, kernels)
      .run(problem, operands, threads);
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
  Sums(uncut(problem), problem, operands.weights, instruction_set(), threads.count).run(problem, operands, threads);
}

}  // namespace faltung::detail::host
