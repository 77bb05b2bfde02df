// Turns some nodes of a Recording into a Formula.
#include <algorithm>
#include <cstdint>

#include "core/step/stages.hpp"

namespace faltung::detail::step {
namespace {

using formula::Formula;

/// Calls `change(list)` for each list of the Formula that has an entry for each axis.
template <class Change>
void for_each_list(Formula& formula, const Change& change) {
  change(formula.extents);
  for (formula::Layout& layout : formula.layouts) change(layout.extents), change(layout.strides);
  for (formula::Tap& tap : formula.taps) change(tap.offsets);
  for (formula::Pass& pass : formula.passes) {
    change(pass.input_extents), change(pass.output_extents), change(pass.reach);
    change(pass.low), change(pass.high), change(pass.extensions);
  }
}

/// Keeps only these axes, in this order.
void rearrange(Formula& formula, const Indices& axes) {
  for_each_list(formula, [&]<class T>(T(&list)[max_rank]) {
    T kept[max_rank] = {};
    for (std::size_t n = 0; n < axes.size(); ++n) kept[n] = list[axes[n]];
    std::copy_n(kept, max_rank, list);
  });
  for (formula::Term& term : formula.terms) {
    if (term.op == Op::position)
      term.index = static_cast<int>(std::find(axes.begin(), axes.end(), term.index) - axes.begin());
  }
  formula.rank = static_cast<int>(axes.size());
}

/// Whether no filter runs along the axis, and no Term asks for its index.
bool is_batch(const Formula& formula, Index a) {
  const auto counts = [&](const formula::Term& term) { return term.op == Op::position && term.index == a; };
  const auto filters = [&](const formula::Pass& pass) { return pass.reach[a] > 0; };
  return std::none_of(formula.terms.begin(), formula.terms.end(), counts) &&
         std::none_of(formula.passes.begin(), formula.passes.end(), filters);
}

/// Sorts the axes, drops the batches of extent 1, and joins those that run on from each other in every array.
void simplify_axes(Formula& formula, const Indices& order) {
  Indices kept;
  for (const Index a : order) {
    if (formula.extents[a] == 1 && is_batch(formula, a)) continue;
    const Index outer = kept.empty() ? -1 : kept[kept.size() - 1];
    const auto runs_on = [&](const formula::Layout& layout) {
      return layout.strides[outer] == layout.strides[a] * formula.extents[a];
    };
    if (outer < 0 || !is_batch(formula, outer) || !is_batch(formula, a) ||
        !std::all_of(formula.layouts.begin(), formula.layouts.end(), runs_on)) {
      kept.push_back(a);
      continue;
    }
    formula.extents[a] *= formula.extents[outer];
    for (formula::Layout& layout : formula.layouts) layout.extents[a] *= layout.extents[outer];
    for (formula::Pass& pass : formula.passes) pass.input_extents[a] = pass.output_extents[a] = formula.extents[a];
    kept[kept.size() - 1] = a;
  }
  rearrange(formula, kept.empty() ? Indices(0) : kept);
}

class Collector {
 public:
  explicit Collector(const Collection& collection) : given_(collection), nodes_(collection.recording.nodes) {
    const Indices& extents = frame_of(given_.recording, given_.arrays, given_.roots[0]);
    formula_.rank = static_cast<int>(extents.size());
    formula_.extents[0] = 1;
    std::copy(extents.begin(), extents.end(), formula_.extents);
  }

  Formula operator()() && {
    for (const int n : given_.computed) terms_[n] = computed(nodes_[n]);
    const Indices* order = nullptr;
    for (const auto& [n, array] : given_.roots) {
      const Node& node = nodes_[n];
      const TensorView& output = given_.arrays[array];
      if (node.op == Op::reduce) {
        formula_.results.push_back(
            {term_of(node.operands[0]), add_layout(array, {}, {}), 1, static_cast<Reduction>(node.index)});
        if (order == nullptr) order = &nodes_[node.operands[0]].strides;
      } else {
        formula_.results.push_back({as(term_of(n), output.type), add_layout(array, output.extents, output.strides)});
        if (order == nullptr) order = &output.strides;
      }
    }
    simplify_axes(formula_, axes_by_stride(*order));
    return std::move(formula_);
  }

 private:
  int add(Op op, ElementType type, std::array<int, 3> operands, int index = 0) {
    formula_.terms.push_back({op, type, 0, {operands[0], operands[1], operands[2]}, index});
    return static_cast<int>(formula_.terms.size()) - 1;
  }

  int leaf(Op op, ElementType type, int index) { return add(op, type, {-1, -1, -1}, index); }

  /// The axes of an array of lower rank are the last.
  int add_layout(int array, const Indices& extents, const Indices& strides) {
    const TensorView& view = given_.arrays[array];
    formula::Layout layout{
        .array = array,
        .type = view.type,
        .misalignment = static_cast<unsigned char>(reinterpret_cast<std::uintptr_t>(view.data) % 16)};
    std::fill_n(layout.extents, max_rank, 1);
    for (std::size_t a = 0, first = formula_.rank - extents.size(); a < extents.size(); ++a) {
      layout.extents[first + a] = extents[a];
      layout.strides[first + a] = extents[a] == 1 ? 0 : strides[a];
    }
    formula_.layouts.push_back(layout);
    return static_cast<int>(formula_.layouts.size()) - 1;
  }

  int term_of(int n) {
    if (const auto found = terms_.find(n); found != terms_.end()) return found->second;
    const Node& node = nodes_[n];
    if (node.is_number()) return terms_[n] = leaf(Op::number, node.type, node.value);
    const int home = given_.homes[node.op == Op::view ? node.operands[0] : n];
    return terms_[n] = leaf(Op::load, node.type, add_layout(home, node.extents, node.strides));
  }

  int as(int term, ElementType type) {
    if (formula_.terms[term].type == type) return term;
    const auto [found, is_new] = conversions_.try_emplace({term, type});
    return is_new ? found->second = add(Op::convert, type, {term, -1, -1}) : found->second;
  }

  int computed(const Node& node) {
    std::array<int, 3> operands = node.operands;
    for (int& operand : operands) operand = operand < 0 ? -1 : term_of(operand);
    if (node.op == Op::convert) return as(operands[0], node.type);
    if (node.op != Op::filter) return add(node.op, node.type, operands, node.index);

    const Filter& filter = given_.recording.filters[node.index];
    int term = as(operands[0], node.type);
    for (const auto& [pass, taps] : filter.factors) {
      term = add(Op::filter, node.type, {term, -1, -1}, static_cast<int>(formula_.passes.size()));
      formula::Pass& own = formula_.passes.emplace_back(pass);
      own.first_tap = static_cast<int>(formula_.taps.size());
      own.taps = static_cast<int>(taps.size());
      formula_.taps.insert(formula_.taps.end(), taps.begin(), taps.end());
    }
    return filter.alpha < 0 ? term
                            : add(Op::multiply, node.type, {leaf(Op::number, node.type, filter.alpha), term, -1});
  }

  const Collection& given_;
  const std::vector<Node>& nodes_;
  Formula formula_;
  std::map<int, int> terms_;  ///< of nodes
  std::map<std::pair<int, ElementType>, int> conversions_;
};

}  // namespace

Formula formula_of(const Collection& collection) { return Collector(collection)(); }

}  // namespace faltung::detail::step
