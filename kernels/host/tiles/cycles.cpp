// What a Tiling takes, roughly.
#include "kernels/host/cycles.hpp"

#include <cmath>

#include "kernels/host/tiles/tiling.hpp"

namespace faltung::detail::host {
namespace {

/// The cycles to read one weight, and to find its place.
constexpr double listing = 10;

/// Of a row of `pixels` that goes between an array and scratch memory.
double moving_row(const Tiling& tiling, double pixels, ElementType type, Index Axis::*stride, Index step) {
  const Index channels = tiling.channel.output_extent;
  const bool is_dense = tiling.lane().*stride * step == channels && (channels == 1 || tiling.channel.*stride == 1);
  const bool alternates = channels == 1 && tiling.lane().*stride * step == 2 && stride == &Axis::input_stride;
  // A long row of elements that each have a cache line of their own is gone from the cache before its neighbour comes.
  const bool misses = magnitude(tiling.lane().*stride * step) * size_of(type) >= cache_line && pixels > 256;
  const double each = is_dense || alternates ? tiling.sum_bytes / 32.0 : (misses ? 5 : 1) * cycles::element;
  return (type == tiling.problem.sum_type && is_dense ? 1 : 3) * cycles::run +
         pixels * static_cast<double>(channels) * (each + converting(type, tiling.problem.sum_type, tiling.set));
}

}  // namespace

double cycles_of(const Tiling& tiling, Index taps) {
  if (!tiling.fits) return unbounded_cycles;
  const Problem& problem = tiling.problem;
  const TileAxis& lane = tiling.lane();
  const StreamAxis& stream = tiling.stream;
  const auto channels = static_cast<double>(tiling.channel.output_extent);
  const auto items = static_cast<double>(tiling.item_count());
  const double slices_out =
      static_cast<double>(stream.output_extent) / static_cast<double>(stream.strands * stream.chunks);
  const double slices_in = (slices_out - 1) * static_cast<double>(stream.advance) + static_cast<double>(stream.taps);
  const double pixels = static_cast<double>(lane.output_extent) / static_cast<double>(lane.tiles);

  Traffic input(size_of(problem.input_type), cache_line);
  Traffic output(size_of(problem.output_type), cache_line);
  input.add_axis(channels, tiling.channel.input_stride);
  output.add_axis(channels, tiling.channel.output_stride);
  double rows_out = 1;
  bool changes_filter = false;
  for (int a = tiling.rank - 1; a >= 0; --a) {
    const TileAxis& axis = tiling.axes[a];
    input.add_axis(lesser(1.0 * axis.phases * (axis.tile + axis.overhang), 1.0 * axis.input_extent), axis.input_stride);
    output.add_axis(static_cast<double>(axis.tile), axis.output_stride);
    rows_out *= a == tiling.rank - 1 ? 1 : static_cast<double>(axis.tile);
    changes_filter |= axis.bank_stride != 0 && axis.tiles > 1 && !tiling.pointwise;
    if (a != stream.position) continue;
    input.add_axis(lesser<double>(slices_in, stream.input_extent), stream.input_stride);
    output.add_axis(slices_out, stream.output_stride);
  }

  const double row = static_cast<double>(greater(lane.tile, tiling.narrowest) + lane.overhang);
  const double inside = lesser(row, static_cast<double>(lane.input_extent) / static_cast<double>(lane.step));
  const double edges = greater(row - inside, 1.0 * lane.overhang / lane.tiles) * channels * lane.phases;
  const double an_edge = problem.input_type == problem.sum_type ? cycles::element : cycles::run;
  const double staging =
      lane.phases * moving_row(tiling, inside, problem.input_type, &Axis::input_stride, lane.step) + edges * an_edge;
  const auto rows_in = static_cast<double>(tiling.row_count);

  const RegisterBlock& block = *tiling.last_pass().block;
  const double vectors = rows_out * std::ceil(greater<double>(pixels, tiling.narrowest) * channels * tiling.sum_bytes /
                                              tiling.set.vector_bytes);
  const bool rounds_rows = stream.filtered && !tiling.last_pass().rolls;
  const double columns = std::ceil(vectors / block.columns) * block.columns;
  const double parts = tiling.complex_weights() ? 2 : 1;
  const bool shares_loads = problem.form == Form::dense && (!tiling.lanewise || tiling.last_pass().rolls);
  const double a_tap = tiling.pointwise ? cycles::tiled_tap * static_cast<double>(tiling.narrowest)
                       : shares_loads   ? cycles::tiled_tap
                                        : cycles::gathered_tap;
  const double sweeps = (rounds_rows ? std::ceil(slices_out / block.rows) * block.rows : slices_out) *
                        (10 + columns * (2 + a_tap * static_cast<double>(taps) * parts * tiling.layers));

  const bool is_direct = problem.output_type == problem.sum_type &&
                         lane.output_stride == tiling.channel.output_extent &&
                         pixels >= static_cast<double>(tiling.narrowest) && problem.alpha.is(1) && problem.beta.is(0);
  const double storing =
      is_direct ? 0 : slices_out * rows_out * moving_row(tiling, pixels, problem.output_type, &Axis::output_stride, 1);

  const double a_weight =
      tiling.lanewise && !tiling.pointwise ? 1 + 0.25 * static_cast<double>(tiling.weight_lanes()) : 1;
  const double compiling = listing * a_weight * parts * static_cast<double>(problem.weight_count());
  const double tables = cycles::block + listing * (rows_in + slices_in) +
                        (tiling.rowwise() ? slices_out * compiling
                         : changes_filter ? compiling
                                          : 0);
  const double layers = tiling.layers * parts;
  const double item = tables + slices_in * rows_in * staging * layers + sweeps + storing + waiting_for(input, problem) +
                      waiting_for(output, problem);
  return compiling + listing * (vectors + edges) +
         items * item * beyond_the_cache(0.8 * static_cast<double>(tiling.ring * tiling.slice_bytes));
}

}  // namespace faltung::detail::host
