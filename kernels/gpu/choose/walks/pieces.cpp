#include "kernels/gpu/choose/walks/pieces.hpp"

#include <cmath>
#include <utility>
#include <vector>

#include "kernels/gpu/choose/fitting.hpp"

namespace faltung::detail::gpu {
namespace {

/// The multiply-adds in the loop of one piece. All pieces share the instruction cache, and the time to compile.
constexpr int unrolled_a_piece = 768;

const WalkInPieces& rules_in_pieces(const Spec& spec) { return static_cast<const WalkInPieces&>(rules_of(spec.walk)); }

/// The time of a piece for each of its outputs, in multiply-adds of floats: a soft maximum of those and of its reads
/// from shared memory.
double time_of_taps(const Spec& piece, TapCost cost) {
  const Blocking& blocking = piece.blocking;
  const double rows = 1.0 * (blocking.items - 1) * lesser(piece.step_y, blocking.unrolled_y) + blocking.unrolled_y;
  const double window =
      1.0 * blocking.columns * piece.step_x + (blocking.unrolled_x - 1.0) * lesser(piece.dilation_x, blocking.columns);
  const double reads = rows * window / (blocking.items * blocking.columns * blocking.unrolled_y * blocking.unrolled_x);
  const double arithmetic = cost.operations * piece.sum_bytes / 4.0;
  const double memory = 3.55 * reads * greater(piece.staged_bytes / 4, 1);
  return piece.taps_y * piece.taps_x * std::cbrt(std::pow(arithmetic, 3) + std::pow(memory, 3));
}

/// The constants are a fit to the times of 1,000 tiles for 28 filters on an H200. It leaves an error of 7%, and its
/// choice is 5% behind the best of those tiles.
double time_of(const Design& design, TapCost cost, const DeviceProperties& device) {
  const Spec& spec = design.spec;
  const Blocking& blocking = spec.blocking;
  const Frame frame = frame_of(spec);
  const double outputs = 1.0 * frame.outputs_x * frame.outputs_y;
  double taps = 0;
  double samples = 0;
  double rows = 0;
  double tiles = 0;
  for (const auto& [which, count] : rules_in_pieces(spec).pieces(spec)) {
    const Spec piece = piece_of(spec, which);
    const Frame tile = frame_of(piece);
    taps += count * tile.outputs_x * tile.outputs_y * time_of_taps(piece, cost);
    if (which == Piece::column) continue;
    samples += count * tile.rows * tile.columns;
    rows += count * tile.rows * tile.columns / tile.outputs_x;
    tiles += std::ceil(count);
  }

  const double each = design.blocks_a_chunk() / device.multiprocessors;
  const double resident = lesser<double>(blocking.blocks, std::ceil(each));
  const bool has_long_runs = blocking.columns > spec.sums_a_pack();
  const double loads = samples * spec.staged_bytes / 4 * (3.9 + 9.2 / (resident * blocking.stages)) + 232 * rows;
  const double stores = has_long_runs ? 1.6 * outputs * spec.sum_bytes / 4 : 0;
  double time = taps * (1 + 72 / (resident * frame.threads)) + loads + stores + 216 * tiles * frame.threads;
  time *= 1 + 0.14 / resident;                                 // few blocks work during a barrier
  time *= frame.threads % 128 != 0 ? 1 + 0.15 / resident : 1;  // the four schedulers get unequal shares
  time *= has_long_runs && blocking.threads_x < 8 ? 1.22 : 1;  // the rows that a warp reads meet in the banks
  return time * (each + 0.8 * resident);
}

/// Runs of one or three 16-byte packs: an odd number, so that a warp's reads meet in no bank.
int columns_of(const Spec& spec, int packs) {
  const int columns = packs * spec.sums_a_pack();
  return round_up(spec.step_x % 2 == 0 ? greater(columns / 2, 1) : columns, spec.fewest_columns());
}

/// The work of a thread, and the ring that its rows come through.
std::vector<Blocking> thread_blockings(const Spec& spec) {
  const int most_in_ring = rules_in_pieces(spec).most_in_ring;
  std::vector<Blocking> all;
  for (const int packs : {1, 3}) {
    for (const int items : {1, 2, 3, 4, 5, 6, 8, 12, 16}) {
      if (packs * items > 18) continue;  // larger ones gain nothing, and compile slowly
      for (int steps = 1; steps <= most_in_ring; ++steps) {
        for (int stages = 1; stages <= most_in_ring; ++stages) {
          all.push_back({.columns = columns_of(spec, packs), .items = items, .steps = steps, .stages = stages});
        }
      }
    }
  }
  return all;
}

}  // namespace

bool WalkInPieces::accept(Design& design, const Problem& problem, const Hints& /*hints*/) const {
  design.spec.factor_y = static_cast<int>(design.mapping.y.first_weight);
  design.spec.factor_x = static_cast<int>(design.mapping.x.first_weight);
  return problem.form == form && problem.filtered_rank() == 2 && !problem.renormalize && design.mapping.x.filtered;
}

/// The row and the longest piece along y are each unrolled as a dense filter of their taps is.
void WalkInPieces::unroll(Design& design, int unrolled, TapCost cost, const DeviceProperties& /*device*/) const {
  Spec& spec = design.spec;
  const auto blocking_for = [&](Piece piece) {
    Spec part = piece_of(spec, piece);
    unroll_largest_box(part, unrolled, cost, [] { return true; });  // the whole tile is known to fit the registers
    return part.blocking;
  };
  spec.blocking.unrolled_x = blocking_for(Piece::row).unrolled_x;
  spec.blocking.unrolled_y = blocking_for(longest_along_y(spec)).unrolled_y;
}

/// Measured on Hopper, the other walks are level at about 66 rows of floats or 44 of doubles, and far behind at twice
/// that. A long row costs them less.
bool is_faster_in_pieces(const Design& outline) {
  const Spec& spec = outline.spec;
  if (rules_in_pieces(spec).wastes_loads(spec)) return false;
  const int words = spec.sum_bytes / 4;
  return spec.taps_y * (1 + words) > 132 || spec.taps_x * words > 200;
}

std::optional<Design> fastest_in_pieces(const Design& outline, TapCost cost, const DeviceProperties& device) {
  std::optional<Design> best;
  double least = 0;
  Design design = outline;
  design.spec.warp = device.warp_width;
  for (const Blocking& thread : thread_blockings(outline.spec)) {
    for (const int threads_x : {4, 8, 16, 32, 64}) {
      for (const int threads : {64, 128, 256, 384, 512}) {
        Blocking& blocking = design.spec.blocking = thread;
        blocking.threads_x = threads_x;
        blocking.threads_y = threads / threads_x;
        // Tiles of equal height, unless that only leaves a scheduler short of a warp.
        const int even = even_threads_y(design, blocking.threads_y);
        if (even * 8 < blocking.threads_y * 7) blocking.threads_y = even;
        if (!fits_device(design, cost, device)) break;
        Design other = finished(design, unrolled_a_piece, cost, device);
        const double time = time_of(other, cost, device);
        if (best && time >= least) continue;
        least = time;
        best = std::move(other);
      }
    }
  }
  return best;
}

}  // namespace faltung::detail::gpu
