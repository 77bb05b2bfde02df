#include "mpi/share.hpp"

#include <limits>

#include "core/call/messages.hpp"

namespace faltung::detail::distributed {
namespace {

/// With `Extent::full` an anchor may lie in a halo itself, and the arms that cross there in a corner.
bool reads_corners(const Agreement& agreement) {
  bool corners = agreement.halo.corners;
  for (int a = 0; a < agreement.geometry.rank; ++a) {
    const Axis& axis = agreement.geometry.axes[a];
    const Index first_anchor = axis.origin + axis.centre * axis.dilation;
    corners |= first_anchor < 0 || first_anchor + (axis.output_extent - 1) * axis.step >= axis.input_extent;
  }
  return corners;
}

}  // namespace

Share::Share(const ProcessGrid& grid, const Partition& partition, const Agreement& agreement, const TensorView& input)
    : block{{}, input.strides, 0, true}, order_(partition.order()), element_bytes_(input.element_bytes) {
  for (int a = 0; a < input.rank(); ++a) interior.push_back({});
  if (input.empty() || agreement.canonical.empty()) return;
  for (int a = 0; a < input.rank(); ++a) {
    splits_.emplace_back(partition, agreement.geometry.axes[a], grid.coordinate(grid.rank(), a), grid.ranks_along(a),
                         agreement.window[a]);
    block.box.push_back(splits_[a].samples);
  }
  add_messages(grid, reads_corners(agreement), true);
  outgoing = {0, bytes};
  add_messages(grid, reads_corners(agreement), false);
  incoming = {outgoing.end, bytes};
  add_rims();
}

Patch Share::reserve(const Box& box) {
  Patch patch{box, block.strides, bytes};
  Index count = 1;
  for (std::size_t i = order_.size(); i-- > 0;) {
    patch.strides[order_[i]] = count;
    count *= length(box[order_[i]]);
  }
  bytes += round_up<Index>(count * element_bytes_, 256);
  return patch;
}

// A direction has a digit in base 3 for each axis: the message travels 0 nowhere, 1 down or 2 up.
void Share::add_messages(const ProcessGrid& grid, bool corners, bool sending) {
  int directions = 1;
  for (int a = 0; a < grid.dimensions(); ++a) directions *= 3;
  for (int direction = 1; direction < directions; ++direction) {
    Box box = block.box;
    int peer = grid.rank();
    int axes_crossed = 0;
    for (int a = 0, digits = direction; digits != 0; ++a, digits /= 3) {
      if (digits % 3 == 0) continue;
      const Neighbour& neighbour = (digits % 3 == 1) == sending ? splits_[a].low : splits_[a].high;
      box[a] = sending ? neighbour.sent : neighbour.received;
      peer += (neighbour.coordinate - grid.coordinate(grid.rank(), a)) * grid.pitch(a);
      ++axes_crossed;
    }
    const Index size = volume(box) * element_bytes_;
    if (size == 0 || (axes_crossed > 1 && !corners)) continue;
    if (size > std::numeric_limits<int>::max()) {
      fail(ErrorCode::unsupported, "input: one face of its halo has ", size, " bytes, but a message holds 2 GiB");
    }
    (sending ? sends : receives).push_back({peer, direction, reserve(box), size});
  }
}

// The outermost axis is peeled first, so that the largest slabs have the longest rows.
void Share::add_rims() {
  for (std::size_t a = 0; a < splits_.size(); ++a) interior[a] = splits_[a].written;
  for (const Index axis : order_) {
    const Split& split = splits_[axis];
    for (const Range side :
         {Range{split.written.begin, split.interior.begin}, Range{split.interior.end, split.written.end}}) {
      Box outputs = interior;
      outputs[axis] = side;
      if (volume(outputs) == 0) continue;
      Box samples;
      for (std::size_t a = 0; a < splits_.size(); ++a) samples.push_back(splits_[a].samples_for(outputs[a]));
      rims.push_back({outputs, reserve(samples)});
    }
    interior[axis] = split.interior;
  }
}

Canonical Share::call_for(const Region& region, const Agreement& agreement, const TensorView& output) const {
  Canonical canonical = agreement.canonical;
  Node& node = canonical.whole();
  for (Axis& axis : std::span(node.problem.axes, node.problem.rank)) {
    const int a = axis.user_axis;
    const Range wanted = region.outputs[a];
    const Range held = axis.filtered ? region.input.box[a] : wanted;
    Axis part = splits_[a].axis_for(wanted, held);
    part.input_stride = region.input.strides[a];
    part.output_stride = output.strides[a];
    part.first_weight = axis.first_weight;
    part.bank_stride = axis.bank_stride;
    node.input.advance((held.begin - region.input.box[a].begin) * part.input_stride);
    node.output.advance(part.first_index * part.output_stride);
    node.weights.advance(wanted.begin * part.bank_stride);
    axis = part;
  }
  return canonical;
}

}  // namespace faltung::detail::distributed
