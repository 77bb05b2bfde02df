#include <algorithm>

#include "kernels/host/sums.hpp"
#include "kernels/host/tiles/tile.hpp"

namespace faltung::detail::host {
namespace {

/// A row is fetched only if it spans at most this many times the bytes that it has in a slice.
constexpr Index thinnest = 4;

/// Gives each block the same vector of several rows, since those have the same weights.
void group_by_weights(Column* begin, Column* end, Index columns_of_rows) {
  for (Column* next = begin; begin != end; begin = next) {
    next += lesser<Index>(columns_of_rows, end - begin);
    std::ranges::sort(begin, next, {}, [](const Column& column) { return std::pair(column.weight, column.target); });
  }
}

}  // namespace

Columns::Columns(const Tiling& tiling, Arena& arena) : storing(), tiling_(tiling) {
  const Problem& problem = tiling.problem;
  storing.format =
      row_format(tiling, problem.output_type, tiling.lane().output_stride, tiling.channel.output_stride, arena);
  storing.rows.data = arena.take<Place>(tiling.row_count);
  storing.problem = &problem;
  storing.layer_pitch = tiling.layer_bytes;
  storing.old_row = arena.take<Byte>(tiling.row_bytes);
  storing.accumulate_wide = wide_accumulator(problem, tiling.set.with_fma);
  sources_.data = arena.take<Place>(tiling.row_count);

  const Index vectors = tiling.row_count * (tiling.row_bytes / tiling.set.vector_bytes);
  const auto take = [&](int pass) {
    return arena.take<Column>(vectors + (Sweep::lead + 2) * tiling.passes[pass].block->columns);
  };
  for (int p = 0; p < tiling.pass_count; ++p) of_pass[p].data = take(p);
  if (tiling.in_place) in_place.data = take(tiling.first_sweep());
  if (tiling.pointwise) spare_ = take(0);
  fetches.data =
      arena.take<Index>(tiling.batch() * tiling.row_count * (thinnest * tiling.row_bytes / Lookahead::fetch_bytes + 2));
}

bool Columns::reshape(const Outline& outline) {
  if (outline == outline_) return false;
  outline_ = outline;
  const Problem& problem = tiling_.problem;
  storing.pixels = outline.extent[tiling_.rank - 1];
  direct = storing.format.dense && storing.format.from_sum == nullptr && storing.pixels >= tiling_.narrowest &&
           problem.alpha.is(1) && problem.beta.is(0) && tiling_.layers == 1 && problem.form != Form::copy;

  bool summed[max_rank] = {};
  for (int p = 0; p < tiling_.pass_count; ++p) {
    const PassShape& pass = tiling_.passes[p];
    for (int a = 0; a < tiling_.rank; ++a) summed[a] = summed[a] || pass.axis == a || p == tiling_.pass_count - 1;
    if (pass.feeds_next) continue;
    list_rows(summed, pass.rolls ? pass.axis : -1);
    list_columns(p, summed);
  }
  list_fetches();

  whole_lines = direct && storing.pixels * tiling_.lane().pitch % cache_line == 0;
  for (const Place& row : storing.rows) whole_lines = whole_lines && row.in_array % cache_line == 0;
  return true;
}

void Columns::start_rows(Table<Place>& rows) const {
  rows.size = 0;
  rows.add({0, 0, 1});
}

/// Along the axes that are summed already the rows are those of outputs, and along the others those of samples. A pass
/// that rolls along an axis starts from its first row.
void Columns::list_rows(const bool* summed, int rolled_axis) {
  start_rows(storing.rows);
  start_rows(sources_);
  for (int a = tiling_.rank - 2; a >= 0; --a) {
    const TileAxis& axis = tiling_.axes[a];
    const Index length = a == rolled_axis ? 1 : outline_.extent[a] + (summed[a] ? 0 : axis.overhang);
    const bool all_inner = outline_.inner_end[a] - outline_.inner_begin[a] == outline_.extent[a];
    const Index count = length * (summed[a] ? 1 : axis.phases);
    multiply_rows(storing.rows, count, [&](Index n) {
      return Place{summed[a] ? n * axis.output_stride * storing.format.element_bytes : 0,
                   static_cast<int>(n / length * axis.phase_pitch + n % length * axis.pitch), 1};
    });
    multiply_rows(sources_, count, [&](Index n) {
      const bool inner =
          all_inner || (summed[a] && a != rolled_axis && n >= outline_.inner_begin[a] && n < outline_.inner_end[a]);
      return Place{inner ? n * axis.step * axis.input_stride * tiling_.sum_bytes : 0, 0, inner ? 1 : 0};
    });
  }
}

/// The last column of a row overlaps the one before it, and the last block repeats its last column. Both compute the
/// same bits again, so no lane needs a mask.
void Columns::list_columns(int pass, const bool* summed) {
  const PassShape& shape = tiling_.passes[pass];
  const TileAxis& lane = tiling_.lane();
  const int x = tiling_.rank - 1;
  const int block = shape.block->columns;
  const Index bytes = (greater(storing.pixels, tiling_.narrowest) + (summed[x] ? 0 : lane.overhang)) * lane.pitch;
  const Index width = Index{tiling_.set.vector_bytes} * (shape.along_lanes ? shape.block->rows : 1);
  const Index count = ceil_div(bytes, width);
  const auto start_of = [&](Index n) { return lesser(n * width, bytes - width); };

  Table<Column>& list = of_pass[pass];
  list.size = 0;
  const bool to_output = direct && pass == tiling_.pass_count - 1;
  const Index period = tiling_.lanewise && lane.bank_stride == 0 ? lane.pitch : 0;
  const int sum_shift = __builtin_ctzll(tiling_.sum_bytes);
  const Index lane_pitch = tiling_.pointwise ? lane.bank_stride : tiling_.banked_axis < 0 ? 1 : 0;  // of the weights
  const auto add = [&](const Place& row, Index begin, Index end) {
    const Index weights = weights_of(row);
    for (Index phase = 0; phase < (summed[x] ? 1 : lane.phases); ++phase) {
      for (Index n = begin; n < end; ++n) {
        const Index at = start_of(n);
        const Index source = row.in_slice + phase * lane.phase_pitch + at;
        list.add({to_output ? row.in_array + at : source,
                  row.in_array + (at >> sum_shift) * storing.format.element_bytes, static_cast<int>(source),
                  static_cast<int>(weights + lane_pitch * (period != 0 ? at % period : at))});
      }
    }
  };

  // The columns [begin, end) of the inner rows can be read in place. A lone row makes them whole blocks.
  Index begin = 0;
  Index end = 0;
  if (tiling_.in_place && pass == tiling_.first_sweep()) {
    in_place.size = 0;
    begin = ceil_div(outline_.inner_begin[x] * lane.pitch, width);
    end = outline_.inner_end[x] * lane.pitch >= bytes ? count : outline_.inner_end[x] * lane.pitch / width;
    if (sources_.size == 1 && end - begin < count && end > begin) begin += (end - begin) % block;
    const bool any_inner =
        std::any_of(sources_.begin(), sources_.end(), [](const Place& row) { return row.sign != 0; });
    if (!any_inner || 2 * (end - begin) <= count || start_of(end - 1) < outline_.inner_begin[x] * lane.pitch)
      begin = end = 0;
    left_border = ceil_div(begin * width, lane.pitch);
    right_border = end == count ? storing.pixels : start_of(end) / lane.pitch;
  }
  for (Index r = 0; r < sources_.size; ++r) {
    if (sources_[r].sign == 0) continue;
    add(storing.rows[r], begin, end);
    for (Index n = begin; n < end; ++n) {
      in_place.add(list[in_place.size]);
      in_place[in_place.size - 1].source = static_cast<int>(sources_[r].in_array + start_of(n));
    }
  }
  const bool groups = shape.rolls && lane.bank_stride != 0;
  if (groups && list.size > 0) {
    for (const Table<Column>& each : {list, in_place})
      group_by_weights(each.begin(), each.end(), block * (end - begin));
  }
  if (list.size > 0) close(in_place, block);
  while (list.size % block != 0) list.add(list[list.size - 1]);
  Column* const border = list.end();
  for (Index r = 0; r < sources_.size; ++r) {
    if (sources_[r].sign != 0) add(storing.rows[r], 0, begin);
    add(storing.rows[r], sources_[r].sign != 0 ? end : 0, count);
  }
  if (groups) group_by_weights(border, list.end(), block * count);
  if (tiling_.pointwise) deal(list, block);
  close(list, block);
}

/// Has each column of a block walk its own part of the slice. A core reads several runs of memory faster than one.
void Columns::deal(Table<Column>& list, int columns) const {
  const Index blocks = list.size / columns;
  std::copy(list.begin(), list.end(), spare_);
  for (Index n = 0; n < blocks; ++n) {
    for (int c = 0; c < columns; ++c) list[n * columns + c] = spare_[c * blocks + n];
  }
}

/// What a row of outputs adds to Column::weight.
Index Columns::weights_of(const Place& row) const {
  Index offset = 0;
  for (Index a = 0, rest = row.in_slice; a < tiling_.rank - 1 && tiling_.lanewise; rest %= tiling_.axes[a++].pitch)
    offset += rest / tiling_.axes[a].pitch * tiling_.axes[a].weight_pitch;
  return offset;
}

/// Completes the last block, and appends the outputs that are fetched beyond it: those of the next rows of the stream,
/// or else of the next tile.
void Columns::close(Table<Column>& list, int columns) const {
  while (list.size % columns != 0) list.add(list[list.size - 1]);
  const StreamAxis& stream = tiling_.stream;
  const TileAxis& next = tiling_.axes[tiling_.rank - (tiling_.rank > 1 && tiling_.lane().tiles == 1 ? 2 : 1)];
  const Index onward =
      stream.output_extent > 1 ? tiling_.rows * stream.strands * stream.output_stride : next.tile * next.output_stride;
  const Index distance = onward * storing.format.element_bytes;
  for (Index n = 0; n < Sweep::lead * columns; ++n) list[list.size + n].output = list[n].output + distance;
}

/// The boundaries are left out of this, since a wrong guess does no harm. Rows that are spread thin, or run backwards,
/// are left to the hardware's prefetching.
void Columns::list_fetches() {
  fetches.size = 0;

  const TileAxis& lane = tiling_.lane();
  const Index element = size_of(tiling_.problem.input_type);
  const Index bytes =
      (lane.phase_per_tap ? storing.pixels * lane.step : lane.span(storing.pixels)) * lane.input_stride * element;
  if (bytes <= 0 || bytes > thinnest * tiling_.row_bytes) return;

  Table<Place>& rows = sources_;
  start_rows(rows);

  for (int a = tiling_.rank - 2; a >= 0; --a) {
    const TileAxis& axis = tiling_.axes[a];

    multiply_rows(rows, axis.phases * (outline_.extent[a] + axis.overhang), [&](Index n) {
      return Place{(n / axis.phases * axis.step + n % axis.phases * axis.phase_step) * axis.input_stride * element, 0,
                   1};
    });
  }
  Index covered = 0;  // the end of the last fetch
  for (Index slice = 0; slice < tiling_.batch(); ++slice) {
    for (const Place& row : rows) {
      const Index begin = tiling_.stream.distance(slice) * tiling_.stream.input_stride * element + row.in_array;
      const Index end = begin + bytes + cache_line - 1;
      if (covered < begin || covered >= end + Lookahead::fetch_bytes) covered = begin;
      for (; covered < end; covered += Lookahead::fetch_bytes) fetches.add(covered);
    }
  }
}

}  // namespace faltung::detail::host
