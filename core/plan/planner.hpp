// Rewrites a Graph until a kernel takes each of its nodes.
#pragma once

#include <span>
#include <utility>

#include "core/plan/engines.hpp"
#include "core/plan/lower/rewrites.hpp"
#include "core/plan/program.hpp"

namespace faltung::detail {

/// What a Graph is planned for. The arrays are those of the call; a plan may be run with others like them.
struct Request {
  const Executor& executor;
  const Arrays& arrays;
  const Options& options;
  Engines engines;
  Indices outputs;        ///< see Canonical
  Reasons* reasons;       ///< of a plan; null for a one-shot call
  bool is_minor = false;  ///< it is so small a part of a call that a plan compiles no kernel for it
};

/// Gives `program`, which has its weights, its launches. Throws if the method that was asked for cannot serve, or if
/// nothing fits in the workspace limit.
FALTUNG_API void plan_launches(const Request& request, Graph graph, Program& program);

/// A new Program by `plan_launches`, whose weights are where its kernels read them.
std::shared_ptr<const Program> program_for(const Request& request, Graph graph, Weights weights);

Compilation compilation_for(Specialize asked, bool is_for_plan);

/// One attempt at `plan_launches`. planner.cpp has the steps for direct sums, transforms.cpp those for FFT, and
/// compound.cpp those that make plain calls of a compound one.
class Planner {
 public:
  Planner(const Request& request, Graph graph, Program& program);

  void plan_direct();
  void plan_compound();

  /// Gives the reason if FFT cannot serve, and then the Program must be cleared.
  std::optional<Offer> plan_transforms();

 private:
  /// Replaces each node by the Graph that `lowered(node, limit)` gives, if it gives one. Returns whether any did.
  template <class Rewrite>
  bool rewrite(const Rewrite& lowered);
  static void splice(Graph replacement, Index offset, Graph& into);
  Index free_workspace() const { return round_up(graph_.workspace_bytes, workspace_alignment); }
  void explain(std::string_view cut, std::string_view reason) const;

  PassRules rules_of(const ComputeEngine& engine);
  Room room_for(const Node& node, Index limit) const;
  const std::byte* values_of(const Node& node) const;

  /// Whether the engine takes a node that it may decline. If not, `reason` says why.
  bool takes(const ComputeEngine& engine, const Node& node, std::string& reason);
  bool filter_presence(bool by_transforms);
  bool separate_factors(const ComputeEngine& engine);
  bool detach_sums();
  std::optional<Graph> detached(const Node& node, Index limit) const;
  void copy_narrow_samples();
  void resolve_overlap();

  void detach_compound(const Graph& call);
  bool stays_direct(const Node& node) const;
  Offer ask_for_compound(const Node& node, std::span<const Walls> walls) const;
  bool accept(const Node& node, Offer offer);
  void plan_parts(std::span<const Index> siblings);
  bool join_phases(std::span<const Node> phases);
  void plan_part(const Node& node, bool is_minor);

  Offer ask(const ComputeEngine& engine, const Node& node, bool may_decline);
  void add_direct(const Node& node);
  void prepare_direct();
  void add_transform(const Node& node, const Launch& primer);
  std::vector<Launch> gated_launches(Node node, Index gate);

  const Request& request_;
  Site site_;
  Index limit_;
  Index wanted_;  ///< the workspace to keep to where more would gain little
  Compilation compilation_;
  Graph graph_;
  Program& program_;
  std::optional<Index> gate_;       ///< that the last check may open
  std::optional<Launch> accepted_;  ///< what an engine took when it might have declined, so that it is asked once
};

template <class Rewrite>
bool Planner::rewrite(const Rewrite& lowered) {
  const Index offset = free_workspace();
  Graph result{{}, graph_.workspace_bytes};
  auto kept = graph_.nodes.begin();
  for (auto node = kept; node != graph_.nodes.end(); ++node) {
    std::optional<Graph> replacement = lowered(*node, limit_ - offset);
    if (!replacement) continue;
    result.nodes.insert(result.nodes.end(), std::exchange(kept, node + 1), node);
    splice(std::move(*replacement), offset, result);
  }
  if (result.nodes.empty()) return false;
  result.nodes.insert(result.nodes.end(), kept, graph_.nodes.end());
  graph_ = std::move(result);
  return true;
}

/// Why FFT cannot take a node of a call; null if nothing stands in the way.
const char* obstacle_to_fft(const Request& request, const Problem& problem);

/// Whether FFT is expected to beat direct sums.
bool transforms_are_faster(const Request& request, const Problem& problem);

}  // namespace faltung::detail
