#include "mpi/partition.hpp"

#include <algorithm>
#include <utility>

#include "core/call/messages.hpp"

namespace faltung::detail::distributed {
namespace {

struct Layout {
  Indices extents;
  Indices strides;

  bool empty() const { return std::find(extents.begin(), extents.end(), 0) != extents.end(); }
};

void check_line_up(const ProcessGrid& grid, const std::vector<Layout>& blocks, const std::string& name, bool is_split) {
  const int rank = static_cast<int>(blocks[0].extents.size());
  for (int r = 0; r < grid.size(); ++r) {
    const Indices& extents = blocks[r].extents;
    if (is_split ? std::ssize(extents) == rank : extents == blocks[0].extents) continue;
    reject(name,
           is_split ? ": the blocks do not line up" : ": with fewer axes than the others it is whole on each rank",
           ": rank ", r, " has the extents ", extents, " and rank 0 has ", blocks[0].extents);
  }
  if (is_split && grid.dimensions() > rank) {
    reject("communicator: it has ", grid.dimensions(), " dimensions, but ", name, " has only ", rank, " axes");
  }
  for (int r = 0; r < grid.size(); ++r) {
    for (int a = 0; a < rank; ++a) {
      const int first = grid.coordinate(r, a) * grid.pitch(a);
      if (blocks[r].extents[a] == blocks[first].extents[a]) continue;
      reject(name, ": the blocks do not line up: on axis ", Ordinal{a}, ", rank ", r, " has extent ",
             blocks[r].extents[a], " and rank ", first, ", in the same place, has ", blocks[first].extents[a]);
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

void check_order(const std::vector<Layout>& blocks, const Indices& order, const std::string& name) {
  for (std::size_t r = 0; r < blocks.size(); ++r) {
    const Layout& block = blocks[r];
    Index outer = -1;
    for (const Index a : order) {
      if (block.empty() || block.extents[a] == 1) continue;
      if (outer >= 0 && magnitude(block.strides[outer]) < magnitude(block.strides[a])) {
        reject(name, ": the blocks differ in layout: rank ", r, " has the strides ", block.strides,
               ", but on another, axis ", Ordinal{outer}, " has a larger stride than axis ", Ordinal{a});
      }
      outer = a;
    }
  }
}

}  // namespace

Partition::Partition(const ProcessGrid& grid, const TensorView& block, const std::string& name, Role role,
                     bool is_split)
    : grid_(&grid) {
  const std::vector<Layout> blocks = grid.gather(Layout{block.extents, block.strides});
  check_line_up(grid, blocks, name, is_split);
  for (int a = 0; a < block.rank(); ++a) {
    std::vector<Index>& starts = starts_[a] = {0};
    for (int c = 0; c < (is_split ? grid.ranks_along(a) : 1); ++c) {
      const int first = c * grid.pitch(a);
      starts.push_back(starts.back() + blocks[first].extents[a]);
    }
    extents_.push_back(starts.back());
    const int own = is_split ? grid.coordinate(grid.rank(), a) : 0;
    block_.push_back({starts[own], starts[own + 1]});
  }
  order_ = order_of_strides(blocks, extents_);
  if (role == Role::input) check_order(blocks, order_, name);
}

bool Partition::is_thin(int axis) const {
  const std::vector<Index>& starts = starts_[axis];
  return is_split(axis) &&
         std::ranges::adjacent_find(starts, [](Index a, Index b) { return b != a + 1; }) == starts.end();
}

void Partition::broadcast(int axis) {
  starts_[axis] = {0, 1};
  extents_[axis] = 1;
  block_[axis] = {0, 1};
}

Range Partition::outputs(const Axis& whole, bool is_adjoint) const {
  const Index anchor = whole.origin + whole.centre * whole.dilation;
  const Index count = is_adjoint ? whole.input_extent : whole.output_extent;
  const auto first_from = [&](Index input) {
    if (input == 0) return Index{0};
    if (input == extents_[whole.user_axis]) return count;
    const Index position = is_adjoint ? anchor + input * whole.step : input * whole.upsample - anchor;
    return lesser(ceil_div(greater<Index>(position, 0), is_adjoint ? whole.upsample : whole.step), count);
  };
  return {first_from(block_[whole.user_axis].begin), first_from(block_[whole.user_axis].end)};
}

std::vector<Tile> Partition::tiles(const Box& box, int rank) const {
  std::vector<Tile> tiles{{rank, box, box}};
  for (int a = 0; a < std::ssize(box); ++a) {
    const std::vector<Index>& starts = starts_[a];
    const std::vector<Tile> uncut = std::exchange(tiles, {});
    for (Index begin = box[a].begin, end = 0; begin < box[a].end; begin = end) {
      const Index shift = floor_div(begin, extents_[a]) * extents_[a];
      const auto next = std::ranges::upper_bound(starts, begin - shift);
      const int away = is_split(a) ? static_cast<int>(next - starts.begin()) - 1 - grid_->coordinate(rank, a) : 0;
      end = lesser(box[a].end, *next + shift);
      for (Tile tile : uncut) {
        tile.rank += away * grid_->pitch(a);
        tile.box[a] = {begin, end};
        tile.in_array[a] = {begin - shift, end - shift};
        tile.crossed += away != 0 || shift != 0 ? 1 : 0;
        tiles.push_back(tile);
      }
    }
  }
  return tiles;
}

TensorView Partition::outline(const TensorView& block) const {
  TensorView whole = block;
  whole.extents = extents_;
  for (int i = 0; i < block.rank(); ++i) whole.strides[order_[i]] = block.rank() - i;
  return whole;
}

}  // namespace faltung::detail::distributed
