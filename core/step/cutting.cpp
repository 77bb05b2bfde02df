// Cuts a Recording into stages. The engine is offered all of it, and then ever smaller parts.
#include <algorithm>
#include <set>

#include "core/call/messages.hpp"
#include "core/step/stages.hpp"
#include "kernels/reduce/engine.hpp"

namespace faltung::detail::step {
namespace {

using Roots = std::vector<Root>;
using Nodes = std::vector<int>;  ///< in ascending order

bool holds(const Nodes& nodes, int n) { return std::binary_search(nodes.begin(), nodes.end(), n); }

/// Removes the roots for which `is_taken` holds, and returns them.
template <class Predicate>
Roots take(Roots& roots, const Predicate& is_taken) {
  const auto rest = std::stable_partition(roots.begin(), roots.end(), is_taken);
  Roots taken(roots.begin(), rest);
  roots.erase(roots.begin(), rest);
  return taken;
}

class Cutter {
 public:
  Cutter(const Recording& recording, const Arguments& arguments, const ComputeEngine& engine,
         const Conditions& conditions)
      : recording_(recording), nodes_(recording.nodes), engine_(engine), conditions_(conditions) {
    for (const auto& list : {arguments.inputs, arguments.outputs}) {
      for (const Argument& argument : list) stages_.arrays.push_back(argument.array);
    }
    for (const Node& node : nodes_) {
      homes_.push_back(node.op == Op::load ? node.index : -1);
      is_alone_.push_back(node.op == Op::filter && recording.filters[node.index].why_alone != nullptr);
    }
  }

  Stages operator()(const std::vector<int>& results, const std::vector<bool>& is_staged) && {
    const auto first_output = static_cast<int>(stages_.arrays.size() - results.size());
    Roots roots;
    Roots copies;
    for (int n = 0; n < std::ssize(results); ++n) {
      if (results[n] < 0) continue;
      roots.push_back({results[n], first_output + n});
      if (!is_staged[n]) continue;
      TensorView like = stages_.arrays[first_output + n];
      like.strides = compact_strides(like.extents, like.strides);
      copies.push_back({roots.back().array = temporary(like), first_output + n});
      explain("an output goes through workspace", "it overlaps an input that is still to be read");
    }
    plan(std::move(roots));
    stages_.list.insert(stages_.list.end(), reductions_.begin(), reductions_.end());
    for (const auto& [from, to] : copies) copy(from, to);
    return std::move(stages_);
  }

 private:
  void explain(std::string_view cut, std::string_view reason) {
    const std::string line = join({"cut: ", cut, ", since ", reason, "\n"});
    if (stages_.cuts.find(line) == std::string::npos) stages_.cuts += line;
  }

  int temporary(TensorView like) {
    like.data = nullptr;
    like.storage = nullptr;
    stages_.arrays.push_back(std::move(like));
    return static_cast<int>(stages_.arrays.size()) - 1;
  }

  /// The node whose array a view lies in, or that a reduction reads.
  int source_of(int n) const {
    return nodes_[n].op == Op::view || nodes_[n].op == Op::reduce ? nodes_[n].operands[0] : n;
  }
  int home_of(int n) const { return homes_[nodes_[n].op == Op::view ? source_of(n) : n]; }
  const Indices& frame(const Root& root) const { return frame_of(recording_, stages_.arrays, root); }

  /// Those that must be computed for some nodes, which are among them unless they have a home.
  Nodes needed_for(const std::vector<int>& tops) const {
    std::vector<bool> is_needed(tops.empty() ? 0 : *std::max_element(tops.begin(), tops.end()) + 1);
    for (const int n : tops) is_needed[n] = true;
    Nodes needed;
    for (auto n = static_cast<int>(is_needed.size()); n-- > 0;) {
      if (!is_needed[n] || homes_[n] >= 0 || nodes_[n].is_number()) continue;
      if (source_of(n) == n) needed.push_back(n);
      for (const int operand : nodes_[n].operands) {
        if (operand >= 0) is_needed[operand] = true;
      }
    }
    std::reverse(needed.begin(), needed.end());
    return needed;
  }

