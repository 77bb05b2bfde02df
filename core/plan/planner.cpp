#include "core/plan/planner.hpp"

#include <algorithm>
#include <cstdint>

#include <faltung/detail/model/chains.hpp>

#include "core/call/messages.hpp"
#include "core/call/overlap.hpp"

namespace faltung::detail {
namespace {

/// With more launches, a search for the tile of each large one would take longer than anyone waits for a plan.
constexpr std::size_t most_searches = 256;

/// More launches are likely to be slabs or blocks, which should look alike, and so share a kernel.
constexpr std::size_t most_unlike = 8;

/// Less workspace than this is not worth more launches.
constexpr Index least_worth_saving = 1 << 20;

/// Three times the input.
Index ample_workspace(const Node& node) {
  double bytes = 3 * static_cast<double>(node.input.element_bytes);
  for (int a = 0; a < node.problem.rank; ++a) bytes *= static_cast<double>(node.problem.axes[a].input_extent);
  return static_cast<Index>(lesser(bytes, 0x1p62));
}

bool has_plain_bank(Node node) {
  node.simplify();
  const auto is_banked = [](const Axis& axis) { return axis.bank_stride != 0; };
  return !node.problem.has_varying_weights() && std::ranges::count_if(node.problem.axes, is_banked) <= 1;
}

bool takes_transforms(const Request& request, const Node& node) {
  const Problem& problem = node.problem;
  const Method method = request.options.method;
  // A plan that was made with arrays keeps no workspace for functors that it may never see.
  if (method == Method::direct || (problem.has_functors && request.arrays.fusion == nullptr)) return false;
  const char* obstacle = obstacle_to_fft(request, problem);
  if (obstacle == nullptr && problem.is_bank() && !has_plain_bank(node))
    obstacle = "serves a bank along one axis, which is not filtered";
  if (obstacle != nullptr && method == Method::fft) fail(ErrorCode::unsupported, "method: fft ", obstacle);
  return obstacle == nullptr && (method == Method::fft || transforms_are_faster(request, problem));
}

}  // namespace

void plan_launches(const Request& request, Graph graph, Program& program) {
  program.needs_kokkos = request.engines.why_kokkos != nullptr;
  std::erase_if(graph.nodes, [](const Node& node) { return node.problem.output_count() == 0; });
  if (graph.nodes.empty()) return;
  if (graph.is_compound()) return Planner(request, std::move(graph), program).plan_compound();
  if (takes_transforms(request, graph.nodes.front())) {
    const auto refusal = Planner(request, graph, program).plan_transforms();
    if (!refusal) return;
    const bool direct_may_serve = refusal->code == ErrorCode::unsupported || refusal->code == ErrorCode::out_of_memory;
    if (request.options.method == Method::fft || !direct_may_serve) throw Error(refusal->code, refusal->reason);
    program.launches.clear();
    program.primers.clear();
    program.workspace_bytes = 0;
    if (request.reasons != nullptr) {
      request.reasons->cuts.clear();
      request.reasons->fallbacks.add("not by FFT", refusal->reason);
    }
  }
  Planner(request, std::move(graph), program).plan_direct();
}

std::shared_ptr<const Program> program_for(const Request& request, Graph graph, Weights weights) {
  auto program = std::make_shared<Program>();
  program->weights = std::move(weights);
  plan_launches(request, std::move(graph), *program);
  if (program->needs_weights_in_memory()) program->weights.upload(request.executor);
  return program;
}

Compilation compilation_for(Specialize asked, bool is_for_plan) {
  if (asked == Specialize::never) return Compilation::never;
  if (asked == Specialize::always) return Compilation::always;
  return is_for_plan ? Compilation::if_available : Compilation::once_it_pays;
}

Planner::Planner(const Request& request, Graph graph, Program& program)
    : request_(request),
      site_(site_of(request.executor, request.arrays.fusion)),
      limit_(static_cast<Index>(lesser<std::size_t>(request.options.workspace_limit, most_workspace))),
      wanted_(lesser(limit_, ample_workspace(graph.nodes.front()))),
      compilation_(compilation_for(request.options.specialize, request.reasons != nullptr && !request.is_minor)),
      graph_(std::move(graph)),
      program_(program) {
  if (!graph_.is_compound()) graph_.nodes.front().simplify();
}

void Planner::plan_direct() {
  const Problem& problem = graph_.nodes.front().problem;
  // Parts, passes and plain filters cannot fuse functors. A plan that was made with arrays keeps no room for any.
  if (request_.arrays.fusion != nullptr && problem.has_functors && problem.sum_type != ElementType::other) {
    const bool may_be_cut = problem.form == Form::separable || problem.renormalize;
    if (may_be_cut ? !request_.engines.with_functors->fuses(problem, request_.executor.on_host())
                   : problem.form == Form::dense && cuts_chains(problem)) {
      detach_sums();
    }
  }
  copy_narrow_samples();
  filter_presence(false);
  separate_factors(*request_.engines.on_arrays);
  resolve_overlap();
  for (const Node& node : graph_.nodes) add_direct(node);
  prepare_direct();
}

/// The temporaries of all replacements share the workspace from `offset` on, since those run one after the other.
void Planner::splice(Graph replacement, Index offset, Graph& into) {
  for (Node& node : replacement.nodes) {
    for (Location* location : {&node.input, &node.output}) {
      if (location->array == Array::scratch)
        *location = {Array::workspace, location->element_bytes, offset + location->offset};
    }
    into.nodes.push_back(node);
  }
  if (replacement.workspace_bytes > 0)
    into.workspace_bytes = greater(into.workspace_bytes, offset + replacement.workspace_bytes);
}

void Planner::explain(std::string_view cut, std::string_view reason) const {
  if (request_.reasons == nullptr) return;
  const std::string line = join({"cut: ", cut, ", since ", reason, "\n"});
  if (request_.reasons->cuts.find(line) == std::string::npos) request_.reasons->cuts += line;
}

Room Planner::room_for(const Node& node, Index limit) const {
  return {lesser(greater(wanted_ - free_workspace(), least_worth_saving), limit), limit,
          may_overlap(node, request_.arrays)};
}

const std::byte* Planner::values_of(const Node& node) const {
  const auto* const weights = static_cast<const std::byte*>(program_.weights.values());
  return weights == nullptr ? nullptr : weights + node.weights.offset;
}

bool Planner::takes(const ComputeEngine& engine, const Node& node, std::string& reason) {
  Offer offer = ask(engine, node, true);
  reason = std::move(offer.reason);
  if (offer.kernel) accepted_.emplace(node, offer.kernel);
  return offer.kernel != nullptr;
}

bool Planner::filter_presence(bool by_transforms) {
  return rewrite([&](const Node& node, Index limit) -> std::optional<Graph> {
    const Problem& problem = node.problem;
    std::string reason = "FFT is faster";
    if (!problem.renormalize || problem.has_functors) return std::nullopt;
    if (!by_transforms && takes(*request_.engines.on_arrays, node, reason)) return std::nullopt;
    const bool compares = presence_tells_absence(problem, values_of(node));
    if (by_transforms && !compares) return std::nullopt;
    const Presence presence = by_transforms ? Presence::checked : compares ? Presence::compared : Presence::flagged;
    Room room = room_for(node, limit);
    if (problem.form == Form::separable && !compares)
      room.wanted = room.wanted / 5 * 3;  // for the third filter's passes
    const PassRules rules = rules_of(*request_.engines.on_arrays);
    auto filters = within(room, node, [&](const Node& block) { return in_plain_filters(block, presence, rules); });
    if (!filters) return std::nullopt;
    for (Node& each : filters->nodes) each.simplify();
    explain("plain filters of the samples and of their presence", reason);
    return filters;
  });
}

/// An engine may have no kernel for factors that it could fuse, as when it may not compile.
PassRules Planner::rules_of(const ComputeEngine& engine) {
  return {program_.weights.values(), [&](const Node& pass) {
            std::string reason;
            return engine.fuses(pass.problem, request_.executor.on_host()) && takes(engine, pass, reason);
          }};
}

bool Planner::separate_factors(const ComputeEngine& engine) {
  const PassRules rules = rules_of(engine);
  return rewrite([&](const Node& node, Index limit) -> std::optional<Graph> {
    std::string reason;
    if (node.problem.form != Form::separable || node.problem.has_functors || takes(engine, node, reason))
      return std::nullopt;
    auto passes = in_passes(node, rules, room_for(node, limit));
    if (passes) explain("the factors in passes", reason);
    return passes;
  });
}

/// Has the sums see only arrays that do not overlap, so that any engine can do them. Copies run the functors.
bool Planner::detach_sums() {
  const bool has_functors = graph_.nodes.front().problem.has_functors;
  const bool fits = rewrite([&](const Node& node, Index limit) { return detached(node, limit); });
  if (fits)
    explain("copies through workspace", has_functors ? "the sums cannot fuse functors" : "input and output overlap");
  return fits;
}

/// Tries to leave the sums a third of the wanted bytes, then a third of the limit, and then nothing.
std::optional<Graph> Planner::detached(const Node& node, Index limit) const {
  const Arrays& arrays = request_.arrays;
  // A plan that was made with one functor may be run with the other.
  const bool either = node.problem.has_functors && request_.reasons != nullptr;
  const bool input = either || arrays.has_source();
  const Copied sides{input, either || !input || arrays.has_sink() || node.problem.output_type == ElementType::other};
  const bool overlaps = may_overlap(node, arrays);
  const auto copied = [&](const Node& block) { return with_copies(block, sides); };
  for (const Index bytes : {wanted_ / 3 * 2, limit / 3 * 2, limit}) {
    std::optional<Graph> graph = overlaps ? copied(node) : in_blocks(node, copied, bytes);
    if (graph && graph->workspace_bytes > bytes) {
      graph = sides.input || bytes < limit / 3 * 2 ? std::nullopt : in_slabs(node, distance_between(arrays), bytes);
    }
    if (!graph) continue;
    for (Node& each : graph->nodes) each.problem.has_functors &= each.problem.form == Form::copy;
    return graph;
  }
  return std::nullopt;
}

/// They take less than any temporary of their sums, and leave later rewrites free to work in blocks.
void Planner::copy_narrow_samples() {
  rewrite([&](const Node& node, Index limit) -> std::optional<Graph> {
    if (node.problem.has_functors || !may_overlap(node, request_.arrays)) return std::nullopt;
    Graph graph = with_raw_copy(node);
    if (graph.workspace_bytes >= staged_bytes(node) || graph.workspace_bytes > limit) return std::nullopt;
    graph.nodes.front().simplify();
    explain("a copy in workspace", "input and output overlap");
    return graph;
  });
}

void Planner::resolve_overlap() {
  rewrite([&](const Node& node, Index limit) -> std::optional<Graph> {
    if (!may_overlap(node, request_.arrays)) return std::nullopt;
    std::optional<Graph> graph = with_copies(node, {.input = false, .output = true});
    const Index bytes = graph->workspace_bytes;
    if (bytes > limit) graph = in_slabs(node, distance_between(request_.arrays), limit);
    if (!graph) {
      fail(ErrorCode::out_of_memory, "workspace_limit: input and output overlap, which takes ", bytes,
           " bytes of workspace, and no tiling fits in the limit of ", limit_);
    }
    for (Node& each : graph->nodes) each.simplify();
    explain(bytes > limit ? "slabs of sums in workspace" : "a copy in workspace", "input and output overlap");
    return graph;
  });
}

Offer Planner::ask(const ComputeEngine& engine, const Node& node, bool may_decline) {
  if (accepted_ && accepted_->node == node) return {accepted_->kernel};
  const auto input =
      node.input.array == Array::input ? reinterpret_cast<std::uintptr_t>(request_.arrays.input.data) : 0;
  const auto left = [&](Index bytes) { return greater<Index>(bytes - free_workspace(), 0); };
  const bool is_one_of_many = program_.launches.size() > most_searches && node.problem.weight_count() > 256;
  return engine.prepare(
      node.problem,
      {.site = site_,
       .host_weights = values_of(node),
       .input_address = input + node.input.offset,
       .wanted_bytes = left(wanted_),
       .most_bytes = left(limit_),
       .compilation =
           is_one_of_many && compilation_ == Compilation::if_available ? Compilation::once_it_pays : compilation_,
       .may_decline = may_decline,
       .fallbacks = request_.reasons == nullptr ? nullptr : &request_.reasons->fallbacks});
}

/// Appends its launches, which get their kernels once it is known how many there are.
void Planner::add_direct(const Node& node) {
  if (node.problem.weighing == Weighing::check) gate_ = node.output.offset;
  const auto add = [&](const Node& each) {
    program_.launches.emplace_back(each).gate = each.problem.is_gated ? gate_ : std::nullopt;
  };
  const bool is_long = !node.problem.has_functors && cuts_chains(node.problem);
  if (std::string reason; is_long && takes(*request_.engines.on_arrays, node, reason)) return add(node);
  auto parts = is_long && std::ssize(program_.launches) < most_launches
                   ? in_parts(node, room_for(node, limit_ - free_workspace()))
                   : std::nullopt;
  if (!parts) return add(node);
  explain("a launch for each part of the filter", "one chain of its taps would round too much");
  Graph placed;
  splice(std::move(*parts), free_workspace(), placed);
  std::ranges::for_each(placed.nodes, add);
  program_.workspace_bytes = greater(program_.workspace_bytes, placed.workspace_bytes);
}

void Planner::prepare_direct() {
  const Launch* last = nullptr;
  for (Launch& launch : program_.launches) {
    if (launch.kernel) continue;
    if (program_.launches.size() > most_unlike) launch.node.drop_unread_samples();
    const bool is_alike =
        last != nullptr && last->kernel->serves_any_operands() && last->node.problem == launch.node.problem;
    Offer offer =
        is_alike ? Offer{last->kernel} : ask(request_.engines.direct(launch.node.problem), launch.node, false);
    last = &launch;
    if (!offer.kernel) throw Error(offer.code, offer.reason);
    launch.kernel = std::move(offer.kernel);
    if (const Index own = launch.kernel->workspace_bytes(); own > 0)
      program_.workspace_bytes = greater(program_.workspace_bytes, (launch.own_workspace = free_workspace()) + own);
  }
  program_.workspace_bytes = greater(program_.workspace_bytes, graph_.workspace_bytes);
  program_.serves_any_overlap = graph_.reads_before_it_writes();
}

}  // namespace faltung::detail
