// The tuned kernel: one template for every shape, which is compiled ahead of time or for the exact shape.
#pragma once

#include "kernels/gpu/device/accumulators.hpp"
#include "kernels/gpu/device/cross_block.hpp"
#include "kernels/gpu/device/shared_weights.hpp"
#include "kernels/gpu/device/tile_loader.hpp"
#include "kernels/gpu/device/tile_storer.hpp"

namespace faltung::detail::gpu {

/// A block owns a tile of x and y, and streams through a chunk of z. Each input plane passes through shared memory once
/// and is added to all the output planes that it touches, which the threads keep in registers. So a sample comes from
/// memory about once, and from shared memory far less than once a tap. The order of the taps is that of the reference
/// chain, since z is the slowest filtered axis.
template <class S>
class StreamBlock {
 public:
  FALTUNG_DEVICE StreamBlock(const StreamArguments& arguments, const WeightsFor<S>& given, const ThreadBlock& block)
      : arguments_(arguments),
        given_(given),
        block_(block),
        loader_(arguments, block),
        sums_(arguments, shares_weights<S> ? shared_at<Weight>(frame().weights_at) : given.values) {}

  FALTUNG_DEVICE void run() {
    constexpr Spec spec = S::spec();
    constexpr bool may_have_stages = spec.walk == Walk::masked && spec.has_middle;
    if constexpr (spec.streams || spec.middle_taps > 1) {
      stream();
    } else if (may_have_stages && arguments_.frame.middle_taps > 1) {
      if constexpr (may_have_stages) stream();
    } else {
      do_one_tile();
    }
  }

 private:
  using Staged = typename S::Staged;
  using Sums = Accumulators<S>;
  using Weight = typename Sums::Weight;
  static constexpr bool shares_x_pass = S::spec().shares_x_pass;
  using Sample = Conditional<shares_x_pass, typename Sums::Sum, Staged>;

  /// Without z, a block may have a single tile to do. Other blocks on its multiprocessor hide its wait.
  FALTUNG_DEVICE void do_one_tile() {
    loader_.load_alone(stage(0), [&] { stage_weights<S>(arguments_, block_, given_.values); });
    add_step(samples_of(0) + corner(), 0);
    TileStorer<S> storer(arguments_, block_);
    store(storer);
  }

  /// The stages form a ring: while one is summed, the copies into the others are in flight.
  FALTUNG_DEVICE void stream() {
    constexpr Spec spec = S::spec();
    constexpr int steps_a_stage = spec.blocking.steps;
    const int middle_taps = frame().middle_taps;
    const int steps = spec.streams ? block_.outputs_z + Sums::ages - 1 : 1;
    const int stages = ceil_div(steps, steps_a_stage) * middle_taps;
    const int ahead = frame().stages - 1;
    const int mine = corner();
    TileStorer<S> storer(arguments_, block_);
    stage_weights<S>(arguments_, block_, given_.values);
    loader_.list_rim();

    int slot = ahead;  // of the next load; the one after it is summed
    int step = 0;
    int middle = 0;
    FALTUNG_NO_UNROLL
    for (int next = -1; next < stages + ahead; ++next) {
      const int following = slot == ahead ? 0 : slot + 1;
      if (next >= 0) {
        wait_for_copies<greater(spec.blocking.stages - 2, 0)>();
        if (ahead > 0 && next >= ahead) loader_.negate(next - ahead, stage(following));
        sync_block();
        if (next < stages) loader_.load(next, stage(slot));
        commit_copies();
      }
      if (next + 1 < stages) loader_.list(next + 1);
      slot = following;
      if (next < ahead) continue;
      if (ahead == 0) {
        wait_for_copies<0>();
        loader_.negate(next, stage(slot));
        sync_block();
      }

      const Sample* planes = samples_of(slot) + mine;
      const int end = lesser(step + steps_a_stage, steps);
      FALTUNG_NO_UNROLL
      do {
        if (spec.streams && (middle_taps == 1 || middle == 0)) sums_.advance();
        planes = add_step(planes, middle_taps == 1 ? 0 : middle);
        if (middle_taps > 1 && ++middle < middle_taps) break;
        middle = 0;
        if (step >= Sums::ages - 1) store(storer);
      } while (++step < end && steps_a_stage > 1);
    }
  }

  FALTUNG_DEVICE Frame frame() const { return frame_for<S>(arguments_); }

  FALTUNG_DEVICE Staged* stage(int slot) const {
    return shared_at<Staged>(frame().stages_at) + slot * frame().lines * frame().pitch;
  }

