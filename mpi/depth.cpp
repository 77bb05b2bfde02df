#include "mpi/depth.hpp"

#include "core/step/estimate.hpp"
#include "core/step/loop.hpp"
#include "mpi/pieces.hpp"

namespace faltung::detail::distributed {
namespace {

using step::Argument;

constexpr Index depths[] = {2, 3, 4, 6, 8, 12};

/// Of a plan that is made for any number.
constexpr Index usual_steps = 480;

/// The estimates are rough, and single steps need less memory.
constexpr double least_gain = 1.15;

/// In picoseconds: an output of a light filter, and an exchange with the launches around it, whatever its bytes.
struct Costs {
  double output;
  double exchange;
};
constexpr Costs on_host{1000, 20e6};
constexpr Costs on_gpu{4, 60e6};

/// The outputs of the filters in a pass, and the engine's time for each, if it can tell.
struct Work {
  double outputs = 0;
  double each = unbounded_cost;
};

/// A pass of several steps needs an interior, so that its halos are thinner than the block.
Work work_of(const Executor& executor, const Distribution& blocks, std::span<const Argument> inputs, Index depth,
             Index runs, const Options& options) {
  std::vector<Argument> outputs;
  for (const int result : blocks.whole.results)
    outputs.push_back(blocks.whole.recording->nodes[result].op == Op::reduce ? nullptr : inputs[outputs.size()]);
  const Pieces pieces(blocks, step::repeated(blocks.whole, blocks.whole_inputs, depth), outputs);
  double of_rims = 0;
  for (const Excerpt& rim : pieces.rims) of_rims += rim.work();
  if (!pieces.interior) return {depth > 1 && of_rims > 0 ? unbounded_cost : of_rims};

  const Excerpt& interior = *pieces.interior;
  std::vector<Argument> loaded;
  std::vector<Indices> strides;
  for (const Argument& input : inputs) loaded.push_back(input.number ? input : nullptr);
  for (const auto& [input, box] : interior.loads()) {
    loaded.emplace_back(inputs[input]).array.extents = extents_of(box);
    strides.push_back(inputs[input].array.strides);
  }
  for (std::size_t n = 0; n < outputs.size(); ++n) {
    if (const std::optional<Box>& box = interior.computed()[n]) {
      outputs[n].array.extents = extents_of(*box);
    } else {
      outputs[n] = nullptr;
    }
  }
  const double time = step::estimate(executor, interior.record(executor, strides), {loaded, outputs}, options, runs);
  return {of_rims + interior.work(), time / interior.work()};
}

/// How much longer an output takes than in a single step. Steps that are not fused have arrays between them.
double slowdown(const Work& deep, const Work& single) {
  return deep.each == unbounded_cost ? 2 : single.each == unbounded_cost ? 1 : deep.each / single.each;
}

}  // namespace

Index best_depth(const Executor& executor, const ProcessGrid& grid, const Distribution& blocks,
                 std::span<const Argument> inputs, std::optional<Index> steps, const Options& options) {
  const bool is_limited = options.workspace_limit != Options().workspace_limit;
  if (grid.greatest(is_limited ? 1 : 0) > 0) return 1;
  const Costs& costs = executor.on_host() ? on_host : on_gpu;
  const Index runs = steps.value_or(usual_steps);
  Work single;
  const auto time_of_a_step = [&](Index depth) {
    Work work;
    grid.together([&] { work = work_of(executor, blocks, inputs, depth, runs, options); });
    if (depth == 1) single = work;
    const double sums = work.outputs * costs.output * (depth == 1 ? 1 : slowdown(work, single));
    return grid.greatest(sums + (grid.size() > 1 ? costs.exchange : 0)) / static_cast<double>(depth);
  };
  Index best = 1;
  double least = time_of_a_step(1) / least_gain;
  for (const Index depth : depths) {
    const double time = 2 * depth <= runs ? time_of_a_step(depth) : unbounded_cost;
    if (time > 1.5 * least) break;
    if (time < least) best = depth;
    least = lesser(least, time);
  }
  return best;
}

}  // namespace faltung::detail::distributed
