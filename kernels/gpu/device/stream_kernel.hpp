// The tuned kernel: one template for every shape, which is compiled ahead of time or for the exact shape.
#pragma once

#include <faltung/kernels/gpu/device/accumulators.hpp>
#include <faltung/kernels/gpu/device/shared_weights.hpp>
#include <faltung/kernels/gpu/device/tile_loader.hpp>
#include <faltung/kernels/gpu/device/tile_storer.hpp>

namespace faltung::detail::gpu {

/// The weights that a kernel takes as its second parameter.
template <class S, class Weight = typename S::Arithmetic::Weight>
using WeightsFor = InlineWeights<Weight, S::spec().walk == Walk::masked ? prebuilt_weight_bytes / sizeof(Weight)
                                         : S::spec().weights_in_memory  ? 1
                                                                        : greater(S::spec().weights, 1)>;

/// A block owns a tile of x and y, and streams through a chunk of z. Each input plane passes through shared memory once
/// and is added to all the output planes that it touches, which the threads keep in registers. So a sample comes from
/// memory about once, and from shared memory far less than once a tap. The order of the taps is that of the reference
/// chain, since z is the slowest filtered axis.
///
/// The stages form a ring: while one is summed, the copies into the others are in flight.
template <class S>
FALTUNG_DEVICE void stream_kernel(const StreamArguments& arguments, const WeightsFor<S>& given) {
  using Staged = typename S::Staged;
  using Sums = Accumulators<S>;
  constexpr Spec spec = S::spec();
  constexpr Tiling tiling = spec.tiling;
  const Frame frame = frame_for<S>(arguments);
  Block& block = *shared_at<Block>(frame.block_at);
  if (thread_index() == 0) block = locate_block<S>(arguments);
  sync_block();
  if (block.outputs_y == 0 || block.outputs_z == 0) return;

  const TileLoader<S> loader(arguments, block);
  TileStorer<S> storer(arguments, block);
  Sums sums(arguments, stage_weights<S>(arguments, block, given.values));

  // The threads that fill up the last warp repeat the last row's work, and store nothing.
  const int row = thread_row<S>(frame, thread_index());
  const int corner = lesser(row, frame.threads_y - 1) * frame.thread_rows * frame.step_y * frame.pitch +
                     (static_cast<int>(thread_index()) - row * frame.threads_x) * tiling.columns * spec.step_x;
  const int plane_size = frame.rows * frame.pitch;
  const int stage_size = frame.lines * frame.pitch;
  const int steps = spec.streams ? block.outputs_z + Sums::ages - 1 : 1;
  const int stages = ceil_div(steps, tiling.steps) * frame.middle_taps;
  const int ahead = frame.stages - 1;

  int slot = ahead;  // of the ring, for the next load; the one after it is summed
  int step = 0;
  int middle = 0;
  FALTUNG_NO_UNROLL
  for (int next = -1; next < stages + ahead; ++next) {
    if (next >= 0) {
      wait_for_copies<greater(tiling.stages - 2, 0)>();
      sync_block();
      if (next < stages) loader.load(next, shared_at<Staged>(0) + slot * stage_size);
      commit_copies();
    }
    if (next + 1 < stages) loader.list(next + 1);
    slot = slot == ahead ? 0 : slot + 1;
    if (next < ahead) continue;
    if (ahead == 0) {
      wait_for_copies<0>();
      sync_block();
    }

    const Staged* plane = shared_at<Staged>(0) + slot * stage_size + corner;
    const int end = lesser(step + tiling.steps, steps);
    FALTUNG_NO_UNROLL
    do {
      if (frame.middle_taps == 1 || middle == 0) sums.advance();
      FALTUNG_UNROLL
      for (int phase = 0; phase < spec.planes_a_step(); ++phase, plane += plane_size) {
        sums.add_plane(plane, phase, frame.middle_taps == 1 ? 0 : middle);
      }
      if (frame.middle_taps > 1 && ++middle < frame.middle_taps) break;
      middle = 0;
      if (step >= Sums::ages - 1) {
        typename Sums::Sum finished[tiling.items][tiling.columns];
        sums.finish(finished);
        storer.store(finished);
      }
    } while (++step < end && tiling.steps > 1);
  }
}

}  // namespace faltung::detail::gpu

/// Defines the kernel `name` for the description S.
#define FALTUNG_STREAM_KERNEL(name, S)                                                         \
  FALTUNG_KERNEL(::faltung::detail::gpu::frame_of(S::spec()).threads, S::spec().tiling.blocks) \
  name(FALTUNG_IN_PLACE ::faltung::detail::gpu::StreamArguments arguments,                     \
       FALTUNG_IN_PLACE ::faltung::detail::gpu::WeightsFor<S> weights) {                       \
    ::faltung::detail::gpu::stream_kernel<S>(arguments, weights);                              \
  }