  /// What the walk reads of a stage that has arrived, and the pitch of that. All threads of the block call this.
  FALTUNG_DEVICE const Sample* samples_of(int slot) const {
    if constexpr (shares_x_pass) {
      sums_.share_x_pass(stage(slot));
      sync_block();
      return shared_at<Sample>(frame().filtered_at);
    } else {
      return stage(slot);
    }
  }
  FALTUNG_DEVICE int pitch() const { return shares_x_pass ? frame().outputs_x : frame().pitch; }

  /// This thread's first sample in a plane. The threads that fill up the last warp repeat the last row's work, and
  /// store nothing.
  FALTUNG_DEVICE int corner() const {
    constexpr int width = S::spec().blocking.columns * (shares_x_pass ? 1 : S::spec().step_x);
    constexpr int layers = S::spec().blocking.layers;
    const Frame tile = frame();
    const int row = thread_row<S>(tile, thread_index());
    const int working = lesser(row, tile.threads_y * layers - 1);
    const int layer = layer_of<S>(working);
    return (layer * tile.rows + (working - layer * tile.threads_y) * tile.thread_rows * tile.step_y) * pitch() +
           (static_cast<int>(thread_index()) - row * tile.threads_x) * width;
  }

  /// Adds the planes of one step, and returns where those of the next are.
  FALTUNG_DEVICE const Sample* add_step(const Sample* planes, int middle) {
    constexpr Spec spec = S::spec();
    constexpr int tiles = spec.walk == Walk::listed ? 1 : spec.stacked_taps();
    constexpr int unrolled = spec.blocking.unrolls_middle ? tiles : 1;
    // Such a step stores nothing to shared memory, so the compiler would keep all weights in registers for the next.
    if (spec.weights_in_memory && spec.blocking.columns == 1) sync_warp();
    FALTUNG_NO_UNROLL
    for (int stacked = 0; stacked < tiles; stacked += unrolled) {
      FALTUNG_UNROLL
      for (int n = 0; n < unrolled * spec.planes_a_step(); ++n, planes += frame().rows * pitch()) {
        sums_.add_plane(planes, n % spec.planes_a_step(), middle + stacked + n / spec.planes_a_step());
      }
    }
    return planes;
  }

  FALTUNG_DEVICE void store(TileStorer<S>& storer) const {
    typename Sums::Sum finished[Sums::items][Sums::columns];
    sums_.finish(finished);
    storer.store(finished);
  }

  const StreamArguments& arguments_;
  const WeightsFor<S>& given_;
  const ThreadBlock& block_;
  TileLoader<S> loader_;
  Sums sums_;
};

template <class S>
FALTUNG_DEVICE void run_block(const StreamArguments& arguments, const WeightsFor<S>& given, unsigned number) {
  constexpr Spec spec = S::spec();
  ThreadBlock& block = *shared_at<ThreadBlock>(frame_for<S>(arguments).block_at);
  if (thread_index() == 0) block = locate_block<S>(arguments, number);
  sync_block();
  if (block.outputs_y == 0 || block.outputs_z == 0) return;

  if constexpr (spec.in_pieces()) {
    CrossBlock<S>(arguments, given, block).run();
  } else {
    StreamBlock<S>(arguments, given, block).run();
  }
}

template <class S>
FALTUNG_DEVICE void stream_kernel(const StreamArguments& arguments, const WeightsFor<S>& given) {
  constexpr Spec spec = S::spec();
  if constexpr (spec.is_gated) {
    if (arguments.gate != nullptr && *arguments.gate == 0) return;
    FALTUNG_NO_UNROLL
    for (unsigned number = block_index(); number < arguments.blocks; number += block_count()) {
      run_block<S>(arguments, given, number);
      wait_for_copies<0>();
      sync_block();
    }
  } else {
    run_block<S>(arguments, given, block_index());
  }
}

}  // namespace faltung::detail::gpu

/// Defines the kernel `name` for the description S.
#define FALTUNG_STREAM_KERNEL(name, S)                                                           \
  FALTUNG_KERNEL(::faltung::detail::gpu::frame_of(S::spec()).threads, S::spec().blocking.blocks) \
  name(FALTUNG_IN_PLACE ::faltung::detail::gpu::StreamArguments arguments,                       \
       FALTUNG_IN_PLACE ::faltung::detail::gpu::WeightsFor<S> weights) {                         \
    using namespace ::faltung::detail::gpu;                                                      \
    stream_kernel<S>(in_place(arguments), in_place<StreamArguments>(weights));                   \
  }
