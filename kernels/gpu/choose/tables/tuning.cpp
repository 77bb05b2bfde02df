#include "kernels/gpu/choose/tables/tuning.hpp"

namespace faltung::detail::gpu {
namespace {

using enum Walk;
using enum Niche;

constexpr TuningRow nvidia_rows[] = {
#include "kernels/gpu/choose/tables/nvidia.inc"
};

constexpr TuningRow amd_rows[] = {
#include "kernels/gpu/choose/tables/amd.inc"
};

bool serves(const Kind& row, const Kind& kind) {
  if (row.niche != kind.niche) return false;
  return row.niche == wide ? row == kind : row.niche == none || kind.taps_y <= row.taps_y;
}

/// The number of filtered axes counts most, then the walk, the sizes of the types, the stride and the taps. A row with
/// fewer taps is a worse guide than one with more, since its tile may not fit the registers.
double distance(const Kind& row, const Kind& kind) {
  const auto taps = [](int tuned, int given) {
    if ((tuned == 0) != (given == 0)) return 1000.0;
    return tuned == 0 ? 0 : octaves(tuned + 1, given + 1) * (tuned < given ? 1.5 : 1);
  };
  return taps(row.taps_z, kind.taps_z) + taps(row.taps_y, kind.taps_y) + taps(row.taps_x, kind.taps_x) +
         (row.walk == kind.walk ? 0 : 100) + 8 * octaves(row.sum_bytes, kind.sum_bytes) +
         octaves(row.sample_bytes, kind.sample_bytes) + 3 * octaves(row.step, kind.step);
}

}  // namespace

std::span<const TuningRow> tuning_table(std::string_view architecture) {
  if (architecture.starts_with("gfx")) return amd_rows;
  return nvidia_rows;
}

const TuningRow* nearest_row(std::span<const TuningRow> table, const Kind& kind) {
  const TuningRow* nearest = nullptr;
  for (const TuningRow& row : table) {
    if (serves(row.kind, kind) && (!nearest || distance(row.kind, kind) < distance(nearest->kind, kind)))
      nearest = &row;
  }
  return nearest;
}

}  // namespace faltung::detail::gpu
