// Another rewrite, for one block of outputs after the other.
#include "core/plan/lower/rewrites.hpp"

namespace faltung::detail {
namespace {

/// The axis that is the cheapest to halve, or -1 if all are down to about half of the filter.
int axis_to_split(const Problem& problem) {
  int best = -1;
  double most = 0.5;
  for (int a = 0; a < problem.rank; ++a) {
    const Axis& axis = problem.axes[a];
    const double room =
        static_cast<double>((axis.output_extent - 1) * axis.step) / static_cast<double>(axis.reach() + 1);
    if (!axis.filtered && axis.output_extent > 1 && a < problem.rank - 1) return a;
    if (room > most) {
      most = room;
      best = a;
    }
  }
  return best;
}

}  // namespace

std::optional<Graph> in_blocks(const Node& whole, const Lowering& lowered, Index limit) {
  Graph graph;
  std::vector<Node> waiting{whole};
  while (!waiting.empty()) {
    if (std::ssize(graph.nodes) > most_launches) return std::nullopt;
    Node low = waiting.back();
    waiting.pop_back();
    const Graph block = lowered(low);
    if (block.workspace_bytes <= limit) {
      graph.nodes.insert(graph.nodes.end(), block.nodes.begin(), block.nodes.end());
      graph.workspace_bytes = greater(graph.workspace_bytes, block.workspace_bytes);
      continue;
    }
    const int a = axis_to_split(low.problem);
    if (a < 0) return std::nullopt;
    const Index extent = low.problem.axes[a].output_extent;
    Node high = low;
    high.narrow(a, (extent + 1) / 2, extent);
    low.narrow(a, 0, (extent + 1) / 2);
    waiting.insert(waiting.end(), {high, low});
  }
  return graph;
}

std::optional<Graph> within(const Room& room, const Node& whole, const Lowering& lowered) {
  Graph graph = lowered(whole);
  for (const Index bytes : {room.wanted, room.limit}) {
    if (graph.workspace_bytes <= bytes) return graph;
    if (room.overlaps || graph.workspace_bytes / most_blocks > bytes) continue;
    if (auto blocks = in_blocks(whole, lowered, bytes)) return blocks;
  }
  return std::nullopt;
}

}  // namespace faltung::detail
