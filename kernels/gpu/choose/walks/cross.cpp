// The walk over a long 2-D star: the part of its arm along y above the centre, its arm along x, and the part below.
// Their tiles take turns in shared memory, and the sums stay in registers.
#include "kernels/gpu/choose/walks/pieces.hpp"

namespace faltung::detail::gpu {
namespace {

class CrossWalk final : public WalkInPieces {
 public:
  constexpr CrossWalk() : WalkInPieces(Walk::cross, "cross", Form::star, 1) {}

  bool accept(Design& design, const Problem& problem, const Hints& hints) const override {
    design.spec.centre_y = static_cast<int>(design.mapping.y.centre);
    design.spec.centre_x = static_cast<int>(design.mapping.x.centre);
    design.spec.compact_loads = true;  // each arm has a loader
    return WalkInPieces::accept(design, problem, hints);
  }

  int samples(const Design& design) const override { return design.spec.outputs_a_thread(); }

  std::vector<std::pair<Piece, double>> pieces(const Spec& /*spec*/) const override {
    return {{Piece::above, 1}, {Piece::row, 1}, {Piece::below, 1}};
  }

  Piece longest_along_y(const Spec& spec) const override {
    return 2 * spec.centre_y >= spec.taps_y ? Piece::above : Piece::below;
  }

  /// With a stride, each arm loads samples that it skips.
  bool wastes_loads(const Spec& spec) const override { return greater(spec.step_y, spec.step_x) > 2; }
};

}  // namespace

const WalkRules& cross_walk() {
  static constexpr CrossWalk rules;
  return rules;
}

}  // namespace faltung::detail::gpu
