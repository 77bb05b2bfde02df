#include "kernels/gpu/launch/grid.hpp"

#include <cstdint>
#include <cstring>

#include "kernels/gpu/launch/order.hpp"

namespace faltung::detail::gpu {
namespace {

TileAxis tile_axis_of(const Axis& axis, Index phases, Index tile) {
  return {.input_extent = axis.input_extent,
          .input_stride = axis.input_stride,
          .output_extent = axis.output_extent,
          .output_stride = axis.output_stride,
          .origin = axis.origin,
          .low = Edge<Index>::of(axis.low, false, axis.input_extent),
          .high = Edge<Index>::of(axis.high, true, axis.input_extent),
          .sides = {axis.low, axis.high},
          .step = static_cast<int>(axis.step),
          .centre = static_cast<int>(axis.centre),
          .first_weight = static_cast<int>(axis.first_weight),
          .bank_stride = axis.bank_stride,
          .taps = Divisor::of(axis.taps),
          .dilation = Divisor::of(axis.dilation),
          .phases = Divisor::of(phases),
          .tiles = Divisor::of(ceil_div(axis.output_extent, phases * tile))};
}

bool is_aligned(const void* data, Index offset, int bytes) {
  return (reinterpret_cast<std::uintptr_t>(data) + offset) % bytes == 0;
}

}  // namespace

Grid::Grid(const Problem& problem, const Design& design, int multiprocessors, int resident)
    : spec_(design.spec), taps_(design.list.taps) {
  const Mapping& mapping = design.mapping;
  StreamArguments& arguments = arguments_;
  arguments.frame = frame_of(spec_);
  arguments.form = problem.form;
  const Schedule schedule = schedule_of(design, multiprocessors, resident);
  arguments.chunk = schedule.chunk;
  arguments.order = schedule.order;
  blocks_ = schedule.blocks;

  Axis x = mapping.x;
  x.output_extent *= mapping.group;
  x.origin *= mapping.group;
  x.dilation *= mapping.group;
  arguments.x = tile_axis_of(x, 1, frame().outputs_x);
  arguments.y = tile_axis_of(mapping.y, phases_of(mapping.y), frame().outputs_y);
  arguments.z = tile_axis_of(mapping.z, phases_of(mapping.z), Index{schedule.chunk} * schedule.order.chunks);
  for (const Axis& axis : mapping.outer) {
    const int tile = arguments.outer_rank == 0 ? spec_.blocking.layers : 1;
    arguments.outer[arguments.outer_rank++] = tile_axis_of(axis, 1, tile);
  }
  arguments.output_row = mapping.y.output_stride * phases_of(mapping.y);
  arguments.output_plane = mapping.z.output_stride * phases_of(mapping.z);
  arguments.input_stage = mapping.z.input_stride * mapping.z.dilation * spec_.step_z * spec_.blocking.steps;
  arguments.spread_row = Divisor::of(greater(frame().masks_x * mask_width, 1));
  for (int a = 0; a < problem.rank; ++a) {
    const Axis& axis = problem.axes[a];
    if (axis.filtered) arguments.centre_weight = static_cast<int>(axis.first_weight + axis.centre);
  }

  arguments.wide_loads = spec_.load_bytes > 0 && mapping.widest_load(spec_.staged_bytes) >= spec_.load_bytes;
  arguments.wide_stores = mapping.widest_store(spec_.output_bytes) >= spec_.store_width() * spec_.output_bytes;
}

StreamArguments Grid::arguments(const Problem& problem, const Operands& operands) const {
  StreamArguments arguments = arguments_;
  arguments.input = operands.input;
  arguments.output = operands.output;
  arguments.weights = spec_.weights_in_memory ? operands.weights : nullptr;
  arguments.gate = operands.gate;
  arguments.blocks = blocks();
  arguments.fill = Constant::of(problem.fill);
  arguments.alpha = Constant::of(problem.alpha);
  arguments.beta = Constant::of(problem.beta);
  arguments.scales = !problem.alpha.is(1);
  arguments.accumulates = !problem.beta.is(0);
  arguments.wide_loads &=
      is_aligned(operands.input, (arguments.x.origin - spec_.skew) * spec_.staged_bytes, greater(spec_.load_bytes, 1));
  arguments.wide_stores &= is_aligned(operands.output, 0, spec_.store_width() * spec_.output_bytes);
  return arguments;
}

void Grid::gather_weights(const Operands& operands, WeightParameter& weights) const {
  if (spec_.weights_in_memory) return;
  const auto* packed = static_cast<const std::byte*>(operands.host_weights);
  const std::size_t bytes = spec_.weight_bytes;
  if (spec_.weight_pitch > spec_.taps_x) {
    for (int n = 0; n < spec_.weights; ++n)
      std::memcpy(weights.values + n * bytes, packed + spec_.packed_index(n) * bytes, bytes);
  } else if (spec_.walk != Walk::listed) {
    std::memcpy(weights.values, packed, spec_.weights * bytes);
  }
  for (std::size_t n = 0; n < taps_.size(); ++n) {
    std::memcpy(weights.values + n * bytes, packed + taps_[n].packed * bytes, bytes);
  }
}

}  // namespace faltung::detail::gpu
