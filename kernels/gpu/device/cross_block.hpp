// A block that takes a long 2-D star piece by piece.
#pragma once

#include "kernels/gpu/device/accumulators.hpp"
#include "kernels/gpu/device/shared_weights.hpp"
#include "kernels/gpu/device/tile_loader.hpp"
#include "kernels/gpu/device/tile_storer.hpp"

namespace faltung::detail::gpu {

/// Describes a piece of the filter S as a kernel of its own.
template <class S, Piece piece>
struct PieceOf : S {
  FALTUNG_INLINE static constexpr Spec spec() { return piece_of(S::spec(), piece); }
};

/// A tile with a long halo along both axes would be nearly all halo. So the tiles of the pieces take turns in shared
/// memory, and the dense walk does each.
template <class S>
class CrossBlock {
 public:
  FALTUNG_DEVICE CrossBlock(const StreamArguments& arguments, const WeightsFor<S>& given, const ThreadBlock& block)
      : arguments_(arguments), given_(given), block_(block) {}

  FALTUNG_DEVICE void run() const {
    stage_weights<S>(arguments_, block_, given_.values);
    Sum sums[items][columns] = {};
    add_arm<Piece::above>(sums);
    add_arm<Piece::row>(sums);
    add_arm<Piece::below>(sums);
    TileStorer<S>(arguments_, block_).store(sums);
  }

 private:
  using Staged = typename S::Staged;
  using Sum = typename S::Arithmetic::Sum;
  using Weight = typename S::Arithmetic::Weight;
  static constexpr int items = S::spec().blocking.items;
  static constexpr int columns = S::spec().blocking.columns;

  FALTUNG_DEVICE Frame frame() const { return frame_for<S>(arguments_); }

  /// This thread's row and column among the threads. Those that fill up the last warp repeat the last row's work.
  FALTUNG_DEVICE int thread_y() const { return lesser(thread_row<S>(frame(), thread_index()), frame().threads_y - 1); }
  FALTUNG_DEVICE int thread_x() const {
    return static_cast<int>(thread_index()) - thread_row<S>(frame(), thread_index()) * frame().threads_x;
  }

  /// What a piece loads, from the `first_row` of the whole tile on.
  template <Piece piece>
  FALTUNG_DEVICE ThreadBlock block_of(int first_row) const {
    using P = PieceOf<S, piece>;
    constexpr Spec whole = S::spec();
    constexpr int shift = whole.skew + placement_of(whole, piece).first_x * whole.dilation_x - P::spec().skew;
    ThreadBlock block = block_;
    block.input_x += shift;
    block.input_y += Index{first_row} * arguments_.y.dilation.value;
    split_columns<P>(arguments_, frame_for<P>(arguments_), block);
    return block;
  }

  /// Continues this thread's sums with the taps of a piece, whose samples are in `tile`.
  template <Piece piece>
  FALTUNG_DEVICE void add_piece(const Staged* tile, Sum (&sums)[items][columns]) const {
    using P = PieceOf<S, piece>;
    constexpr Spec spec = P::spec();
    constexpr int first = piece == Piece::row ? spec.factor_x : spec.factor_y + placement_of(S::spec(), piece).first_y;
    constexpr int pitch = frame_of(spec).pitch;
    const Weight* weights = shares_weights<S> ? shared_at<Weight>(frame().weights_at) : given_.values;
    Accumulators<P> accumulators(arguments_, weights + first);
    accumulators.resume(sums);
    accumulators.add_plane(tile + thread_y() * items * spec.step_y * pitch + thread_x() * columns * spec.step_x, 0, 0);
    accumulators.finish(sums);
  }

  /// Other blocks on the multiprocessor hide the wait for the tile.
  template <Piece piece>
  FALTUNG_DEVICE void add_arm(Sum (&sums)[items][columns]) const {
    using P = PieceOf<S, piece>;
    constexpr Placement place = placement_of(S::spec(), piece);
    if constexpr (place.taps_y > 0) {
      const ThreadBlock block = block_of<piece>(place.first_y);
      auto* tile = shared_at<Staged>(frame_for<P>(arguments_).stages_at);
      TileLoader<P>(arguments_, block).load_alone(tile, [] {});
      add_piece<piece>(tile, sums);
      sync_block();  // the next piece, or the exchange of the sums, takes the place of this one
    }
  }

  const StreamArguments& arguments_;
  const WeightsFor<S>& given_;
  const ThreadBlock& block_;
};

}  // namespace faltung::detail::gpu
