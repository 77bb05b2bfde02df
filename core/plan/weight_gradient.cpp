// The gradient of a filter's weights: its sums over some parts of the outputs, and then the total of those.
#include <algorithm>
#include <array>
#include <span>

#include "core/call/messages.hpp"
#include "core/call/validation.hpp"
#include "core/plan/planner.hpp"
#include "kernels/model/gradient.hpp"

namespace faltung::detail {
namespace {

/// The parts that one thread adds up.
constexpr Index parts_together = 8;

/// The forward call on the two arrays, for weights of the gradient's extents and the cotangent's type.
Canonical forward_call(Operation operation, const TensorView& input, TensorView cotangent, TensorView weights,
                       Options options) {
  if (options.missing != Missing::propagate) reject("missing: weight_gradient does not renormalize");
  if (options.method == Method::fft) fail(ErrorCode::unsupported, "method: weight_gradient takes no FFT");
  if (holds_integers(input.type) && holds_integers(cotangent.type))
    fail(ErrorCode::unsupported, "cotangent: weight_gradient needs floating sums, but it and the input are integers");
  weights.type = sum_type(cotangent.type, input.type) == ElementType::float64 ? ElementType::float64 : cotangent.type;
  const bool is_adjoint = std::exchange(options.adjoint, false);
  const FilterView filter{Form::dense, {weights}, {}, {}};
  const Geometry geometry = geometry_for(operation, input.extents, filter, options);
  if (cotangent.extents != geometry.output_extents())
    reject(is_adjoint ? "input" : "cotangent", ": its extents are ", cotangent.extents, ", but expected ",
           geometry.output_extents());
  TensorView shape = cotangent;
  shape.shape(cotangent.extents, nullptr);
  check_output(geometry, {operation, {input, shape}, filter, options});

  if (is_adjoint) options.fill = 0;
  for (Sides& sides : options.boundary) {
    for (Beyond& beyond : sides.beyond)
      beyond = is_adjoint && beyond.kind != Beyond::Kind::polynomial ? Beyond{} : beyond;
  }
  cotangent.type = ElementType::complex128;  // which holds any sums
  return canonicalize({operation, {input, cotangent}, filter, options}, geometry);
}

/// It goes by the shapes alone, as the bits must. Each part has many outputs for each tap.
Index parts_for(const Executor& executor, const Problem& problem) {
  const Index most = executor.on_host() ? 64 : (Index{1} << 17) / GradientMarch(problem).groups;
  const Index parts =
      std::clamp<Index>(problem.output_count() / (executor.on_host() ? 4096 : 32), 1, greater<Index>(most, 1));
  Index rounded = 1;
  while (2 * rounded <= parts) rounded *= 2;
  return rounded;
}

/// The node that reads the compact sums of `taps` that lie at `where`.
Node reading_sums(const Node& like, Location where, const Indices& extents) {
  Node node{.problem = {.rank = static_cast<int>(extents.size()),
                        .axes = {},
                        .form = Form::copy,
                        .staged_input = true,
                        .fill = {},
                        .beta = {}},
            .input = where};
  Problem& problem = node.problem;
  problem.input_type = problem.sum_type = problem.weight_type =
      common_type(like.problem.sum_type, ElementType::float64);
  node.sum_bytes = node.input.element_bytes = size_of(problem.sum_type);
  for (Index a = problem.rank - 1, pitch = 1; a >= 0; pitch *= extents[a--])
    problem.axes[a] = {.input_extent = extents[a], .input_stride = pitch, .output_extent = extents[a]};
  return node;
}

/// Appends the nodes that add up the parts, and returns where the totals lie. Those that lie beyond the `nearest` side
/// of an axis with one sample fold back into it.
Location add_totals(Graph& graph, const Node& sums) {
  Location where = sums.output;
  for (Index parts = sums.problem.parts; parts > 1; parts = ceil_div(parts, parts_together)) {
    const Index together = lesser(parts, parts_together);
    const Node like = reading_sums(sums, where, {parts / together, together, sums.problem.weight_count()});
    Node total = border_node(like, 1, Chore::fold_back, {.sides = {{}, {.boundary = Boundary::nearest}}});
    total.problem.axes[1].output_extent = 1;
    where = append_staged(graph, total).output;
  }
  return where;
}

/// The copy from compact totals to where a Packing would take such weights from, in an array that starts at `to`.
Node unpacking(const Node& like, Location totals, const Packing& packing, Location to) {
  const std::span lines(packing.lines, packing.rank);
  Indices extents;
  for (const Packing::Line& line : lines) extents.push_back(line.taps);
  Node node = reading_sums(like, totals, extents);
  node.output = to;
  node.problem.output_type = node.problem.sum_type;
  for (std::size_t f = 0; f < lines.size(); ++f) {
    node.problem.axes[f].output_stride = lines[f].stride;
    node.output.advance(lines[f].first);
  }
  return node;
}

Node storing(const Canonical& call, Location totals, const TensorView& gradient) {
  Node node = unpacking(call.whole(), totals, call.packing, {Array::output, gradient.element_bytes});
  node.problem.output_type = gradient.type;
  node.problem.alpha = call.whole().problem.alpha;
  node.problem.beta = call.whole().problem.beta;
  if (!call.packing.conjugate) node.problem.alpha.imag = -node.problem.alpha.imag;
  return node;
}

class GradientGraph {
 public:
  GradientGraph(const Executor& executor, const Canonical& call, const TensorView& cotangent)
      : executor_(executor), call_(call), cotangent_(cotangent) {}