  Nodes needed_for(const Roots& roots) const {
    std::vector<int> tops;
    for (const Root& root : roots) tops.push_back(root.node);
    return needed_for(tops);
  }

  /// Calls `visit(operand, extents)` for each node that is read, with the extents that it is read over. It has none if
  /// it is read through a view.
  template <class Visit>
  void for_each_use(const Nodes& readers, const Roots& roots, const Visit& visit) const {
    const auto use = [&](int n, const Indices& extents) {
      visit(source_of(n), source_of(n) == n ? &extents : nullptr);
    };
    for (const int n : readers) {
      for (const int x : nodes_[n].operands) {
        if (x >= 0) use(x, nodes_[nodes_[n].op == Op::filter ? x : n].extents);
      }
    }
    for (const Root& root : roots)
      use(nodes_[root.node].op == Op::reduce ? source_of(root.node) : root.node, frame(root));
  }

  /// Plans the `lower` nodes, which need no others, and gives a home to those that the rest reads.
  void cut(Roots& roots, const Nodes& needed, const Nodes& lower) {
    Roots below = take(roots, [&](const Root& root) {
      const int n = nodes_[root.node].op == Op::reduce ? source_of(root.node) : root.node;
      return holds(lower, n) && nodes_[n].extents == frame(root);
    });
    Nodes upper;
    std::set_difference(needed.begin(), needed.end(), lower.begin(), lower.end(), std::back_inserter(upper));
    std::set<int> kept;
    for_each_use(upper, roots, [&](int n, const Indices* /*extents*/) {
      if (holds(lower, n)) kept.insert(n);
    });
    Roots stored;
    for (const int n : kept) stored.push_back({n, temporary(recording_.layout_of(n))});
    below.insert(below.end(), stored.begin(), stored.end());
    plan(std::move(below));
    for (const auto& [n, array] : stored) homes_[n] = array;
  }

  /// Its operand has a home. It goes straight to an output that is all that needs it.
  void run_alone(int n, Roots& roots, const Nodes& needed) {
    const Node& node = nodes_[n];
    int uses = 0;
    for_each_use(needed, roots, [&](int x, const Indices* /*extents*/) { uses += x == n ? 1 : 0; });
    const Roots own = take(roots, [&](const Root& root) {
      return uses == 1 && root.node == n && stages_.arrays[root.array].type == node.type && frame(root) == node.extents;
    });
    const int array = own.empty() ? homes_[n] = temporary(recording_.layout_of(n)) : own[0].array;
    if (!stages_.arrays[array].empty())
      stages_.list.push_back({Lone{n}, {{home_of(node.operands[0]), false}}, {array}});
  }

  /// Sees to the first node that no Formula can compute where it is read. Returns whether there was one.
  bool cut_where_it_must(Roots& roots, const Nodes& needed) {
    const auto alone = std::find_if(needed.begin(), needed.end(), [&](int n) { return is_alone_[n]; });
    int first = alone == needed.end() ? std::numeric_limits<int>::max() : *alone;
    bool is_broadcast = false;
    for_each_use(needed, roots, [&](int n, const Indices* extents) {
      const bool is_spread = extents == nullptr || (*extents != nodes_[n].extents && !nodes_[n].extents.empty());
      if (n >= first || !is_spread || !holds(needed, n)) return;
      first = n;
      is_broadcast = true;
    });
    if (is_broadcast) {
      explain("a small array goes to workspace", "it is broadcast");
      cut(roots, needed, needed_for(std::vector{first}));
    } else if (alone != needed.end()) {
      if (const char* why = recording_.filters[nodes_[first].index].why_alone) explain("a launch for a filter", why);
      const Nodes lower = needed_for(std::vector{nodes_[first].operands[0]});
      lower.empty() ? run_alone(first, roots, needed) : cut(roots, needed, lower);
    }
    return is_broadcast || alone != needed.end();
  }

