// The launches that take one batch of tiles through a vendor's transforms.
#pragma once

#include <cstddef>

#include "kernels/fft/device/arguments.hpp"

namespace faltung::detail::fft {

enum class Stage {
  survey,
  choose,
  gather,
  settle,
  forward,
  multiply,
  inverse,
  scatter,
  widen,
  judge,
  regather,
  direct
};

/// How many outliers a transform lists. Each costs every thread a test, so more would be slower than direct sums.
inline unsigned most_outliers(const Problem& problem) {
  return static_cast<unsigned>(lesser<Index>(problem.weight_count() / 3 + 16, most_batch_outliers));
}

/// Calls `launch(stage, arguments, threads)` for each stage of a batch of `count` transforms, with the threads for each
/// of those.
template <class Launch>
void for_each_stage(Arguments arguments, Index count, const Launch& launch) {
  constexpr Index blocks_that_fill_a_gpu = 2048;
  const Tiles& tiles = arguments.tiles;
  const Index threads = tiles.points / plain_points;
  const Index blocks = ceil_div<Index>(threads, plain_threads);
  const Index few = lesser(blocks, ceil_div(blocks_that_fill_a_gpu, count)) * plain_threads;
  arguments.threads = Divisor::of(threads);
  arguments.rows = Divisor::of(tiles.extents[tiles.lead].value / plain_points);
  // An odd stride does not keep to a few columns.
  arguments.survey_stride =
      static_cast<unsigned>(greater(lesser<Index>(blocks / 16, 7), ceil_div<Index>(blocks, 32)) | 1);

  launch(Stage::survey, arguments, Index{arguments.surveyed()} * plain_threads);
  launch(Stage::choose, arguments, plain_threads);
  launch(Stage::gather, arguments, threads);
  launch(Stage::settle, arguments, plain_threads);
  if (!arguments.rehearses) {
    launch(Stage::forward, arguments, 0);
    launch(Stage::multiply, arguments, tiles.line < tiles.points ? Index{tiles.line} * plane_threads : threads);
    launch(Stage::inverse, arguments, 0);
  }
  launch(Stage::scatter, arguments, threads);
  // Two sets take turns, such that the last step writes the first.
  Arguments step = arguments;
  for (int left = arguments.footprint.steps; left > 0; --left) {
    step.footprint.widenings[0] = arguments.footprint.widenings[arguments.footprint.steps - left];
    step.widened_marks = static_cast<std::byte*>(arguments.widened_marks) + (left - 1) % 2 * count * tiles.points;
    launch(Stage::widen, step, few);
    step.marks = step.widened_marks;
  }
  if (arguments.footprint.steps == 0) arguments.widened_marks = arguments.marks;
  launch(Stage::judge, arguments, few);
  if (arguments.rehearses) return;
  launch(Stage::regather, arguments, few);
  launch(Stage::direct, arguments, lesser(4 * blocks, ceil_div(blocks_that_fill_a_gpu, count)) * plain_threads);
}

}  // namespace faltung::detail::fft
