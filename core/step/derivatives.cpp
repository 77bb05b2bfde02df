// Gradients in reverse mode: more nodes of the same Recording. A complex one is conjugated, as PyTorch's is.
#include <algorithm>
#include <complex>
#include <optional>

#include "core/call/messages.hpp"
#include "core/step/recording.hpp"

namespace faltung::detail::step {
namespace {

/// The elements that one output of a sum along an axis has.
constexpr Index most_summed = 1024;

std::shared_ptr<Recording> recording_of(std::span<const Expr> list) {
  const auto found = std::ranges::find_if(list, [](const Expr& x) { return state_of(x).recording != nullptr; });
  if (found == list.end()) reject("pullback: none of its inputs is from the function that is being recorded");
  return state_of(*found).recording;
}

/// The derivative of a pointwise `y` by one of its `operands`, times `g`. Gives nothing if it is 0 wherever it exists.
std::optional<Expr> chained(Op op, const Expr& g, const Expr& y, const std::array<Expr, 3>& operands, int by) {
  const auto& [a, b, c] = operands;
  const Expr& own = operands.at(by);
  const Expr& other = by == 0 ? b : a;
  switch (op) {
    case Op::convert:
    case Op::add: return g;
    case Op::negate: return -g;
    case Op::subtract: return by == 0 ? g : -g;
    case Op::conj: return conj(g);
    case Op::imag: return g * std::complex(0.0, 1.0);
    case Op::abs: return where(y == 0, 0, where(a == y, g, where(a == -y, -g, g * (a / y))));
    case Op::sqrt: return g / conj(y + y);
    case Op::exp: return g * conj(y);
    case Op::log: return g / conj(a);
    case Op::sin: return g * conj(cos(a));
    case Op::cos: return -g * conj(sin(a));
    case Op::tanh: return g * conj(1 - y * y);
    case Op::multiply: return g * conj(other);
    case Op::fma: return by == 2 ? g : g * conj(other);
    case Op::divide: return by == 0 ? g / conj(b) : -(g / conj(b)) * conj(y);
    case Op::remainder: return by == 0 ? g : -g * floor((a - y) / b + 0.5);
    case Op::min: return where(own == other, g * 0.5, where(other < own, 0, g));
    case Op::max: return where(own == other, g * 0.5, where(other > own, 0, g));
    case Op::pow:
      return by == 0 ? where(b == 0, 0, g * conj(b * pow(a, b - 1))) : where(a == 0, 0, g * conj(y * log(a)));
    case Op::atan2: return where(a == 0 && b == 0, 0, (by == 0 ? g * b : -g * a) / (a * a + b * b));
    case Op::where: return by == 1 ? where(a, g, 0) : where(a, 0, g);
    default: return std::nullopt;
  }
}

class Sweep {
 public:
  Sweep(std::shared_ptr<Recording> recording, std::span<const int> variables)
      : recording_(std::move(recording)),
        is_active_(nodes().size()),
        gradients_(nodes().size()),
        obstacles_(nodes().size()) {
    for (const int n : variables) is_active_[n] = true;
    for (std::size_t n = 0; n < is_active_.size(); ++n) {
      const auto is_active = [&](int operand) { return operand >= 0 && is_active_[operand]; };
      is_active_[n] =
          !holds_integers(nodes()[n].type) && (is_active_[n] || std::ranges::any_of(nodes()[n].operands, is_active));
    }
  }

  /// A gradient may have fewer axes than its node, or extent 1 where it is the same along an axis.
  void add(int n, const Expr& gradient) {
    if (!is_active_[n]) return;
    const Expr own = at(recording_->convert(node_of(gradient), common_type(nodes()[n].type, nodes()[n].type)));
    gradients_[n] = gradients_[n] ? *gradients_[n] + own : own;
  }

  void run() {
    for (auto n = static_cast<int>(gradients_.size()); n-- > 0;) {
      const Node node = nodes()[n];
      if (!gradients_[n] && obstacles_[n] == nullptr) continue;
      const char* const obstacle = obstacles_[n] != nullptr ? obstacles_[n] : obstacle_of(node);
      for (int by = 0; by < 3; ++by) {
        const int x = node.operands.at(by);
        if (x < 0 || !is_active_[x]) continue;
        if (obstacle != nullptr) {
          obstacles_[x] = obstacle;
        } else if (const auto gradient = pulled(n, by)) {
          add(x, *gradient);
        }
      }
    }
  }

  int gradient_of(int variable) {
    const ElementType type = nodes()[variable].type;
    if (holds_integers(type))
      return recording_->undefined(join({"it is the gradient of an input of type ", type, ", which has none"}));
    if (obstacles_[variable] != nullptr)
      return recording_->undefined(
          join({"it is a gradient through ", obstacles_[variable], ", which has no derivative"}));
    if (!gradients_[variable]) add(variable, 0);
    return node_of(spread(*gradients_[variable], variable));
  }

 private:
  const std::vector<Node>& nodes() const { return recording_->nodes; }
  Expr at(int n) const { return n < 0 ? Expr() : Insider::make<Expr>(Handle{recording_, n}); }
  int node_of(const Expr& x) const { return node_in(*recording_, x, "pullback"); }
  bool is_empty(int n) const { return recording_->layout_of(n).empty(); }

  const char* obstacle_of(const Node& node) const {
    if (node.op == Op::filter && recording_->filters[node.index].canonical.whole().problem.renormalize)
      return "renormalize";
    const auto reduction = static_cast<Reduction>(node.index);
    return node.op == Op::reduce && (reduction == Reduction::min || reduction == Reduction::max)
               ? "the min or max of a reduction"
               : nullptr;
  }

