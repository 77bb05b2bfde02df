// The walk over a long 2-D separable filter. It takes its rows a batch at a time, and keeps them in shared memory once
// they are filtered along x. Each block filters the rows of its halo again, so its tile is as tall as will fit.
#include "kernels/gpu/choose/walks/pieces.hpp"

namespace faltung::detail::gpu {
namespace {

class TwoPassWalk final : public WalkInPieces {
 public:
  constexpr TwoPassWalk() : WalkInPieces(Walk::two_pass, "two-pass", Form::separable, 2) {}

  int samples(const Design& design) const override {
    const Blocking& blocking = design.spec.blocking;
    return blocking.steps * (blocking.columns + window_of(design.spec));
  }

  std::vector<std::pair<Piece, double>> pieces(const Spec& spec) const override {
    return {{Piece::row, 1.0 * frame_of(spec).rows / (spec.blocking.threads_y * spec.blocking.steps)},
            {Piece::column, 1}};
  }

  Piece longest_along_y(const Spec& /*spec*/) const override { return Piece::column; }

  /// With a wide dilation, the rows are nearly all halo.
  bool wastes_loads(const Spec& spec) const override { return spec.dilation_x > 8; }
};

}  // namespace

const WalkRules& two_pass_walk() {
  static constexpr TwoPassWalk rules;
  return rules;
}

}  // namespace faltung::detail::gpu
