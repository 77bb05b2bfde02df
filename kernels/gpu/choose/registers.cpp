#include "kernels/gpu/choose/registers.hpp"

#include "kernels/gpu/choose/walks/walk.hpp"

namespace faltung::detail::gpu {
namespace {

/// Each scheduler of a multiprocessor has its own part of the registers, and hands them out in steps.
constexpr int schedulers = 4;
constexpr int granule = 8;

int registers_a_lane(const Spec& spec, const DeviceProperties& device) {
  return device.registers_per_multiprocessor / schedulers / spec.warp;
}

}  // namespace

int registers_of(const Design& design) {
  const Spec& spec = design.spec;
  const TapCost& cost = design.cost;
  const int sums = cost.words * spec.ages() * spec.outputs_a_thread();
  const int state = (spec.stacks_middle ? 48 : 32) + (spec.streams && spec.weights_in_memory ? 16 : 0);
  const WalkRules& rules = rules_of(spec.walk);
  const bool can_shrink = spec.outputs_a_thread() > 1;
  const int slack = can_shrink && rules.needs_slack(design) ? 24 + (spec.streams ? sums * 2 / 5 : 0) : 0;
  return sums + cost.words * rules.samples(design) + state + slack + cost.spare_registers;
}

int blocks_by_registers(const Design& design, const DeviceProperties& device) {
  const Spec& spec = design.spec;
  const int registers = registers_of(design);
  if (registers > most_registers) return 0;
  const int warps = registers_a_lane(spec, device) / round_up(registers, granule) * schedulers;
  return warps * spec.warp / spec.threads();
}

int granted_registers(const Spec& spec, const DeviceProperties& device) {
  const int warps = ceil_div(spec.blocking.blocks * spec.threads() / spec.warp, schedulers);
  return lesser(registers_a_lane(spec, device) / warps / granule * granule, 255);
}

}  // namespace faltung::detail::gpu