  Graph into(const TensorView& gradient) && {
    if (call_.empty()) return {{without_terms(storing(call_, {Array::input}, gradient))}};
    const Location totals = call_.graph.is_compound() ? add_pieces() : add_sums(call_.whole(), 0);
    graph_.nodes.push_back(storing(call_, totals, gradient));
    return std::move(graph_);
  }

 private:
  /// Turns the sums of the forward call into those of the gradient, with workspace from `offset` on. Returns where the
  /// totals lie.
  Location add_sums(Node sums, Index offset) {
    Problem& problem = sums.problem;
    sums.weights = {Array::weights, cotangent_.element_bytes};
    sums.weights.advance(sums.output.offset / sums.output.element_bytes);
    problem.chore = call_.packing.conjugate ? Chore::gradient : Chore::conjugated_gradient;
    problem.cotangent_type = cotangent_.type;
    problem.weight_type = problem.sum_type;
    problem.parts = parts_for(executor_, problem);
    sums.output = {Array::scratch, total_bytes_, round_up(offset, workspace_alignment)};
    Graph own{{sums}, sums.output.offset + problem.parts * problem.weight_count() * total_bytes_};
    const Location totals = add_totals(own, sums);
    graph_.nodes.insert(graph_.nodes.end(), own.nodes.begin(), own.nodes.end());
    graph_.workspace_bytes = greater(graph_.workspace_bytes, own.workspace_bytes);
    return totals;
  }

  /// Adds up the gradients of the interior and of the rims, each in its phases.
  Location add_pieces() {
    Node whole = call_.whole();
    whole.problem.beta = {1, 0, 1};  // so that no output is in two pieces
    const Graph pieces = with_rims(whole, call_.graph.walls, {most_workspace + 1, most_workspace + 1, false},
                                   [](const Node& /*walled*/) { return false; })
                             .value();
    const Index taps = whole.problem.weight_count();
    const Location totals{Array::scratch, total_bytes_, round_up(pieces.workspace_bytes, workspace_alignment)};
    const Index end = graph_.workspace_bytes = totals.offset + taps * total_bytes_;
    Node all = reading_sums(whole, totals, taps);
    stage_output(all, totals.offset);
    graph_.nodes.push_back(without_terms(all));
    for (const Node& piece : pieces.nodes) {
      if (piece.problem.form == Form::copy) {
        graph_.nodes.push_back(piece);
        continue;
      }
      Phases phases(false);
      const Graph sums = phases(piece);
      auto phase = sums.nodes.end() - std::ssize(phases.packings);
      for (const Packing& packing : phases.packings) {
        Node adding = unpacking(whole, add_sums(*phase++, end), packing, totals);
        adding.problem.beta = whole.problem.beta;
        graph_.nodes.push_back(adding);
      }
    }
    return totals;
  }

  const Executor& executor_;
  const Canonical& call_;
  const TensorView& cotangent_;
  int total_bytes_ = size_of(common_type(call_.whole().problem.sum_type, ElementType::float64));
  Graph graph_;
};

}  // namespace

void sum_weight_gradient(const Executor& executor, Operation operation, const TensorView& input,
                         const TensorView& cotangent, const TensorView& gradient, const Options& options) {
  const MarkedReleases releases(executor.stream);
  for (const auto& [array, name] : {std::pair{&input, "input"}, {&cotangent, "cotangent"}, {&gradient, "gradient"}}) {
    if (array->type == ElementType::other)
      fail(ErrorCode::unsupported, name, ": weight_gradient needs standard element types");
    require_reachable(executor, *array, name);
  }
  if (!gradient.writable) reject("gradient: its elements are const");
  require_distinct(gradient, "gradient");
  // An adjoint's product with the cotangent is the call's with its input.
  const TensorView& samples = options.adjoint ? cotangent : input;
  const TensorView& factors = options.adjoint ? input : cotangent;
  const Canonical call = forward_call(operation, samples, factors, gradient, options);
  if (holds_complex(call.whole().problem.sum_type) && !holds_complex(gradient.type))
    reject("gradient: the sums are complex, but its elements are real: ", gradient.type);

  const Graph graph = GradientGraph(executor, call, factors).into(gradient);
  if (static_cast<std::size_t>(graph.workspace_bytes) > options.workspace_limit ||
      graph.workspace_bytes > most_workspace)
    fail(ErrorCode::out_of_memory, "workspace_limit: weight_gradient needs ", graph.workspace_bytes, " bytes");
  const auto program = std::make_shared<Program>();
  program->weights = Weights::in_place(executor, factors);
  const ComputeEngine& engine = *engines_for(executor, options.engine, false).on_arrays;
  for (const Node& node : graph.nodes)
    program->launches.emplace_back(node, engine.prepare(node.problem, {.site = site_of(executor, nullptr)}).kernel);
  execute(executor, program, {samples, gradient},
          graph.workspace_bytes > 0 ? executor.allocate(graph.workspace_bytes) : Allocation{});
}

}  // namespace faltung::detail