  void reduce(int array, const TensorView& view, Reduction operation, int output) {
    Reducing work{{.operation = operation, .type = view.type, .result_type = stages_.arrays[output].type}};
    for (int a = 0; a < view.rank() && !view.empty(); ++a)
      work.offset += lesser<Index>((view.extents[a] - 1) * view.strides[a], 0) * view.element_bytes;
    Indices strides = view.strides;
    for (Index& stride : strides) stride = magnitude(stride);
    reduction::set_axes(work.job, view.extents, strides);
    reductions_.push_back({work, {{array, false}}, {output}});
  }

  /// Has the reductions for which `is_unfused` holds read an array. Returns whether there were any.
  template <class Predicate>
  bool unfuse_reductions(Roots& roots, const Predicate& is_unfused) {
    const Roots taken = take(roots, [&](const Root& root) {
      return nodes_[root.node].op == Op::reduce && is_unfused(source_of(root.node));
    });
    for (const auto& [n, output] : taken) {
      const int x = source_of(n);
      const auto operation = static_cast<Reduction>(nodes_[n].index);
      if (home_of(x) >= 0) {
        reduce(home_of(x), recording_.layout_of(x), operation, output);
        continue;
      }
      const auto stored = std::find_if(roots.begin(), roots.end(), [&](const Root& root) {
        return root.node == x && stages_.arrays[root.array].type == nodes_[x].type && frame(root) == nodes_[x].extents;
      });
      TensorView like = recording_.layout_of(x);
      like.strides = compact_strides(like.extents, like.strides);
      const int array = stored != roots.end() ? stored->array : roots.emplace_back(Root{x, temporary(like)}).array;
      reduce(array, stages_.arrays[array], operation, output);
    }
    return !taken.empty();
  }

  /// Returns the engine's reason if it declines.
  std::optional<std::string> fuse(const Roots& roots, const Nodes& needed) {
    Roots written = roots;
    const std::size_t arrays = stages_.arrays.size();
    for (Root& root : written) {
      if (nodes_[root.node].op != Op::reduce) continue;
      TensorView parts;
      parts.type = common_type(nodes_[root.node].type, ElementType::float64);
      parts.element_bytes = size_of(parts.type);
      root.array = temporary(parts);
    }
    const formula::Formula formula = formula_of({recording_, stages_.arrays, homes_, needed, written});
    const formula::Offer offer = engine_.fuse(formula, conditions_);
    if (!offer.kernel) {
      stages_.arrays.resize(arrays);
      return offer.reason;
    }
    add_stage(formula, offer);
    for (std::size_t n = 0; n < roots.size(); ++n) {
      if (written[n].array == roots[n].array) continue;
      TensorView& parts = stages_.arrays[written[n].array];
      parts.shape(offer.kernel->parts(), nullptr);
      reduce(written[n].array, parts, static_cast<Reduction>(nodes_[roots[n].node].index), roots[n].array);
    }
    return std::nullopt;
  }

  void add_stage(const formula::Formula& formula, const formula::Offer& offer) {
    const std::string line = offer.kernel->describe();
    Stage& stage =
        stages_.list.emplace_back(Stage{Fused{offer.kernel, line.substr(0, line.find_first_of(" ,"))}, {}, {}});
    for (const formula::Result& result : formula.results) stage.writes.push_back(formula.layouts[result.layout].array);
    std::vector<bool> is_filtered(formula.terms.size());
    for (std::size_t n = formula.terms.size(); n-- > 0;) {
      const formula::Term& term = formula.terms[n];
      for (const int operand : term.operands) {
        if (operand >= 0 && (is_filtered[n] || term.op == Op::filter)) is_filtered[operand] = true;
      }
      if (term.op != Op::load) continue;
      const formula::Layout& layout = formula.layouts[term.index];
      const bool is_whole = std::equal(formula.extents, formula.extents + formula.rank, layout.extents);
      stage.reads.push_back({layout.array, is_whole && !is_filtered[n]});
    }
  }

  void copy(int from, int to) {
    if (stages_.arrays[to].empty()) return;
    Recording plain(nullptr, false);
    const Root root{plain.input(stages_.arrays[from]), to};
    const formula::Formula formula = formula_of({plain, stages_.arrays, std::array{from}, {}, std::array{root}});
    const formula::Offer offer = engine_.fuse(formula, conditions_);
    if (!offer.kernel) fail(ErrorCode::unsupported, "evaluate: ", offer.reason);
    add_stage(formula, offer);
  }

