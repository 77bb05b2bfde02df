#include <faltung/kernels/host/tile.hpp>

#include <algorithm>

#include <faltung/kernels/host/general.hpp>

namespace faltung::detail::host {
namespace {

RowFormat row_format(const Tiling& tiling, ElementType type, Index pixel_stride, Index channel_stride, Byte* bounce) {
  const int bytes = size_of(type);
  const Index channels = tiling.channel.output_extent;
  const bool dense = pixel_stride == channels && (channels == 1 || channel_stride == 1);
  return {pixel_stride * bytes,        channel_stride * bytes,        channels, bytes, dense, false,
          tiling.kernels.to_sum(type), tiling.kernels.from_sum(type), bounce};
}

/// Replaces each row by one for each of `count` places along a further, outer axis.
template <class PlaceOf>
void multiply_rows(Table<Place>& rows, Index count, const PlaceOf& place_of) {
  for (Index n = count - 1; n >= 0; --n) {
    const Place outer = place_of(n);
    for (Index r = 0; r < rows.size; ++r) {
      rows[n * rows.size + r] = {rows[r].in_array + outer.in_array, rows[r].in_slice + outer.in_slice,
                                 rows[r].sign * outer.sign};
    }
  }
  rows.size *= count;
}

Index first_sample(const SliceAxis& axis, Index first_output, Index phase) {
  return axis.origin + first_output * axis.step + phase * axis.phase_step;
}

}  // namespace

Item::Item(const Tiling& tiling, Index number) {
  const auto take = [&](Index count) {
    if (count == 1) return Index{0};
    const Index index = number % count;
    number /= count;
    return index;
  };
  const StreamAxis& stream = tiling.stream;
  for (int a = tiling.rank - 1; a >= 0; --a) {
    const SliceAxis& axis = tiling.axes[a];
    first[a] = take(axis.tiles) * axis.tile;
    extent[a] = lesser(axis.tile, axis.output_extent - first[a]);
    input_offset += first_sample(axis, first[a], 0) * axis.input_stride;
    output_offset += first[a] * axis.output_stride;
    filter += first[a] * axis.bank_stride;
    if (a != stream.position) continue;
    const Index strand = take(stream.strands);
    const Index chunk = take(stream.chunks);
    const Index length = ceil_div(stream.output_extent - strand, stream.strands);
    const Index begin = length * chunk / stream.chunks;
    outputs = length * (chunk + 1) / stream.chunks - begin;
    slices = (outputs - 1) * stream.advance + stream.taps;
    first_output = strand + begin * stream.strands;
    output_offset += first_output * stream.output_stride;
  }
}

Tile::Tile(const Tiling& tiling, Arena& arena) : staging(), storing(), tiling_(tiling) {
  const Problem& problem = tiling.problem;
  const SliceAxis& lane = tiling.lane();
  const Index row_elements = tiling.row_bytes / tiling.sum_bytes;
  Byte* const bounce = arena.take<Byte>(row_elements * size_of(ElementType::complex128));

  staging.format =
      row_format(tiling, problem.input_type, lane.input_stride * lane.step, tiling.channel.input_stride, bounce);
  staging.format.alternate = lane.input_stride == 1 && lane.step == 2 && tiling.channel.output_extent == 1;
  staging.rows.data = arena.take<Place>(tiling.row_count);
  staging.spans.data = arena.take<Span>(lane.phases);
  staging.edges.data = arena.take<Place>(row_elements);
  staging.row_elements = row_elements;
  staging.fill = problem.fill;

  storing.format = row_format(tiling, problem.output_type, lane.output_stride, tiling.channel.output_stride, bounce);
  storing.rows.data = arena.take<Place>(tiling.row_count);
  storing.problem = &problem;
  storing.layer_pitch = tiling.layer_bytes;
  storing.old_row = arena.take<Byte>(tiling.row_bytes);
  storing.accumulate_wide = wide_accumulator(problem, tiling.set.fused);

  // A column of a long factor may overlap its neighbour in several vectors.
  const Index vectors = tiling.row_count * (tiling.row_bytes / tiling.set.vector_bytes);
  for (int p = 0; p < tiling.pass_count; ++p) {
    columns[p].data = arena.take<Column>(vectors + (Sweep::lead + 1) * tiling.passes[p].block->columns);
  }
  pieces.data = arena.take<Index>(tiling.lookahead() * tiling.row_count *
                                  (ceil_div<Index>(4 * tiling.row_bytes, Lookahead::piece_bytes) + 2));
}

Index Tile::staged_extent(int axis) const {
  return axis == tiling_.rank - 1 ? greater(extent_[axis], tiling_.narrowest) : extent_[axis];
}

bool Tile::move_to(const Item& item) {
  const bool reshaped = !std::equal(extent_, extent_ + tiling_.rank, item.extent);
  std::copy_n(item.extent, tiling_.rank, extent_);
  list_input_rows(item);
  list_spans_and_edges(item);
  if (!reshaped) return false;
  list_pieces();

  const Problem& problem = tiling_.problem;
  storing.pixels = extent_[tiling_.rank - 1];
  direct = storing.format.dense && storing.format.from_sum == nullptr && storing.pixels >= tiling_.narrowest &&
           problem.alpha.is(1) && problem.beta.is(0) && tiling_.layers == 1 && problem.form != Form::copy;
  bool summed[max_rank] = {};
  for (int p = 0; p < tiling_.pass_count; ++p) {
    for (int a = 0; a < tiling_.rank; ++a)
      summed[a] = summed[a] || tiling_.passes[p].axis == a || p == tiling_.pass_count - 1;
    if (tiling_.passes[p].feeds_next) continue;
    list_rows(summed, tiling_.passes[p].rolls ? tiling_.passes[p].axis : -1);
    list_columns(p, summed);
  }
  const Index block_bytes = Index{tiling_.set.vector_bytes} * tiling_.last_pass().block->columns;
  whole_lines = direct && (block_bytes | storing.pixels * tiling_.lane().pitch) % cache_line == 0;
  for (const Place& row : storing.rows) whole_lines = whole_lines && row.in_array % cache_line == 0;
  return true;
}

void Tile::list_input_rows(const Item& item) {
  staging.rows.size = 0;
  staging.rows.add({0, 0, 1});
  for (int a = tiling_.rank - 2; a >= 0; --a) {
    const SliceAxis& axis = tiling_.axes[a];
    multiply_rows(staging.rows, axis.phases * (extent_[a] + axis.overhang), [&](Index n) {
      const Index phase = n % axis.phases;
      const Index place = n / axis.phases;
      const Folded<Index> at = axis.fold(first_sample(axis, item.first[a] + place, phase));
      return Place{at.index * axis.input_stride * staging.format.element_bytes,
                   static_cast<int>(phase * axis.phase_pitch + place * axis.pitch), at.sign};
    });
  }
}

void Tile::list_spans_and_edges(const Item& item) {
  const SliceAxis& lane = tiling_.lane();
  const RowFormat& format = staging.format;
  const Index stride = lane.input_stride * format.element_bytes;
  const Index length = staged_extent(tiling_.rank - 1) + lane.overhang;
  staging.spans.size = staging.edges.size = 0;
  for (Index phase = 0; phase < lane.phases; ++phase) {
    const Index first = first_sample(lane, item.first[tiling_.rank - 1], phase);
    const auto before = [&](Index i) { return i <= first ? 0 : lesser((i - first - 1) / lane.step + 1, length); };
    const auto in_slice = [&](Index n) { return lane.first_offset + phase * lane.phase_pitch + n * lane.pitch; };
    const auto add_edge = [&](Index n) {
      // Far beyond the last output, a huge step could overflow.
      const bool needed = n < extent_[tiling_.rank - 1] + lane.overhang;
      const Folded<Index> at = needed ? lane.fold(first + n * lane.step) : Folded<Index>{0, 0};
      for (Index c = 0; c < format.channels; ++c) {
        staging.edges.add({at.index * stride + c * format.channel_stride,
                           static_cast<int>(in_slice(n) + c * tiling_.sum_bytes), at.sign});
      }
    };
    const Index begin = before(0);
    const Index end = before(lane.input_extent);
    for (Index n = 0; n < begin; ++n) add_edge(n);
    for (Index n = end; n < length; ++n) add_edge(n);
    if (begin == end) continue;
    staging.spans.add(
        {(first + begin * lane.step) * stride, static_cast<int>(in_slice(begin)), static_cast<int>(end - begin)});
  }
}

/// The boundaries are left out of this, since a wrong guess does no harm. Rows that are spread thin, or run backwards,
/// are left to the hardware's prefetching.
void Tile::list_pieces() {
  pieces.size = 0;
  const SliceAxis& lane = tiling_.lane();
  const Index element = staging.format.element_bytes;
  const Index samples =
      lane.phase_per_tap ? extent_[tiling_.rank - 1] * lane.step : lane.span(extent_[tiling_.rank - 1]);
  const Index bytes = samples * lane.input_stride * element;
  if (bytes <= 0 || bytes > 4 * tiling_.row_bytes) return;

  Table<Place>& rows = storing.rows;  // they are listed again later
  rows.size = 0;
  rows.add({0, 0, 1});
  for (int a = tiling_.rank - 2; a >= 0; --a) {
    const SliceAxis& axis = tiling_.axes[a];
    multiply_rows(rows, axis.phases * (extent_[a] + axis.overhang), [&](Index n) {
      return Place{(n / axis.phases * axis.step + n % axis.phases * axis.phase_step) * axis.input_stride * element, 0,
                   1};
    });
  }
  Index covered = 0;  // the end of the last piece
  for (Index slice = 0; slice < tiling_.lookahead(); ++slice) {
    for (const Place& row : rows) {
      const Index begin = tiling_.stream.distance(slice) * tiling_.stream.input_stride * element + row.in_array;
      const Index end = begin + bytes + cache_line - 1;
      if (covered < begin || covered >= end + Lookahead::piece_bytes) covered = begin;
      for (; covered < end; covered += Lookahead::piece_bytes) pieces.add(covered);
    }
  }
}

/// Along the axes that are summed already the rows are those of outputs, and along the others those of samples. A pass
/// that rolls along an axis starts from its first row.
void Tile::list_rows(const bool* summed, int rolled_axis) {
  Table<Place>& rows = storing.rows;
  rows.size = 0;
  rows.add({0, 0, 1});
  for (int a = tiling_.rank - 2; a >= 0; --a) {
    const SliceAxis& axis = tiling_.axes[a];
    if (a == rolled_axis) continue;
    const Index length = extent_[a] + (summed[a] ? 0 : axis.overhang);
    multiply_rows(rows, length * (summed[a] ? 1 : axis.phases), [&](Index n) {
      return Place{summed[a] ? n * axis.output_stride * storing.format.element_bytes : 0,
                   static_cast<int>(n / length * axis.phase_pitch + n % length * axis.pitch), 1};
    });
  }
}

/// The last column of a row overlaps the one before it, and the last block repeats its last column. Both compute the
/// same bits again, so no lane needs a mask.
void Tile::list_columns(int pass, const bool* summed) {
  const PassShape& shape = tiling_.passes[pass];
  const SliceAxis& lane = tiling_.lane();
  const bool lane_summed = summed[tiling_.rank - 1];
  const bool to_output = direct && pass == tiling_.pass_count - 1;
  const Index bytes = (staged_extent(tiling_.rank - 1) + (lane_summed ? 0 : lane.overhang)) * lane.pitch;
  const Index width = Index{tiling_.set.vector_bytes} * (shape.taps_per_vector != 0 ? shape.block->rows : 1);
  const Index period = tiling_.lanewise && lane.bank_stride == 0 ? lane.pitch : 0;
  const Index output_bytes = storing.format.element_bytes;
  const int sum_shift = __builtin_ctzll(tiling_.sum_bytes);

  Table<Column>& list = columns[pass];
  list.size = 0;
  for (const Place& row : storing.rows) {
    for (Index phase = 0; phase < (lane_summed ? 1 : lane.phases); ++phase) {
      for (Index next = 0; next < bytes; next += width) {
        const Index at = lesser(next, bytes - width);
        const Index source = row.in_slice + phase * lane.phase_pitch + at;
        list.add({to_output ? row.in_array + at : source, row.in_array + (at >> sum_shift) * output_bytes,
                  static_cast<int>(source), static_cast<int>(period != 0 ? at % period : at)});
      }
    }
  }
  while (list.size % shape.block->columns != 0) list.add(list[list.size - 1]);

  // The outputs that are fetched beyond the end are those of the next rows of the stream, or of the next tile.
  const StreamAxis& stream = tiling_.stream;
  const Index onward = stream.filtered ? tiling_.rows * stream.strands * stream.output_stride
                       : tiling_.rank > 1 && lane.tiles == 1
                           ? tiling_.axes[tiling_.rank - 2].tile * tiling_.axes[tiling_.rank - 2].output_stride
                           : lane.tile * lane.output_stride;
  for (Index n = 0; n < Sweep::lead * shape.block->columns; ++n)
    list[list.size + n].output = list[n].output + onward * output_bytes;
}

}  // namespace faltung::detail::host
