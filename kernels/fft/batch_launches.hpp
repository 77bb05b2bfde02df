// The launches that take one batch of tiles through a vendor's transforms.
#pragma once

#include <utility>

#include <faltung/kernels/fft/device/arguments.hpp>

namespace faltung::detail::fft {

enum class Stage { survey, choose, gather, verify, widen, forward, multiply, inverse, scatter, regather, direct };

/// How many outliers a transform lists. Each costs every thread a test, so more would be slower than direct sums.
inline unsigned most_outliers(const Problem& problem) {
  return static_cast<unsigned>(lesser<Index>(problem.weight_count() / 8 + 16, most_batch_outliers));
}

/// Calls `launch(stage, arguments, threads)` for each stage of a batch of `count` transforms, with the threads for each
/// of those. The `spare_marks` are free again before the first transform, and may be its work area.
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
      static_cast<unsigned>(greater(lesser<Index>(blocks / 16, 7), ceil_div<Index>(blocks, 64)) | 1);

  if (arguments.footprint.steps % 2 != 0) std::swap(arguments.marks, arguments.spare_marks);
  launch(Stage::survey, arguments, Index{arguments.surveyed()} * plain_threads);
  launch(Stage::choose, arguments, plain_threads);
  launch(Stage::gather, arguments, threads);
  launch(Stage::verify, arguments, few);
  for (int n = 0; n < arguments.footprint.steps; ++n) {
    arguments.footprint.widenings[0] = arguments.footprint.widenings[n];
    launch(Stage::widen, arguments, few);
    std::swap(arguments.marks, arguments.spare_marks);
  }
  launch(Stage::forward, arguments, 0);
  launch(Stage::multiply, arguments, tiles.line < tiles.points ? Index{tiles.line} * plane_threads : threads);
  launch(Stage::inverse, arguments, 0);
  launch(Stage::scatter, arguments, threads);
  launch(Stage::regather, arguments, few);
  launch(Stage::direct, arguments, few);
}

}  // namespace faltung::detail::fft
