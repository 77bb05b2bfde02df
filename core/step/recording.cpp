#include "core/step/recording.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "core/call/messages.hpp"
#include "core/call/validation.hpp"

namespace faltung::detail::step {
namespace {

int axis_of(Index axis, Index rank, const char* name) {
  if (axis < -rank || axis >= rank) reject(name, ": the axis is ", GivenAxes{axis}, ", but the rank is ", rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

/// Integers, then reals, then complex numbers.
int kind_of(ElementType type) { return holds_integers(type) ? 0 : holds_complex(type) ? 2 : 1; }

}  // namespace

Handle handle_of(const Scalar& number) {
  const auto plain = [](auto value) {
    return Handle{nullptr, 0, element_type<decltype(value)>(), true, Word::of(value)};
  };
  if (number.is_complex()) return plain(Complex<double>{number.real(), number.imag()});
  if (!number.is_integer()) return plain(number.real());
  return number.integer() < 0 && number.real() > 0 ? plain(static_cast<UInt64>(number.integer()))
                                                   : plain(Int64{number.integer()});
}

Recording::Recording(const Executor* executor, bool is_for_plan) : executor_(executor), is_for_plan_(is_for_plan) {
  static std::atomic<UInt64> count = 0;
  number_ = ++count;
}

Recording Recording::reopened(const Executor* executor) const {
  Recording copy = *this;
  copy.executor_ = executor;
  copy.is_open_ = true;
  return copy;
}

int Recording::add_number(const Word& word) {
  numbers.push_back(word);
  return static_cast<int>(numbers.size()) - 1;
}

/// Equal weights share a place, so that a kernel can share their registers and their products.
int Recording::add_constant(const Word& word) {
  const auto [found, is_new] = known_constants_.try_emplace({word.bits[0], word.bits[1]});
  return is_new ? found->second = add_number(word) : found->second;
}

int Recording::add(Node node) {
  if (node.op == Op::view && nodes[node.operands[0]].op == Op::view) node.operands = nodes[node.operands[0]].operands;
  bool has_arrays = node.op == Op::load || node.op == Op::position;
  bool is_variable = false;
  for (const int operand : node.operands) {
    if (operand < 0) continue;
    if (nodes[operand].op == Op::reduce)
      reject(name_of(node.op), ": its operand is a reduction, which can only be a result");
    has_arrays |= !nodes[operand].is_number();
    is_variable |= std::binary_search(variables_.begin(), variables_.end(), operand);
  }
  Hasher shape;
  shape.add(std::as_bytes(std::span(node.extents))).add(std::as_bytes(std::span(node.strides)));
  const auto word = [](auto field) { return static_cast<UInt64>(field); };
  const auto [found, is_new] =
      known_.try_emplace({word(node.op), word(node.type), word(node.operands[0]), word(node.operands[1]),
                          word(node.operands[2]), word(node.index), shape.digest()[0], shape.digest()[1]},
                         static_cast<int>(nodes.size()));
  if (!is_new) return found->second;
  try {
    const bool is_own = node.op != Op::convert || nodes[node.operands[0]].op == Op::convert;
    if (is_own && counts_ && ++counted_ > most_nodes) reject("expression: it has more than ", most_nodes, " nodes");
    if (!has_arrays && node.op != Op::reduce) node.value = add_number(value_of(node, numbers));
  } catch (const Error&) {
    known_.erase(found);
    throw;
  }
  if (node.is_number() && is_variable) variables_.push_back(found->second);
  nodes.push_back(node);
  return found->second;
}

Word Recording::value_of(const Node& node, std::span<const Word> among) const {
  const auto operand = [&](int n) {
    return node.operands.at(n) < 0 ? Word{} : among[nodes[node.operands.at(n)].value];
  };
  const Node& typical = nodes[node.operands[node.op == Op::where ? 1 : 0]];
  if (node.op != Op::convert) return operated(node.op, typical.type, operand(0), operand(1), operand(2));
  if (typical.is_plain && typical.type == ElementType::int64 && node.type == ElementType::uint64 &&
      operand(0).as<Int64>() < 0)
    reject("expression: the number ", operand(0).as<Int64>(), " meets an array of uint64, which cannot hold it");
  return converted(operand(0), typical.type, node.type);
}

void Recording::bind(std::span<const Argument> inputs, std::span<Word> into) const {
  for (const int n : variables_) {
    const Node& node = nodes[n];
    if (node.op != Op::number) {
      into[node.value] = value_of(node, into);
      continue;
    }
    const Handle given = handle_of(inputs[node.index].number.value_or(0));
    const bool is_too_wide = holds_integers(node.type) && given.type != node.type && given.value.as<Int64>() < 0;
    if (kind_of(given.type) > kind_of(node.type) || is_too_wide)
      reject(name_of("input", node.index), ": the number is of type ", given.type, ", but the plan was made for ",
             node.type);
    into[node.value] = converted(given.value, given.type, node.type);
  }
}

int Recording::input(const Argument& argument) {
  const int index = inputs_++;
  const TensorView& array = argument.array;
  if (!argument.number)
    return add(
        {.op = Op::load, .type = array.type, .index = index, .extents = array.extents, .strides = array.strides});
  const Handle given = handle_of(*argument.number);
  variables_.push_back(static_cast<int>(nodes.size()));
  nodes.push_back({.type = given.type, .index = index, .value = add_number(given.value), .is_plain = true});
  return variables_.back();
}

int Recording::number(const Handle& handle) {
  const auto [found, is_new] =
      known_.try_emplace({static_cast<UInt64>(Op::number), static_cast<UInt64>(handle.type), handle.is_plain ? 1U : 0U,
                          handle.value.bits[0], handle.value.bits[1]},
                         static_cast<int>(nodes.size()));
  if (is_new) nodes.push_back({.type = handle.type, .value = add_number(handle.value), .is_plain = handle.is_plain});
  return found->second;
}

int Recording::convert(int x, ElementType type) {
  const Node& from = nodes[x];
  if (from.type == type && !from.is_plain && from.op != Op::reduce) return x;
  return add({Op::convert, type, {x, -1, -1}, 0, from.extents, compact_strides(from.extents, from.strides)});
}

int Recording::mask(int x) {
  return nodes[x].type == ElementType::uint8 && !nodes[x].is_plain ? x
                                                                   : operate(Op::not_equal, std::array{x, number({})});
}

/// The result lies in memory as its first operand of the same extents does.
int Recording::computed(Op op, std::span<const int> operands, ElementType type) {
  const bool swaps = op == Op::greater || op == Op::greater_equal;
  if (swaps) op = op == Op::greater ? Op::less : Op::less_equal;
  Node node{op, type};
  if (gives_mask(op)) node.type = ElementType::uint8;
  if (op == Op::abs || op == Op::imag) node.type = holds_complex(type) ? weight_type(type, ElementType::float32) : type;
  for (std::size_t n = 0; n < operands.size(); ++n) {
    const auto extents = broadcast(node.extents, nodes[operands[n]].extents);
    if (!extents)
      reject(name_of(op), ": the extents ", node.extents, " and ", nodes[operands[n]].extents,
             " of its operands do not broadcast");
    node.extents = *extents;
  }
  const auto like =
      std::find_if(operands.begin(), operands.end(), [&](int x) { return nodes[x].extents == node.extents; });
  node.strides = compact_strides(node.extents, like == operands.end() ? Indices() : nodes[*like].strides);
  const auto values = operands.subspan(op == Op::where ? 1 : 0);
  node.is_plain = std::all_of(operands.begin(), operands.end(), [&](int x) { return nodes[x].is_number(); }) &&
                  std::all_of(values.begin(), values.end(), [&](int x) { return nodes[x].is_plain; }) &&
                  !gives_mask(op);
  for (std::size_t n = 0; n < operands.size(); ++n) {
    const bool is_ready = (op == Op::where && n == 0) || nodes[operands[n]].type == type;
    node.operands.at(n) = is_ready ? operands[n] : convert(operands[n], type);
  }
  if (swaps) std::swap(node.operands[0], node.operands[1]);
  return add(node);
}

int Recording::operate(Op op, std::span<const int> operands) {
  const int x = operands[0];
  const int y = operands.back();
  std::vector<const Node*> values;
  for (const int operand : operands) {
    if (nodes[operand].op == Op::reduce)
      reject(name_of(op), ": its operand is a reduction, which can only be a result");
    values.push_back(&nodes[operand]);
  }
  const ElementType type = promoted(op, std::span(values).subspan(op == Op::where ? 1 : 0));
  const bool orders = op == Op::greater || op == Op::greater_equal;
  if (holds_complex(type) && op != Op::logical_and && op != Op::logical_or &&
      (orders || (op <= Op::where && !is_defined(op, type))))
    reject(name_of(op), ": its operands are complex, and so have no order");
  switch (op) {
    case Op::isnan: return computed(Op::not_equal, std::array{x, x}, type);
    case Op::logical_not: return computed(Op::equal, std::array{x, number({})}, type);
    case Op::logical_and:
    case Op::logical_or: return computed(op, std::array{mask(x), mask(y)}, ElementType::uint8);
    case Op::where: return computed(op, std::array{mask(x), operands[1], y}, type);
    case Op::real: return holds_complex(type) ? convert(x, weight_type(type, ElementType::float32)) : x;
    case Op::imag:
      if (holds_complex(type)) break;
      return computed(Op::where, std::array{mask(x), number({}), number({})}, type);
    case Op::conj:
    case Op::floor:
      if (!is_defined(op, type)) return x;
      break;
    default: break;
  }
  return computed(op, operands, type);
}

int Recording::position(int x, Index axis) {
  const Node& like = nodes[x];
  return add({.op = Op::position,
              .type = ElementType::int64,
              .index = axis_of(axis, std::ssize(like.extents), "position"),
              .extents = like.extents,
              .strides = compact_strides(like.extents, like.strides)});
}

int Recording::along(int x, Index axis, Index rank) {
  const Node& profile = nodes[x];
  if (profile.extents.size() != 1)
    reject("along: its operand has the extents ", profile.extents, "; expected one axis");
  if (rank < 1 || rank > max_rank) reject("along: the rank is ", rank, "; expected 1 to ", max_rank);
  const int own = axis_of(axis, rank, "along");
  Indices extents;
  for (int a = 0; a < rank; ++a) extents.push_back(a == own ? profile.extents[0] : 1);
  return reshaped(x, extents);
}

int Recording::reshaped(int x, const Indices& extents) {
  const Node& from = nodes[x];
  if (from.extents == extents) return x;
  Node node{Op::view, from.type, {x, -1, -1}, 0, extents, extents};
  const Indices matches = matching_axes(extents, from.extents);
  for (std::size_t a = 0; a < extents.size(); ++a) node.strides[a] = matches[a] < 0 ? 0 : from.strides[matches[a]];
  return add(node);
}

int Recording::variable(int x) {
  const Node& from = nodes[x];
  return add({Op::convert,
              from.type,
              {x, -1, -1},
              static_cast<int>(nodes.size()),
              from.extents,
              from.strides,
              -1,
              from.is_plain});
}

std::vector<int> Recording::without(std::span<const int> variables) {
  std::vector<int> places(nodes.size());
  std::iota(places.begin(), places.end(), 0);
  counts_ = false;
  for (int n = 0; n < std::ssize(places); ++n) {
    Node node = nodes[n];
    for (int& operand : node.operands) operand = operand < 0 ? operand : places[operand];
    if (node.op == Op::convert && std::ranges::find(variables, n) != variables.end()) {
      places[n] = node.operands[0];
    } else if (node.operands != nodes[n].operands) {
      places[n] = add(node);
    }
  }
  counts_ = true;
  return places;
}

std::vector<int> Recording::again(std::span<const int> inputs, Index count) {
  std::vector<int> places(inputs.begin(), inputs.end());
  counts_ = false;
  for (auto n = static_cast<int>(inputs.size()); n < count; ++n) {
    Node node = nodes[n];
    for (int& operand : node.operands) operand = operand < 0 ? operand : places[operand];
    places.push_back(node.operands == nodes[n].operands ? n
                     : node.op == Op::view              ? reshaped(node.operands[0], node.extents)
                                                        : add(node));
  }
  return places;
}

int Recording::with_strides(int input, const Indices& strides) {
  Node node = nodes[input];
  node.strides = strides;
  counts_ = false;
  return add(node);
}

int Recording::undefined(std::string why) {
  undefined_[static_cast<int>(nodes.size())] = std::move(why);
  nodes.push_back({.value = add_constant({})});
  return static_cast<int>(nodes.size()) - 1;
}

void Recording::require_defined(int x, std::string_view name) const {
  if (const auto found = undefined_.find(x); found != undefined_.end()) reject(name, ": ", found->second);
}

int Recording::reduce(int x, Reduction reduction) {
  check_reduction(layout_of(x), reduction);
  const ElementType type = reduction == Reduction::norm2 ? ElementType::float64 : nodes[x].type;
  return add({Op::reduce, type, {x, -1, -1}, static_cast<int>(reduction)});
}

void add_choices(Hasher& hasher, const Options& options) {
  hasher.add(static_cast<UInt64>(options.engine)).add(static_cast<UInt64>(options.specialize));
  hasher.add(options.workspace_limit);
}

/// The keys by which nodes and filters are found again tell them apart from all others.
void Recording::add_to(Hasher& hasher) const {
  for (const auto& [key, node] : known_) hasher.add(std::as_bytes(std::span(key))).add(node);
  for (const auto& [key, filter] : known_filters_) {
    hasher.add(std::as_bytes(std::span(key))).add(filter);
    add_choices(hasher, filters[filter].options);
  }
  for (const int node : variables_) hasher.add(node).add(static_cast<UInt64>(nodes[node].type));
}

TensorView Recording::layout_of(int node) const {
  TensorView view;
  view.type = nodes[node].type;
  view.element_bytes = size_of(view.type);
  view.writable = true;
  view.extents = nodes[node].extents;
  view.strides = nodes[node].strides;
  return view;
}

}  // namespace faltung::detail::step
