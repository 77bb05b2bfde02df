#include "kernels/gpu/choose/registers.hpp"

#include <algorithm>

namespace faltung::detail::gpu {
namespace {

/// Each scheduler of a multiprocessor has its own part of the registers, and hands them out in steps.
constexpr int schedulers = 4;
constexpr int granule = 8;

int registers_a_lane(const Spec& spec, const DeviceProperties& device) {
  return device.registers_per_multiprocessor / schedulers / spec.warp;
}

/// The samples of whole rows of taps that the compiler keeps: those that a thread's items share if several rows are
/// unrolled, and those that are read before the branches of a walk that skips.
int kept_samples(const Design& design) {
  const Spec& spec = design.spec;
  const Tiling& tiling = spec.tiling;
  const bool listed = spec.walk == Walk::listed;
  const int reach = listed ? design.list.mean_reach : (tiling.unrolled_x - 1) * lesser(spec.dilation_x, tiling.columns);
  const int row = lesser(tiling.columns * spec.step_x + reach, most_registers);
  if (spec.skips_zeros && spec.taps_share_samples()) return tiling.items * row;
  const int shared = std::clamp((listed ? spec.taps_y : tiling.unrolled_y) - spec.step_y, 0, spec.step_y);
  const int kept = (tiling.items - 1) * shared * row;
  return kept * (spec.sum_bytes == 4 ? 6 : 7) / 8 + tiling.columns;  // it reorders some taps, most with floats
}

int samples_of(const Design& design) {
  const Spec& spec = design.spec;
  const Tiling& tiling = spec.tiling;
  const int outputs = tiling.items * tiling.columns;
  const int window = tiling.columns * spec.step_x + lesser((spec.taps_x - 1) * spec.dilation_x, 8);
  if (spec.walk == Walk::cross) return outputs;
  if (spec.walk == Walk::two_pass) return tiling.steps * (tiling.columns + window);
  if (spec.walk != Walk::separable) return greater(tiling.items * window, kept_samples(design));
  return (spec.has_middle ? outputs : 0) +
         (spec.shares_x_pass ? greater(outputs + tiling.columns, window) : outputs + window + tiling.columns);
}

/// The compiler's order of some walks takes more registers than they need: those with many branches, many long rows,
/// many weights from shared memory, or a long sparse list on many planes. They are also the slowest to compile, so
/// they get room rather than a second attempt.
bool needs_slack(const Design& design, Cost cost) {
  const Spec& spec = design.spec;
  const Tiling& tiling = spec.tiling;
  if (tiling.items * tiling.columns == 1) return false;  // there is no smaller tile to take
  if (spec.in_pieces()) return false;
  if (spec.walk == Walk::separable) return tiling.items > 1 && operations_along_x(spec, cost) > 600;
  if (spec.walk == Walk::listed) {
    return spec.streams && design.work() > 50 &&
           design.work() > spec.taps_z + spec.middle_taps - 1 + spec.taps_y + spec.taps_x;
  }
  const int weights =
      spec.taps_z * tiling.unrolled_y * tiling.unrolled_x * (tiling.unrolls_middle ? spec.middle_taps : 1);
  return spec.skips_zeros || (spec.streams && spec.weights_in_memory && weights > 200);
}

}  // namespace

int registers_of(const Design& design, Cost cost) {
  const Spec& spec = design.spec;
  const int sums = cost.words * spec.ages() * spec.tiling.items * spec.tiling.columns;
  const int state = (spec.stacks_middle ? 48 : 32) + (spec.streams && spec.weights_in_memory ? 16 : 0);
  const int slack = needs_slack(design, cost) ? 24 + (spec.streams ? sums * 2 / 5 : 0) : 0;
  return sums + cost.words * samples_of(design) + state + slack + cost.spare_registers;
}

int blocks_by_registers(const Design& design, Cost cost, const DeviceProperties& device) {
  const Spec& spec = design.spec;
  const int registers = registers_of(design, cost);
  if (registers > most_registers) return 0;
  const int warps = registers_a_lane(spec, device) / round_up(registers, granule) * schedulers;
  return warps * spec.warp / spec.threads();
}

int granted_registers(const Spec& spec, const DeviceProperties& device) {
  const int warps = ceil_div(spec.tiling.blocks * spec.threads() / spec.warp, schedulers);
  return lesser(registers_a_lane(spec, device) / warps / granule * granule, 255);
}

}  // namespace faltung::detail::gpu