  /// With the extents and the layout of a node.
  Expr as_array(const Expr& x, int like) const { return where(position(at(like), 0) < 0, 0, x); }
  Expr spread(const Expr& x, int like) const { return x.extents() == nodes()[like].extents ? x : as_array(x, like); }

  /// Adds up the elements that one of the `extents` was broadcast to.
  Expr summed(Expr x, const Indices& extents) const {
    static constexpr unsigned char one = 1;
    const Index leading = x.rank() - std::ssize(extents);
    for (const Index a : axes_by_stride(nodes()[node_of(x)].strides)) {
      for (Index extent = x.extents()[a]; extent > 1 && (a < leading || extents[a - leading] == 1);
           extent = x.extents()[a]) {
        const Index taps = lesser(extent, most_summed);
        TensorView ones = TensorView::of(&one);
        const Indices repeated = 0;
        ones.shape(taps, &repeated);
        x = filter(Operation::correlate, x, {Form::dense, {ones}, {}, {}},
                   {.axes = a, .anchor = 0, .stride = taps, .method = Method::direct});
      }
    }
    return at(recording_->reshaped(node_of(x), extents));
  }

  std::optional<Expr> pulled(int n, int by) const {
    const Node node = nodes()[n];
    const int x = node.operands.at(by);
    const Indices extents = nodes()[x].extents;
    const Expr g = *gradients_[n];
    if (is_empty(n) || is_empty(x)) return std::nullopt;
    if (node.op == Op::view) return at(recording_->reshaped(node_of(spread(g, n)), extents));
    if (node.op == Op::filter) {
      const Node& given = nodes()[node_of(g)];
      const bool is_alike =
          given.extents == node.extents && axes_by_stride(given.strides) == axes_by_stride(node.strides);
      return at(recording_->adjoint(n, node_of(is_alike ? g : as_array(g, n))));
    }
    if (node.op == Op::reduce) {
      if (static_cast<Reduction>(node.index) == Reduction::sum) return g;
      const Expr norm = sqrt(summed(real(at(x) * conj(at(x))), {}));
      return at(x) * at(recording_->convert(node_of(where(norm == 0, 0, g / norm)), nodes()[node_of(norm)].type));
    }
    const auto gradient =
        chained(node.op, g, at(n), {at(node.operands[0]), at(node.operands[1]), at(node.operands[2])}, by);
    return !gradient || extents == node.extents ? gradient : summed(spread(*gradient, n), extents);
  }

  std::shared_ptr<Recording> recording_;
  std::vector<bool> is_active_;  ///< it is floating, and depends on a variable
  std::vector<std::optional<Expr>> gradients_;
  std::vector<const char*> obstacles_;  ///< what a gradient would have come through
};

}  // namespace

std::vector<Expr> gradients_of(std::span<const Expr> results, std::span<const Expr> cotangents,
                               std::span<const Expr> variables) {
  if (results.size() != cotangents.size())
    reject("pullback: it has ", cotangents.size(), " cotangents, but the function returns ", results.size(),
           " results");
  const auto recording = recording_of(variables);
  const auto nodes_of = [&](std::span<const Expr> list) {
    std::vector<int> nodes;
    for (const Expr& x : list)
      recording->require_defined(nodes.emplace_back(node_in(*recording, x, "pullback")), "pullback");
    return nodes;
  };
  const std::vector<int> tops = nodes_of(results);
  const std::vector<int> seeds = nodes_of(cotangents);
  const std::vector<int> leaves = nodes_of(variables);
  Sweep sweep(recording, leaves);
  for (std::size_t n = 0; n < tops.size(); ++n) {
    const Node& result = recording->nodes[tops[n]];
    const Node& seed = recording->nodes[seeds[n]];
    if (broadcast(seed.extents, result.extents) != result.extents)
      reject("pullback: ", name_of("cotangent", n), " has the extents ", seed.extents, ", but its result has ",
             result.extents);
    if (holds_complex(seed.type) && !holds_complex(result.type))
      reject("pullback: ", name_of("cotangent", n), " is complex, but its result is real");
    sweep.add(tops[n], cotangents[n]);
  }
  sweep.run();
  std::vector<int> found;
  found.reserve(leaves.size());
  for (const int leaf : leaves) found.push_back(sweep.gradient_of(leaf));
  const std::vector<int> places = recording->without(leaves);
  std::vector<Expr> gradients;
  gradients.reserve(found.size());
  for (const int n : found) gradients.push_back(Insider::make<Expr>(Handle{recording, places[n]}));
  return gradients;
}

std::vector<Expr> pull_back(const Function& function, const std::vector<Expr>& arguments, Index inputs) {
  if (inputs < 0) inputs = function.arity;
  if (inputs < 0) reject("pullback: the function takes a vector, so the number of its inputs must be given");
  if (inputs > std::ssize(arguments) || (function.arity >= 0 && function.arity != inputs))
    reject("pullback: it has ", arguments.size(), " arguments, but expected ",
           function.arity >= 0 ? function.arity : inputs, " inputs, and then a cotangent for each result");
  const auto recording = recording_of(arguments);
  std::vector<Expr> variables;
  for (const Expr& input : std::span(arguments).first(inputs)) {
    const int node = node_in(*recording, input, "pullback");
    recording->require_defined(node, "pullback");
    variables.push_back(Insider::make<Expr>(Handle{recording, recording->variable(node)}));
  }
  return gradients_of(function.call(variables), std::span(arguments).subspan(inputs), variables);
}

}  // namespace faltung::detail::step
