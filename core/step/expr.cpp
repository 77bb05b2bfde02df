// The functions of Expr, and the call that records them.
#include <algorithm>
#include <complex>

#include "core/call/messages.hpp"
#include "core/step/recording.hpp"

namespace faltung {
namespace detail::step {
namespace {

/// Returns the node that `add(recording, operands)` gives. Numbers that have met no array are worked out at once.
template <class Add>
Expr recorded(const char* name, std::initializer_list<Expr> operands, const Add& add) {
  const auto* const first =
      std::find_if(operands.begin(), operands.end(), [](const Expr& x) { return state_of(x).recording != nullptr; });
  const auto recording =
      first != operands.end() ? state_of(*first).recording : std::make_shared<Recording>(nullptr, false);
  std::vector<int> nodes;
  for (const Expr& x : operands) recording->require_defined(nodes.emplace_back(node_in(*recording, x, name)), name);
  const int result = add(*recording, nodes);
  if (first != operands.end()) return Insider::make<Expr>(Handle{recording, result});
  const Node& node = recording->nodes[result];
  if (!node.is_number()) reject(name, ": its operand is a number, and not an array");
  return Insider::make<Expr>(Handle{nullptr, 0, node.type, node.is_plain, recording->numbers[node.value]});
}

}  // namespace

int node_in(Recording& recording, const Expr& x, std::string_view name) {
  const Handle& handle = state_of(x);
  if (!handle.recording) return recording.number(handle);
  if (handle.recording.get() != &recording || !recording.is_open())
    reject(name, ": an Expr is from another function, or from an earlier call of this one");
  return handle.node;
}

Wall wall_of(Boundary boundary, const Expr& value) {
  const Handle& handle = state_of(value);
  if (handle.recording) return {boundary, {Beyond::Kind::expression, handle.node, handle.recording->number()}};
  if (handle.type == ElementType::uint64) return wall(boundary, handle.value.as<UInt64>());
  if (holds_integers(handle.type))
    return wall(boundary, converted(handle.value, handle.type, ElementType::int64).as<Int64>());
  const auto number = converted(handle.value, handle.type, ElementType::complex128).as<Complex<double>>();
  return wall(boundary, std::complex(number.real, number.imag));
}

Expr operate(Op op, std::initializer_list<Expr> operands) {
  return recorded(name_of(op), operands,
                  [&](Recording& into, const std::vector<int>& x) { return into.operate(op, x); });
}

Expr cast(const Expr& x, ElementType type) {
  return recorded("cast", {x}, [&](Recording& into, const std::vector<int>& nodes) {
    if (holds_complex(into.nodes[nodes[0]].type) && !holds_complex(type))
      reject("cast: its operand is complex, and ", type, " is not; take real, imag or abs");
    return into.convert(nodes[0], type);
  });
}

Expr filter(Operation operation, const Expr& x, const FilterView& filter, const Options& options) {
  return recorded("filter", {x}, [&](Recording& into, const std::vector<int>& nodes) {
    return into.filter(operation, nodes[0], filter, options);
  });
}

Recorded record(const Executor& executor, const Function& function, std::span<const Argument> given, bool is_for_plan) {
  if (function.arity >= 0 && function.arity != std::ssize(given))
    reject("inputs: there are ", given.size(), ", but the function takes ", function.arity);
  const auto recording = std::make_shared<Recording>(&executor, is_for_plan);
  const std::unique_ptr<Recording, void (*)(Recording*)> closing(recording.get(),
                                                                 [](Recording* open) { open->close(); });
  std::vector<Expr> inputs;
  for (const Argument& input : given) inputs.push_back(Insider::make<Expr>(Handle{recording, recording->input(input)}));
  Recorded done{recording, {}, function.has_optional_results};
  for (const Expr& result : function.call(inputs))
    done.results.push_back(node_in(*recording, result, name_of("output", done.results.size())));
  return done;
}

}  // namespace detail::step

using detail::step::recorded;
using detail::step::Recording;

Indices Expr::extents() const { return state_.recording ? state_.recording->nodes[state_.node].extents : Indices(); }

Expr Expr::along(Index axis, Index rank) const {
  return recorded("along", {*this},
                  [&](Recording& into, const std::vector<int>& x) { return into.along(x[0], axis, rank); });
}

Expr Expr::indices(Index axis) const {
  return recorded("position", {*this},
                  [&](Recording& into, const std::vector<int>& x) { return into.position(x[0], axis); });
}

Expr reduce(const Expr& x, Reduction operation) {
  return recorded("reduce", {x},
                  [&](Recording& into, const std::vector<int>& nodes) { return into.reduce(nodes[0], operation); });
}

/// Along each axis that moves, a sparse filter has the anchor and one more tap, which lies a dilation away.
Expr shift(const Expr& x, const Indices& offsets, const Options& options) {
  using namespace detail;
  if (!options.anchor.empty() || (!options.dilation.empty() && options.dilation != Indices(1)))
    reject("shift: it takes no anchor and no dilation");
  const std::size_t axes = options.axes.empty() ? x.extents().size() : options.axes.size();
  if (offsets.size() != axes || axes == 0) reject("shift: it has ", offsets.size(), " offsets, but ", axes, " axes");
  Options own = options;
  own.dilation = {};
  Indices taps;
  std::size_t place = 0;
  for (const Index offset : offsets) {
    taps.push_back(offset == 0 ? 1 : 2);
    own.anchor.push_back(offset < 0 ? 1 : 0);
    own.dilation.push_back(greater<Index>(magnitude(greater(offset, -highest_integer<Index>)), 1));
    if (offset != 0) place = 2 * place + (offset > 0 ? 1 : 0);
  }
  std::array<unsigned char, 1 << max_rank> weights{};
  weights.at(place) = 1;
  TensorView view = TensorView::of(weights.data());
  view.shape(taps, nullptr);
  return step::filter(Operation::correlate, x, {Form::sparse, {view}, {}, {}}, own);
}

}  // namespace faltung
