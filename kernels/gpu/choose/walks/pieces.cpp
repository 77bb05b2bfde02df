#include "kernels/gpu/choose/walks/pieces.hpp"

#include <cmath>

namespace faltung::detail::gpu {

bool WalkInPieces::accept(Design& design, const Problem& problem, const Hints& /*hints*/) const {
  design.spec.factor_y = static_cast<int>(design.mapping.y.first_weight);
  design.spec.factor_x = static_cast<int>(design.mapping.x.first_weight);
  return problem.form == form && problem.filtered_rank() == 2 && !problem.renormalize && design.mapping.x.filtered;
}

template <class Measure>
double WalkInPieces::per_output(const Spec& spec, const Measure& measure) const {
  double sum = 0;
  for (const auto& [which, tiles] : pieces(spec)) {
    const Spec piece = piece_of(spec, which);
    sum += tiles * piece.blocking.items / spec.blocking.items * measure(piece);
  }
  return sum;
}

double WalkInPieces::repeated_work(const Spec& spec) const {
  return per_output(spec, [](const Spec& piece) { return piece.taps_y * piece.taps_x; }) - spec.taps_y - spec.taps_x;
}

double WalkInPieces::reads_per_output(const Design& design) const { return per_output(design.spec, dense_reads); }

WalkRules::Loads WalkInPieces::loads(const Spec& spec) const {
  Loads all{};
  for (const auto& [which, tiles] : pieces(spec)) {
    if (which == Piece::column) continue;
    const Frame tile = frame_of(piece_of(spec, which));
    all = {all.rows + tiles * tile.rows, all.samples + tiles * tile.rows * tile.columns, all.stages + std::ceil(tiles)};
  }
  return all;
}

/// The row and the longest piece along y are each unrolled as a dense filter of their taps is.
void WalkInPieces::unroll(Design& design, const DeviceProperties& /*device*/) const {
  Spec& spec = design.spec;
  const auto blocking_for = [&](Piece piece) {
    Spec part = piece_of(spec, piece);
    // The whole tile is known to fit the registers.
    unroll_largest_box(part, design.choice.unrolled, design.cost.operations, [] { return true; });
    return part.blocking;
  };
  spec.blocking.unrolled_x = blocking_for(Piece::row).unrolled_x;
  spec.blocking.unrolled_y = blocking_for(longest_along_y(spec)).unrolled_y;
}

/// All pieces share the instruction cache and the time to compile, so their loops are short.
Choice WalkInPieces::suited(const Spec& spec, Choice choice) const {
  constexpr int most_packs = 18;
  choice.items = lesser(choice.items, greater(most_packs * spec.sums_a_pack() / choice.columns, 1));
  choice.steps = lesser(choice.steps, most_in_ring);
  choice.stages = lesser(choice.stages, most_in_ring);
  choice.unrolled = 768;
  choice.along_x = choice.shares_x_pass = false;
  return choice;
}

/// On Hopper, the other walks are level at about 66 rows of floats or 44 of doubles, and far behind at twice that. A
/// long row costs them less.
bool is_faster_in_pieces(const Design& outline) {
  const Spec& spec = outline.spec;
  if (static_cast<const WalkInPieces&>(rules_of(spec.walk)).wastes_loads(spec)) return false;
  const int words = spec.sum_bytes / 4;
  return spec.taps_y * (1 + words) > 132 || spec.taps_x * words > 200;
}

}  // namespace faltung::detail::gpu
