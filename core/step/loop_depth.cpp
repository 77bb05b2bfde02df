// Several steps as one expression, and what an engine would make of that.
#include <algorithm>

#include "core/step/loop.hpp"

namespace faltung::detail::step {
namespace {

struct Unbuilt final : formula::Kernel {
  void run(const formula::Values& /*values*/, const Site& /*site*/) const override {}
  std::string describe() const override { return {}; }
};

/// Takes every Formula, so that none is cut, and shows it to `visit`.
class Spectator final : public ComputeEngine {
 public:
  explicit Spectator(std::function<void(const formula::Formula&)> visit) : visit_(std::move(visit)) {}

  Offer prepare(const Problem& /*problem*/, const Conditions& /*conditions*/) const override { return {}; }
  formula::Offer fuse(const formula::Formula& formula, const Conditions& /*conditions*/) const override {
    visit_(formula);
    return {std::make_shared<Unbuilt>()};
  }

  /// Returns whether no filter runs by itself.
  bool watch(const Recorded& step, const Arguments& arguments) const {
    Recorded wanted = step;
    for (std::size_t n = 0; n < wanted.results.size(); ++n) {
      if (arguments.outputs[n].is_omitted) wanted.results[n] = -1;
    }
    const Stages stages = cut_into_stages(wanted, arguments, std::vector<bool>(step.results.size()), *this, {});
    return std::ranges::none_of(stages.list,
                                [](const Stage& stage) { return std::holds_alternative<Lone>(stage.work); });
  }

 private:
  std::function<void(const formula::Formula&)> visit_;
};

}  // namespace

Recorded repeated(const Recorded& step, std::span<const Argument> inputs, Index times) {
  const auto recording = std::make_shared<Recording>(step.recording->reopened(nullptr));
  std::vector<int> state(inputs.size());
  for (std::size_t n = 0; n < inputs.size(); ++n)
    state[n] =
        inputs[n].number ? static_cast<int>(n) : recording->with_strides(static_cast<int>(n), inputs[n].array.strides);
  std::vector<int> results = step.results;
  for (Index turn = 0; turn < times; ++turn) {
    const std::vector<int> places = recording->again(state, std::ssize(step.recording->nodes));
    for (std::size_t n = 0; n < results.size(); ++n) {
      results[n] = places[step.results[n]];
      const Node& result = recording->nodes[results[n]];
      if (turn + 1 < times && result.op != Op::reduce) state[n] = recording->convert(results[n], inputs[n].array.type);
    }
  }
  recording->close();
  return {recording, results};
}

bool feeds_back_a_reduction(const Recorded& step) {
  const std::vector<Node>& nodes = step.recording->nodes;
  const auto is_fed = [&](int n) {
    return n >= 0 && n < std::ssize(step.results) && nodes[step.results[n]].op == Op::reduce;
  };
  return std::ranges::any_of(step.results, is_fed) ||
         std::ranges::any_of(nodes, [&](const Node& node) { return std::ranges::any_of(node.operands, is_fed); });
}

double picoseconds_of(const Recorded& step, const Arguments& arguments, const ComputeEngine& engine,
                      const Conditions& conditions) {
  // A filter that is all of a step would run by itself, and have no estimate.
  const auto recording = std::make_shared<Recording>(step.recording->reopened(nullptr));
  Recorded fused{recording, step.results};
  for (int& result : fused.results)
    result = result >= 0 && recording->nodes[result].op == Op::filter ? recording->variable(result) : result;
  double time = 0;
  const Spectator rater([&](const formula::Formula& formula) { time += engine.picoseconds(formula, conditions); });
  return rater.watch(fused, arguments) ? time : unbounded_cost;
}

bool fuses_whole(const Recorded& step, const Arguments& arguments, const ComputeEngine& engine,
                 const Conditions& conditions) {
  bool takes_all = true;
  const Spectator trial(
      [&](const formula::Formula& formula) { takes_all = takes_all && engine.fuse(formula, conditions).kernel; });
  return trial.watch(step, arguments) && takes_all;
}

}  // namespace faltung::detail::step
