#include "mpi/partition.hpp"

#include <algorithm>

#include "core/call/messages.hpp"

namespace faltung::detail::distributed {
namespace {

struct Layout {
  Indices extents;
  Indices strides;

  bool empty() const { return std::find(extents.begin(), extents.end(), 0) != extents.end(); }
};

void check_line_up(const ProcessGrid& grid, const std::vector<Layout>& blocks) {
  const int rank = static_cast<int>(blocks[0].extents.size());
  if (grid.dimensions() > rank) {
    reject("communicator: it has ", grid.dimensions(), " dimensions, but the input has only ", rank, " axes");
  }
  for (int r = 0; r < grid.size(); ++r) {
    const Indices& extents = blocks[r].extents;
    if (static_cast<int>(extents.size()) != rank) {
      reject("input: the blocks do not line up: rank ", r, " has the extents ", extents, " and rank 0 has ",
             blocks[0].extents);
    }
  }
  for (int r = 0; r < grid.size(); ++r) {
    for (int a = 0; a < rank; ++a) {
      const int first = grid.coordinate(r, a) * grid.pitch(a);
      if (blocks[r].extents[a] == blocks[first].extents[a]) continue;
      reject("input: the blocks do not line up: on axis ", a, ", rank ", r, " has extent ", blocks[r].extents[a],
             " and rank ", first, ", in the same place, has ", blocks[first].extents[a]);
    }
  }
}

/// A block of one layer has the same stride on two axes, where the whole array has not. The layer's is the inner one.
Indices order_of_strides(const std::vector<Layout>& blocks, const Indices& whole) {
  Index stride[max_rank] = {};
  Index thickest[max_rank] = {};
  for (const Layout& block : blocks) {
    for (std::size_t a = 0; a < whole.size() && !block.empty(); ++a) {
      stride[a] = greater(stride[a], magnitude(block.strides[a]));
      thickest[a] = greater(thickest[a], block.extents[a]);
    }
  }
  const auto lies_within = [&](Index a, Index b) {
    if (stride[a] != stride[b]) return stride[a] < stride[b];
    return stride[a] != 0 && thickest[a] == 1 && whole[a] > 1 && thickest[b] > 1;
  };
  Indices order;
  for (std::size_t a = 0; a < whole.size(); ++a) {
    order.push_back(static_cast<Index>(a));
    for (std::size_t i = a; i > 0 && lies_within(order[i - 1], order[i]); --i) std::swap(order[i - 1], order[i]);
  }
  return order;
}

/// The bits of a sum follow the order of the strides, so all blocks must have the same.
void check_order(const std::vector<Layout>& blocks, const Indices& order) {
  for (std::size_t r = 0; r < blocks.size(); ++r) {
    const Layout& block = blocks[r];
    Index outer = -1;
    for (const Index a : order) {
      if (block.empty() || block.extents[a] == 1) continue;
      if (outer >= 0 && magnitude(block.strides[outer]) < magnitude(block.strides[a])) {
        reject("input: the blocks differ in layout: rank ", r, " has the strides ", block.strides,
               ", but on another, axis ", outer, " has a larger stride than axis ", a);
      }
      outer = a;
    }
  }
}

}  // namespace

Partition::Partition(const ProcessGrid& grid, const TensorView& block) {
  const std::vector<Layout> blocks = grid.gather(Layout{block.extents, block.strides});
  check_line_up(grid, blocks);
  for (int a = 0; a < block.rank(); ++a) {
    starts_[a] = {0};
    for (int c = 0; c < grid.ranks_along(a); ++c) {
      const int first = c * grid.pitch(a);
      starts_[a].push_back(starts_[a].back() + blocks[first].extents[a]);
    }
    extents_.push_back(starts_[a].back());
  }
  order_ = order_of_strides(blocks, extents_);
  check_order(blocks, order_);
}

Range Partition::outputs(const Axis& whole, int coordinate) const {
  const auto first_from = [&](Index sample) {
    if (sample == 0) return Index{0};
    if (sample == whole.input_extent) return whole.output_extent;
    const Index distance = sample - whole.origin - whole.centre * whole.dilation;
    return lesser(ceil_div(greater<Index>(distance, 0), whole.step), whole.output_extent);
  };
  const Range own = samples(whole.user_axis, coordinate);
  return {first_from(own.begin), first_from(own.end)};
}

TensorView Partition::outline(const TensorView& block) const {
  TensorView whole = block;
  whole.extents = extents_;
  for (int i = 0; i < block.rank(); ++i) whole.strides[order_[i]] = block.rank() - i;
  return whole;
}

}  // namespace faltung::detail::distributed
