// The planner's steps for a call that goes through FFT.
#include <algorithm>
#include <numeric>
#include <span>

#include <faltung/detail/model/chains.hpp>

#include "core/call/messages.hpp"
#include "core/call/overlap.hpp"
#include "core/plan/planner.hpp"

namespace faltung::detail {
namespace {

/// A launch whose gate is closed takes 2 microseconds. That is about a tenth of the time that FFT needs for this many
/// outputs, and any call can afford a few.
constexpr Index outputs_a_gated_launch = 600'000;
constexpr Index few_gated_launches = 20;

/// Among the points of a good tile.
constexpr double share_of_outputs = 0.75;

/// The bytes from one filter of a bank to the next.
Index filter_pitch(const Node& node) {
  for (const Axis& axis : std::span(node.problem.axes, node.problem.rank)) {
    if (axis.bank_stride != 0) return axis.bank_stride * node.weights.element_bytes;
  }
  return 1;
}

/// Whether FFT is faster for one factor by itself.
bool has_long_factor(const Request& request, const Problem& problem) {
  return std::ranges::any_of(std::span(problem.axes, problem.rank), [&](const Axis& axis) {
    Problem line = problem;
    line.form = Form::dense;
    line.rank = 1;
    line.axes[0] = axis;
    return axis.filtered && transforms_are_faster(request, line);
  });
}

}  // namespace

const char* obstacle_to_fft(const Request& request, const Problem& problem) {
  if (problem.form != Form::dense && problem.form != Form::separable) {
    return "serves dense and separable filters, not stars or sparse ones";
  }
  if (problem.sum_type == ElementType::other) return "needs one of the standard element types";
  if (holds_integers(problem.sum_type) || problem.is_exact)
    return "needs floating sums, but input and weights are integers";
  return request.engines.why_no_transforms;
}

bool transforms_are_faster(const Request& request, const Problem& problem) {
  if (problem.renormalize) {
    // Its plain filters need a gate of their own, and may have to be done over, which passes could not be.
    Problem plain = problem;
    plain.renormalize = false;
    return problem.form == Form::dense && !problem.is_gated && transforms_are_faster(request, plain);
  }
  if (problem.form == Form::separable && problem.filtered_rank() > 1 && !problem.has_functors)
    return has_long_factor(request, problem);
  const Device device = request.executor.stream->device();
  const Cost transforms = request.engines.transforms->cost(problem, device);
  const Cost direct = request.engines.on_arrays->cost(problem, device);
  const Index outputs = std::reduce(request.outputs.begin(), request.outputs.end(), Index{1}, std::multiplies());
  // FFT also pays for the halo of the whole array, which the cost on a large one has room for only in part.
  double padding = share_of_outputs;
  for (const Axis& axis : std::span(problem.axes, problem.rank)) {
    if (!axis.filtered) continue;
    const Index halo = axis.reach() / axis.step;
    padding *= 1 + static_cast<double>(halo) / static_cast<double>(request.outputs[axis.user_axis]);
  }
  const Cost padded{transforms.each * greater(padding, 1.0), transforms.latency};
  return padded.each < direct.each && padded.of(outputs) < direct.of(outputs);
}

std::optional<Offer> Planner::plan_transforms() {
  copy_narrow_samples();
  const Node whole = graph_.nodes.back();
  // Each pass is a filter of its own, for which direct sums may be faster.
  const bool has_passes =
      request_.options.method == Method::automatic && separate_factors(*request_.engines.transforms);
  const bool has_filters = whole.problem.renormalize && whole.problem.form == Form::dense;
  const bool needs_copies = whole.problem.has_functors || (!has_filters && may_overlap(whole, request_.arrays));
  const auto no_room = [&](const char* what) {
    return Offer::declined(
        join({"workspace_limit: fft needs workspace for ", what, ", and no tiling fits in the limit of ", limit_}),
        ErrorCode::out_of_memory);
  };
  if (!has_passes && needs_copies && !detach_sums()) return no_room("functors or for arrays that overlap");
  // The engine itself sums every footprint with an absent sample directly.
  if (has_filters && !filter_presence(true)) {
    if (request_.options.method == Method::automatic)
      return Offer::declined("the weights cancel, or their presence finds no room in the workspace");
    if (!needs_copies && may_overlap(whole, request_.arrays) && !detach_sums()) return no_room("arrays that overlap");
  }
  for (const Node& node : graph_.nodes) {
    const bool is_own = has_passes || (has_filters && !node.problem.renormalize);
    if (node.problem.form == Form::copy || node.problem.is_gated ||
        (has_passes && !transforms_are_faster(request_, node.problem))) {
      add_direct(node);
      continue;
    }
    if (is_own || program_.primers.empty()) {
      // The tile suits the first block of outputs, and there is a spectrum for every filter.
      Node first = node;
      for (int a = 0; a < whole.problem.rank && !is_own; ++a) {
        const Axis& axis = whole.problem.axes[a];
        if (axis.bank_stride != 0) first.problem.axes[a].output_extent = axis.output_extent;
      }
      Offer offer = ask(*request_.engines.transforms, first, false);
      if (!offer.kernel) return offer;
      program_.primers.emplace_back(first, std::move(offer.kernel)).own_workspace = free_workspace();
    }
    add_transform(node, program_.primers.back());
  }
  prepare_direct();
  return std::nullopt;
}

/// Appends its launch, and the direct ones that it may give way to.
void Planner::add_transform(const Node& node, const Launch& primer) {
  Launch launch = primer;
  launch.node = node;
  launch.first_filter = (node.weights.offset - primer.node.weights.offset) / filter_pitch(node);
  const Index own_bytes = launch.kernel->workspace_bytes();
  Index end = own_bytes > 0 ? launch.own_workspace + own_bytes : graph_.workspace_bytes;

  const Index gate = round_up(end, workspace_alignment);
  const bool may_give_way =
      request_.options.method == Method::automatic && gate + gate_bytes <= limit_ && launch.kernel->may_give_way();
  const std::vector<Launch> gated = may_give_way ? gated_launches(node, gate) : std::vector<Launch>();
  if (!gated.empty()) {
    explain("gated direct sums", "they are faster than FFT on some samples");
    launch.gate = gate;
    end = gate + gate_bytes;
  }
  program_.launches.push_back(std::move(launch));
  program_.launches.insert(program_.launches.end(), gated.begin(), gated.end());
  program_.workspace_bytes = greater(program_.workspace_bytes, end);
}

/// There are none unless they are few and tiled. Their temporaries follow the gate.
std::vector<Launch> Planner::gated_launches(Node node, Index gate) {
  node.problem.is_gated = true;
  if (std::string reason; takes(*request_.engines.on_arrays, node, reason)) {
    accepted_->gate = gate;
    return {*accepted_};
  }
  if (!cuts_chains(node.problem)) return {};
  const Index offset = gate + gate_bytes;
  Graph direct;
  splice(in_parts(node, {wanted_ - offset, wanted_ - offset, false}).value_or(Graph()), offset, direct);
  if (std::ssize(direct.nodes) > few_gated_launches + node.problem.output_count() / outputs_a_gated_launch) return {};
  std::vector<Launch> launches;
  for (const Node& part : direct.nodes) {
    launches.emplace_back(part, ask(*request_.engines.on_arrays, part, part.problem.form != Form::copy).kernel).gate =
        gate;
    if (!launches.back().kernel) return {};
  }
  program_.workspace_bytes = greater(program_.workspace_bytes, direct.workspace_bytes);
  return launches;
}

}  // namespace faltung::detail
