// What the walks share that take a long 2-D filter in pieces, each a dense filter along one axis.
#pragma once

#include "kernels/gpu/choose/walks/dense.hpp"

namespace faltung::detail::gpu {

class WalkInPieces : public DenseWalk {
 public:
  constexpr WalkInPieces(Walk id, const char* title, Form filter, int ring)
      : DenseWalk(id, title, TileSource::in_pieces), form(filter), most_in_ring(ring) {}

  bool accept(Design& design, const Problem& problem, const Hints& hints) const override;
  int work(const Design& design) const final { return design.spec.taps_y + design.spec.taps_x; }
  bool needs_slack(const Design& /*design*/) const final { return false; }
  double repeated_work(const Spec& spec) const final;
  double reads_per_output(const Design& design) const final;
  Loads loads(const Spec& spec) const final;
  void unroll(Design& design, const DeviceProperties& device) const final;
  Choice suited(const Spec& spec, Choice choice) const final;

  /// The pieces of a block, each with how many tiles of it there are.
  virtual std::vector<std::pair<Piece, double>> pieces(const Spec& spec) const = 0;

  virtual Piece longest_along_y(const Spec& spec) const = 0;

  /// Whether the stride or the dilation has the pieces load mostly samples that they have no use for.
  virtual bool wastes_loads(const Spec& spec) const = 0;

  Form form;
  int most_in_ring;  ///< the stages, and the rows of a thread in each

 private:
  /// The sum of `measure(piece)` over the outputs of all pieces, for each output of the whole.
  template <class Measure>
  double per_output(const Spec& spec, const Measure& measure) const;
};

/// Whether an outline for TileSource::in_pieces is faster than a list, or than a separable filter that streams.
bool is_faster_in_pieces(const Design& outline);

}  // namespace faltung::detail::gpu
