// The planner's steps for a call that has a wall, upsamples or is an adjoint. Each node that they make is then planned
// as a plain call is.
#include <algorithm>
#include <span>

#include "core/call/messages.hpp"
#include "core/call/overlap.hpp"
#include "core/plan/planner.hpp"

namespace faltung::detail {
namespace {

/// A kernel that is compiled for fewer multiply-adds saves a few microseconds.
constexpr double least_worth_compiling = 1e6;

/// More would take a plan minutes to compile.
constexpr std::ptrdiff_t most_compiled = 32;

bool is_sums(const Node& node) { return node.problem.form != Form::copy; }

bool upsamples(const Node& node) { return node.problem.upsamples(); }

double work_of(const Node& node) {
  return static_cast<double>(node.problem.output_count()) * static_cast<double>(node.problem.weight_count());
}

/// Copies all of the input, in its own type unless a functor gives it.
Graph with_whole_input(const Node& whole) {
  Node all = whole;
  for (Axis& axis : std::span(all.problem.axes, all.problem.rank)) {
    axis = {.input_extent = axis.input_extent,
            .input_stride = axis.input_stride,
            .output_extent = axis.input_extent,
            .first_index = axis.filtered ? 0 : axis.first_index,
            .user_axis = axis.user_axis};
  }
  Graph graph = whole.problem.has_functors ? with_copies(all, {.input = true, .output = false}) : with_raw_copy(all);
  read_staged(graph.nodes.back() = whole, graph.nodes.front());
  return graph;
}

}  // namespace

void Planner::plan_compound() {
  const Graph call = graph_;
  graph_.walls.clear();
  graph_.adjoint.clear();
  const auto no_room = [&] {
    fail(ErrorCode::out_of_memory, "workspace_limit: walls, upsample or adjoint need more workspace than the limit of ",
         limit_);
  };
  detach_compound(call);
  rewrite([&](const Node& node, Index limit) -> std::optional<Graph> {
    if (!is_sums(node)) return std::nullopt;
    const bool has_only_walls = !call.is_adjoint() && !node.problem.upsamples();
    if (has_only_walls && stays_direct(node) && accept(node, ask_for_compound(node, call.walls))) return std::nullopt;
    const auto takes = [&](const Node& walled) {
      const Conditions conditions{.site = site_, .host_weights = values_of(walled), .compilation = compilation_};
      return stays_direct(walled) &&
             accept(walled, request_.engines.on_arrays->prepare_walled(walled.problem, conditions));
    };
    auto graph = call.is_adjoint() ? with_folds(node, call) : with_rims(node, call.walls, room_for(node, limit), takes);
    if (!graph) no_room();
    return graph;
  });
  const bool has_rims = std::ranges::count_if(graph_.nodes, is_sums) > 1;
  const bool has_phases = std::ranges::any_of(graph_.nodes, upsamples);
  Phases phases(call.is_adjoint(), [&](const Node& node) { return ask_for_compound(node, {}).kernel != nullptr; });
  if (has_phases || call.is_adjoint()) {
    rewrite(
        [&](const Node& node, Index /*limit*/) { return is_sums(node) ? std::optional(phases(node)) : std::nullopt; });
    program_.packings = std::move(phases.packings);
    program_.weights = program_.weights.derived(request_.executor, program_.packings);
  }
  if (graph_.workspace_bytes > limit_) no_room();

  program_.workspace_bytes = graph_.workspace_bytes;
  plan_parts(phases.siblings);
  program_.serves_any_overlap = graph_.reads_before_it_writes();
  if (has_rims)
    explain("an interior and its rims", call.is_adjoint() ? "the boundaries fold back" : "no kernel knows the sides");
  if (has_phases && std::ranges::none_of(graph_.nodes, upsamples)) explain("phases", "the other taps meet zeros");
}

/// Has all nodes but two copies see only arrays that do not overlap, and outputs that can hold a part of a sum.
void Planner::detach_compound(const Graph& call) {
  const Node& whole = call.nodes.front();
  const Problem& problem = whole.problem;
  const Arrays& arrays = request_.arrays;
  if (problem.has_functors && arrays.fusion == nullptr)
    fail(ErrorCode::unsupported,
         "plan: with walls, upsample or adjoint, it takes functors only if it was made with one");
  // A plan that was made with one functor may be run with the other.
  const bool either = problem.has_functors && request_.reasons != nullptr;
  const bool holds_sums = problem.output_type == problem.sum_type && !holds_integers(problem.sum_type);
  const bool stages_output = either || arrays.has_sink() || (!holds_sums && builds_up_outputs(call));
  const bool has_samples = std::ranges::none_of(problem.axes, [](const Axis& axis) { return axis.input_extent == 0; });
  const bool stages_input =
      has_samples && (either || arrays.has_source() || (!stages_output && may_overlap(whole, arrays)));
  if (stages_output)
    rewrite([](const Node& node, Index /*limit*/) {
      return std::optional(with_copies(node, {.input = false, .output = true}));
    });
  if (stages_input)
    rewrite([](const Node& node, Index /*limit*/) {
      return is_sums(node) ? std::optional(with_whole_input(node)) : std::nullopt;
    });
  for (Node& node : graph_.nodes) node.problem.has_functors &= !is_sums(node);
}

bool Planner::stays_direct(const Node& node) const {
  const Method method = request_.options.method;
  const bool may_transform = method != Method::direct && obstacle_to_fft(request_, node.problem) == nullptr;
  return method != Method::fft && !(may_transform && transforms_are_faster(request_, node.problem));
}

Offer Planner::ask_for_compound(const Node& node, std::span<const Walls> walls) const {
  if (request_.options.method == Method::fft) return {};
  const auto input =
      node.input.array == Array::input ? reinterpret_cast<std::uintptr_t>(request_.arrays.input.data) : 0;
  return request_.engines.on_arrays->prepare_compound(node.problem, walls,
                                                      {.site = site_,
                                                       .host_weights = walls.empty() ? nullptr : values_of(node),
                                                       .input_address = input + node.input.offset,
                                                       .compilation = compilation_});
}

bool Planner::accept(const Node& node, Offer offer) {
  if (offer.kernel) accepted_.emplace(node, std::move(offer.kernel));
  return accepted_.has_value();
}

void Planner::plan_parts(std::span<const Index> siblings) {
  double most = 0;
  for (const Node& node : graph_.nodes) most = greater(most, work_of(node));
  const bool are_many = std::ranges::count_if(graph_.nodes, is_sums) > most_compiled;
  for (std::span<const Node> rest = graph_.nodes; !rest.empty();) {
    const bool has_phases = is_sums(rest.front()) && !siblings.empty();
    const auto group = rest.first(has_phases ? siblings.front() : 1);
    rest = rest.subspan(group.size());
    if (has_phases) siblings = siblings.subspan(group.size());
    if (accepted_ && accepted_->node == group.front()) {
      program_.launches.push_back(*accepted_);
      continue;
    }
    if (group.front().problem.upsamples()) {
      program_.launches.emplace_back(group.front(), ask_for_compound(group.front(), {}).kernel);
      continue;
    }
    if (group.size() > 1 && join_phases(group)) continue;
    for (const Node& node : group)
      plan_part(node, is_sums(node) && (are_many || work_of(node) < lesser(least_worth_compiling, most / 8)));
  }
}

bool Planner::join_phases(std::span<const Node> phases) {
  if (request_.options.method == Method::fft) return false;
  const Node& first = phases.front();
  std::vector<JoinedPhase> joined;
  for (const Node& phase : phases) {
    joined.push_back({phase.problem, (phase.output.offset - first.output.offset) / first.output.element_bytes,
                      (phase.weights.offset - first.weights.offset) / first.weights.element_bytes});
  }
  Offer offer = request_.engines.on_arrays->join(
      joined, {.site = site_, .host_weights = values_of(first), .compilation = compilation_});
  if (!offer.kernel) return false;
  program_.launches.emplace_back(first, std::move(offer.kernel));
  return true;
}

void Planner::plan_part(const Node& node, bool is_minor) {
  Options options = request_.options;
  if (!is_sums(node)) options.method = Method::direct;
  Indices outputs = request_.outputs;
  for (const Axis& axis : std::span(node.problem.axes, node.problem.rank)) outputs[axis.user_axis] = axis.output_extent;
  Program part;
  part.weights = program_.weights;
  plan_launches({request_.executor, request_.arrays, options, request_.engines, outputs, request_.reasons, is_minor},
                {{node}, graph_.workspace_bytes}, part);
  program_.launches.insert(program_.launches.end(), part.launches.begin(), part.launches.end());
  program_.primers.insert(program_.primers.end(), part.primers.begin(), part.primers.end());
  program_.workspace_bytes = greater(program_.workspace_bytes, part.workspace_bytes);
}

}  // namespace faltung::detail
