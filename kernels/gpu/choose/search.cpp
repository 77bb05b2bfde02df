// Looks for a better streaming tile than the table's.
#include <utility>

#include "kernels/gpu/choose/fitting.hpp"
#include "kernels/gpu/choose/walks/walk.hpp"

namespace faltung::detail::gpu {
namespace {

/// What the search varies.
struct Variant {
  int threads;
  int threads_x;
  int layers;
  int columns;
  int items;
  int steps;
  int stages;
  int shares_x_pass;
};

/// Neighbouring outputs along a middle axis share their tiles, if it is the only one, the fastest of the outer axes,
/// and has a stride and a dilation of 1.
int most_layers(const Design& design) {
  if (!design.spec.stacks_middle) return 1;
  const Axis& axis = design.mapping.outer.front();
  const bool shares = axis.taps == design.spec.middle_taps && axis.taps > 1 && axis.step == 1 && axis.dilation == 1;
  return shares ? static_cast<int>(lesser<Index>(axis.output_extent, 8)) : 1;
}

/// The finished Design with another tile, if that fits.
std::optional<Design> varied(Design design, const Variant& variant, int unrolled, TapCost cost,
                             const DeviceProperties& device) {
  Spec& spec = design.spec;
  const int most_y = variant.threads / variant.threads_x / variant.layers;
  if (most_y == 0 || variant.layers > most_layers(design) || (spec.has_middle && variant.steps > 1) ||
      variant.columns % spec.fewest_columns() != 0) {
    return std::nullopt;
  }
  spec.shares_x_pass = variant.shares_x_pass != 0;
  Blocking& blocking = spec.blocking;
  blocking.threads_x = variant.threads_x;
  blocking.layers = variant.layers;
  blocking.columns = variant.columns;
  blocking.items = variant.items;
  blocking.threads_y = even_threads_y(design, most_y);
  blocking.steps = variant.steps;
  blocking.stages = variant.stages;
  if (!fits_device(design, cost, device)) return std::nullopt;
  const double box =
      1.0 * blocking.items * blocking.columns * cost.operations * spec.taps_z * spec.taps_y * spec.taps_x;
  return finished(std::move(design), box <= most_without_loop ? most_without_loop : unrolled, cost, device);
}

}  // namespace

Design fastest_stream(const Design& fitted, int unrolled, double margin, TapCost cost, const DeviceProperties& device) {
  const Spec& spec = fitted.spec;
  const int run = spec.sums_a_pack();
  const std::pair<int Variant::*, std::vector<int>> options[] = {
      {&Variant::layers, {1, 2, 3, 4, 6, 8}},
      {&Variant::threads_x, {6, 8, 10, 12, 16, 20, 24, 32, 40, 48, 64, 96, 128}},
      {&Variant::items, {1, 2, 3, 4, 6, 8}},
      {&Variant::threads, {128, 192, 256, 384, 512}},
      {&Variant::steps, {1, 2, 3, 4, 8}},
      {&Variant::stages, {2, 3}},
      {&Variant::shares_x_pass, {0, fitted.may_share_x_pass ? 1 : 0}},
      {&Variant::columns, {run, 3 * run}}};
  Variant best{.threads = round_up(spec.blocking.threads_x * spec.blocking.threads_y, 64),
               .threads_x = spec.blocking.threads_x,
               .layers = 1,
               .columns = spec.blocking.columns,
               .items = spec.blocking.items,
               .steps = spec.blocking.steps,
               .stages = spec.blocking.stages,
               .shares_x_pass = spec.shares_x_pass ? 1 : 0};
  Design tuned = finished(fitted, unrolled, cost, device);
  const double tuned_time = log_streaming_time(tuned, cost, device);
  Design fastest = tuned;
  double least = tuned_time;
  for (bool better = true; std::exchange(better, false);) {
    for (const auto& [field, values] : options) {
      for (const int value : values) {
        Variant variant = best;
        variant.*field = value;
        auto other = varied(fitted, variant, unrolled, cost, device);
        if (!other) continue;
        const double time = log_streaming_time(*other, cost, device);
        if (time >= least) continue;
        least = time;
        best = variant;
        fastest = std::move(*other);
        better = true;
      }
    }
  }
  return least < tuned_time - margin ? std::move(fastest) : std::move(tuned);
}

}  // namespace faltung::detail::gpu