  /// Halves the nesting of filters if there is any, or else gives the larger half of them launches of their own.
  /// Returns whether there is any filter.
  bool cut_at_filters(Roots& roots, const Nodes& needed, const std::string& reason) {
    std::map<int, int> depths;
    std::vector<int> filters;
    int deepest = 0;
    for (const int n : needed) {
      int& depth = depths[n];
      for (const int operand : nodes_[n].operands) depth = greater(depth, holds(needed, operand) ? depths[operand] : 0);
      if (nodes_[n].op != Op::filter) continue;
      deepest = greater(deepest, ++depth);
      filters.push_back(n);
    }
    if (deepest > 1) {
      std::vector<int> operands;
      for (const int n : filters) {
        if (depths[n] == deepest / 2 + 1) operands.push_back(nodes_[n].operands[0]);
      }
      explain("what a filter reads goes to workspace", reason);
      cut(roots, needed, needed_for(operands));
    } else if (deepest == 1) {
      const auto taps = [&](int n) {
        return recording_.filters[nodes_[n].index].canonical.whole().problem.weight_count();
      };
      std::stable_sort(filters.begin(), filters.end(), [&](int a, int b) { return taps(a) < taps(b); });
      for (const int n : std::span(filters).subspan(filters.size() / 2)) is_alone_[n] = true;
      explain("a launch for a filter", reason);
    }
    return deepest > 0;
  }

  /// Each turn plans some roots, or stores some nodes. What it hands down is smaller, mostly by half.
  void plan(Roots roots) {
    for (;;) {
      unfuse_reductions(roots, [&](int x) {
        return home_of(x) >= 0 || holds_integers(nodes_[x].type) || recording_.layout_of(x).empty();
      });
      std::erase_if(roots, [&](const Root& root) { return stages_.arrays[root.array].empty(); });
      if (roots.empty()) return;
      const Nodes needed = needed_for(roots);
      if (cut_where_it_must(roots, needed)) continue;
      const Indices extents = frame(roots[0]);
      if (std::any_of(roots.begin(), roots.end(), [&](const Root& root) { return frame(root) != extents; })) {
        plan(take(roots, [&](const Root& root) { return frame(root) == extents; }));
        continue;
      }
      const Node& first = nodes_[roots[0].node];
      if (roots.size() == 1 && needed.size() == 1 && first.op == Op::filter &&
          first.type == stages_.arrays[roots[0].array].type)
        return run_alone(roots[0].node, roots, needed);

      const auto reason = fuse(roots, needed);
      if (!reason) return;
      if (cut_at_filters(roots, needed, *reason)) continue;
      if (unfuse_reductions(roots, [](int /*x*/) { return true; })) {
        explain("a launch for a reduction", *reason);
      } else if (needed.size() > 1) {
        explain("arithmetic in several launches", *reason);
        cut(roots, needed, {needed.begin(), needed.begin() + std::ssize(needed) / 2});
      } else if (roots.size() > 1) {
        plan({roots.begin() + std::ssize(roots) / 2, roots.end()});
        roots.resize(roots.size() / 2);
      } else {
        fail(ErrorCode::unsupported, "evaluate: ", *reason);
      }
    }
  }

  const Recording& recording_;
  const std::vector<Node>& nodes_;
  const ComputeEngine& engine_;
  const Conditions& conditions_;
  Stages stages_;
  std::vector<Stage> reductions_;  ///< they come after all that they could read
  std::vector<int> homes_;         ///< the array of each node, or -1
  std::vector<bool> is_alone_;
};

}  // namespace

Stages cut_into_stages(const Recorded& recorded, const Arguments& arguments, const std::vector<bool>& is_staged,
                       const ComputeEngine& engine, const Conditions& conditions) {
  return Cutter(*recorded.recording, arguments, engine, conditions)(recorded.results, is_staged);
}

}  // namespace faltung::detail::step
