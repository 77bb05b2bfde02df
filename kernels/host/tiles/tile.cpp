#include "kernels/host/tiles/tile.hpp"

#include <algorithm>

namespace faltung::detail::host {
namespace {

Index first_sample(const TileAxis& axis, Index first_output, Index phase) {
  return axis.origin + first_output * axis.step + phase * axis.phase_step;
}

/// How many of the `count` samples at `first`, `first + step`, ... lie before `limit`.
Index samples_before(Index limit, Index first, Index step, Index count) {
  return limit <= first ? 0 : lesser((limit - first - 1) / step + 1, count);
}

bool is_plain(const Staging& staging, const Tiling& tiling) {
  const auto is_short = [&](const Span& span) { return span.pixels * tiling.lane().pitch < tiling.set.vector_bytes; };
  return (staging.format.dense || staging.format.alternate) && staging.format.to_sum == nullptr &&
         std::none_of(staging.spans.begin(), staging.spans.end(), is_short) &&
         std::none_of(staging.edges.begin(), staging.edges.end(), [](const Place& edge) { return edge.sign < 0; });
}

}  // namespace

RowFormat row_format(const Tiling& tiling, ElementType type, Index pixel_stride, Index channel_stride, Arena& arena) {
  const int bytes = size_of(type);
  const Index channels = tiling.channel.output_extent;
  return {.pixel_stride = pixel_stride * bytes,
          .channel_stride = channel_stride * bytes,
          .channels = channels,
          .element_bytes = bytes,
          .dense = pixel_stride == channels && (channels == 1 || channel_stride == 1),
          .alternate = false,
          .to_sum = tiling.kernels.to_sum(type),
          .from_sum = tiling.kernels.from_sum(type),
          .bounce = arena.take<Byte>(tiling.row_bytes / tiling.sum_bytes * bytes)};
}

Item::Item(const Tiling& tiling, Index number) {
  const auto take = [&](Index count) {
    if (count == 1) return Index{0};
    const Index index = number % count;
    number /= count;
    return index;
  };
  const StreamAxis& stream = tiling.stream;
  for (int a = tiling.rank - 1; a >= 0; --a) {
    const TileAxis& axis = tiling.axes[a];
    first[a] = take(axis.tiles) * axis.tile;
    extent[a] = lesser(axis.tile, axis.output_extent - first[a]);
    input_offset += first_sample(axis, first[a], 0) * axis.input_stride;
    output_offset += first[a] * axis.output_stride;
    if (tiling.in_place) {
      const Index sample = first_sample(axis, first[a], 0);
      inner_begin[a] = samples_before(0, sample, axis.step, extent[a]);
      inner_end[a] =
          greater(samples_before(axis.input_extent - axis.reach(), sample, axis.step, extent[a]), inner_begin[a]);
    }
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

Samples::Samples(const Tiling& tiling, Lookahead& lookahead, Arena& arena)
    : all(), border_rows(), border_ends(), tiling_(tiling) {
  const TileAxis& lane = tiling.lane();
  all.format =
      row_format(tiling, tiling.problem.input_type, lane.input_stride * lane.step, tiling.channel.input_stride, arena);
  all.format.alternate =
      tiling.sum_bytes <= 8 && lane.input_stride == 1 && lane.step == 2 && tiling.channel.output_extent == 1;
  all.row_elements = tiling.row_bytes / tiling.sum_bytes;
  all.lookahead = &lookahead;
  all.fill = tiling.problem.fill;
  all.rows.data = arena.take<Place>(tiling.row_count);
  all.spans.data = arena.take<Span>(lane.phases);
  all.edges.data = arena.take<Place>(all.row_elements);
  if (!tiling.in_place) return;
  border_rows = border_ends = all;
  border_rows.rows.data = arena.take<Place>(tiling.row_count);
  border_ends.rows.data = arena.take<Place>(tiling.row_count);
  border_ends.spans.data = arena.take<Span>(2);
}

void Samples::move_to(const Item& item, const Columns& columns) {
  list_rows(item);
  if (item.first[tiling_.rank - 1] != first_pixel_) {
    first_pixel_ = item.first[tiling_.rank - 1];
    list_spans_and_edges(item);
    all.plain = is_plain(all, tiling_);
  }
  if (columns.in_place.size == 0) return;
  list_border(item, columns);
  border_rows.plain = all.plain;
  border_ends.plain = is_plain(border_ends, tiling_);
}

void Samples::list_rows(const Item& item) {
  all.rows.size = 0;
  all.rows.add({0, 0, 1});
  for (int a = tiling_.rank - 2; a >= 0; --a) {
    const TileAxis& axis = tiling_.axes[a];
    multiply_rows(all.rows, axis.phases * (item.extent[a] + axis.overhang), [&](Index n) {
      const Index phase = n % axis.phases;
      const Index place = n / axis.phases;
      const Folded<Index> at = axis.fold(first_sample(axis, item.first[a] + place, phase));
      return Place{at.index * axis.input_stride * all.format.element_bytes,
                   static_cast<int>(phase * axis.phase_pitch + place * axis.pitch), at.sign};
    });
  }
}

void Samples::list_spans_and_edges(const Item& item) {
  const TileAxis& lane = tiling_.lane();
  const Index stride = lane.input_stride * all.format.element_bytes;
  const Index needed = item.extent[tiling_.rank - 1] + lane.overhang;
  const Index length = greater(needed, tiling_.narrowest + lane.overhang);
  all.spans.size = all.edges.size = 0;
  for (Index phase = 0; phase < lane.phases; ++phase) {
    const Index first = first_sample(lane, item.first[tiling_.rank - 1], phase);
    const auto in_slice = [&](Index n) { return lane.first_offset + phase * lane.phase_pitch + n * lane.pitch; };
    const auto add_edge = [&](Index n) {
      const Folded<Index> at = n < needed ? lane.fold(first + n * lane.step) : Folded<Index>{0, 0};
      for (Index c = 0; c < all.format.channels; ++c) {
        all.edges.add({at.index * stride + c * all.format.channel_stride,
                       static_cast<int>(in_slice(n) + c * tiling_.sum_bytes), at.sign});
      }
    };
    const Index begin = samples_before(0, first, lane.step, length);
    const Index end = samples_before(lane.input_extent, first, lane.step, length);
    for (Index n = 0; n < begin; ++n) add_edge(n);
    for (Index n = end; n < length; ++n) add_edge(n);
    if (begin == end) continue;
    all.spans.add(
        {(first + begin * lane.step) * stride, static_cast<int>(in_slice(begin)), static_cast<int>(end - begin)});
  }
}

void Samples::list_border(const Item& item, const Columns& columns) {
  // In the order of all rows, with the sign 0 for those that an output of the border's rows can reach.
  Table<Place> marks = {border_ends.rows.data, 0};
  marks.add({0, 0, 1});
  for (int a = tiling_.rank - 2; a >= 0; --a) {
    const TileAxis& axis = tiling_.axes[a];
    multiply_rows(marks, axis.phases * (item.extent[a] + axis.overhang), [&](Index n) {
      const Index place = n / axis.phases;
      const bool low = item.inner_begin[a] > 0 && place < item.inner_begin[a] + axis.overhang;
      const bool high = item.inner_end[a] < item.extent[a] && place >= item.inner_end[a];
      return Place{0, 0, low || high ? 0 : 1};
    });
  }
  border_rows.rows.size = border_ends.rows.size = border_ends.spans.size = 0;
  for (Index r = 0; r < marks.size; ++r) (marks[r].sign == 0 ? border_rows : border_ends).rows.add(all.rows[r]);
  border_rows.spans = all.spans;
  border_rows.edges = border_ends.edges = all.edges;

  const TileAxis& lane = tiling_.lane();
  const Span& whole = all.spans[0];
  const Index first = (whole.in_slice - lane.first_offset) / lane.pitch;
  const auto add = [&](Index begin, Index end) {
    begin = greater(begin, first) - first;
    end = lesser<Index>(end + lane.overhang - first, whole.pixels);
    if (begin >= end) return;
    border_ends.spans.add({whole.in_array + begin * lane.pitch, static_cast<int>(whole.in_slice + begin * lane.pitch),
                           static_cast<int>(end - begin)});
  };
  if (columns.left_border > 0) add(0, columns.left_border);
  if (columns.right_border < item.extent[tiling_.rank - 1]) add(columns.right_border, item.extent[tiling_.rank - 1]);
  if (border_ends.spans.size + border_ends.edges.size == 0) border_ends.rows.size = 0;
}

}  // namespace faltung::detail::host
