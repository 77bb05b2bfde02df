// The walk over a long 2-D star: the part of its arm along y above the centre, its arm along x, and the part below.
// Their tiles take turns in shared memory, and the sums stay in registers.
#include "kernels/gpu/choose/walks/dense.hpp"

namespace faltung::detail::gpu {
namespace {

constexpr Piece all_pieces[] = {Piece::above, Piece::row, Piece::below};

template <class Measure>
double sum_over_pieces(const Spec& spec, const Measure& measure) {
  double sum = 0;
  for (const Piece piece : all_pieces) sum += measure(piece_of(spec, piece));
  return sum;
}

class CrossWalk final : public DenseWalk {
 public:
  constexpr CrossWalk() : DenseWalk(Walk::cross, "cross", TileSource::in_pieces) {}

  bool accept(Design& design, const Problem& problem, const Hints& /*hints*/) const override {
    Spec& spec = design.spec;
    spec.centre_y = static_cast<int>(design.mapping.y.centre);
    spec.centre_x = static_cast<int>(design.mapping.x.centre);
    spec.factor_y = static_cast<int>(design.mapping.y.first_weight);
    spec.factor_x = static_cast<int>(design.mapping.x.first_weight);
    spec.compact_loads = true;  // each arm has a loader
    return problem.form == Form::star && problem.filtered_rank() == 2 && design.mapping.x.filtered;
  }

  int work(const Design& design) const override { return design.spec.taps_y + design.spec.taps_x; }
  int samples(const Design& design) const override { return design.spec.outputs_a_thread(); }
  bool needs_slack(const Design& /*design*/) const override { return false; }

  double repeated_work(const Spec& spec) const override {
    return sum_over_pieces(spec, [](const Spec& piece) { return piece.taps_y * piece.taps_x; }) - spec.taps_y -
           spec.taps_x;
  }

  double reads_per_output(const Design& design) const override { return sum_over_pieces(design.spec, dense_reads); }

  Loads loads(const Spec& spec) const override {
    return {sum_over_pieces(spec, [](const Spec& piece) { return frame_of(piece).rows; }),
            sum_over_pieces(spec, [](const Spec& piece) { return frame_of(piece).rows * frame_of(piece).columns; }),
            std::size(all_pieces)};
  }

  /// The row and the longer piece along y are each unrolled as a dense filter of their taps is.
  void unroll(Design& design, const DeviceProperties& /*device*/) const override {
    Spec& spec = design.spec;
    const auto blocking_for = [&](Piece piece) {
      Spec part = piece_of(spec, piece);
      // The whole tile is known to fit the registers.
      unroll_largest_box(part, design.choice.unrolled, design.cost.operations, [] { return true; });
      return part.blocking;
    };
    spec.blocking.unrolled_x = blocking_for(Piece::row).unrolled_x;
    spec.blocking.unrolled_y = blocking_for(2 * spec.centre_y >= spec.taps_y ? Piece::above : Piece::below).unrolled_y;
  }

  /// All pieces share the instruction cache and the time to compile, so their loops are short.
  Choice suited(const Spec& spec, Choice choice) const override {
    constexpr int most_packs = 18;
    choice.items = lesser(choice.items, greater(most_packs * spec.sums_a_pack() / choice.columns, 1));
    choice.steps = choice.stages = 1;
    choice.unrolled = 768;
    choice.along_x = choice.shares_x_pass = false;
    return choice;
  }
};

}  // namespace

const WalkRules& cross_walk() {
  static constexpr CrossWalk rules;
  return rules;
}

}  // namespace faltung::detail::gpu
