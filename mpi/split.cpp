#include "mpi/split.hpp"

#include "core/call/messages.hpp"

namespace faltung::detail::distributed {
namespace {

bool contains(Range outer, Range inner) { return outer.begin <= inner.begin && inner.end <= outer.end; }

/// How many samples next to a side stand for the `outside` ones beyond it.
Index folded_depth(Boundary side, Index outside, Index n) {
  return outside > 0 && turns_back(side) ? outside + gap_of(side, n) : 1;
}

}  // namespace

Split::Split(const Partition& partition, const Axis& whole, int coordinate, int ranks, Range window)
    : samples(partition.samples(whole.user_axis, coordinate)),
      outputs(partition.outputs(whole, coordinate)),
      written(intersection(outputs, window)),
      interior(written),
      whole_(whole) {
  if (!whole.filtered || length(samples) == 0 || is_alone()) return;
  meet_neighbours(partition, coordinate, ranks);
  const Range held{samples.begin - length(low.received), samples.end + length(high.received)};
  const Index sent = greater(length(low.sent), length(high.sent));
  if (sent > length(samples)) {
    reject("input: on axis ", whole.user_axis, " its block has ", length(samples),
           " samples, which is thinner than the halo of ", sent, " that its neighbour needs");
  }
  if (length(written) == 0) return;
  if (!contains(held, samples_for(written))) {
    reject("input: on axis ", whole.user_axis, " its block has ", length(samples),
           " samples, which is thinner than the halo that the boundary folds back");
  }
  find_interior();
}

void Split::meet_neighbours(const Partition& partition, int coordinate, int ranks) {
  const auto next_block = [&](int step) {
    int other = coordinate;
    do other = (other + step + ranks) % ranks;
    while (length(partition.samples(whole_.user_axis, other)) == 0);
    return other;
  };
  low.coordinate = next_block(-1);
  high.coordinate = next_block(1);

  // Between two blocks, the halos are the filter's. Across the ends, they are what the extent adds there.
  const Index below = whole_.centre * whole_.dilation;
  const Index above = whole_.reach() - below;
  const Index before_start = wraps_to_neighbour() ? -whole_.origin : 0;
  const Index overhang = whole_.origin + whole_.span(whole_.output_extent) - whole_.input_extent;
  const Index after_end = wraps_to_neighbour() ? greater<Index>(overhang, 0) : 0;
  const bool first = samples.begin == 0;
  const bool last = samples.end == whole_.input_extent;
  low.received = {samples.begin - (first ? before_start : below), samples.begin};
  low.sent = {samples.begin, samples.begin + (first ? after_end : above)};
  high.received = {samples.end, samples.end + (last ? after_end : above)};
  high.sent = {samples.end - (last ? before_start : below), samples.end};
}

void Split::find_interior() {
  const auto first_starting_from = [&](Index sample) {
    return ceil_div(greater<Index>(sample - whole_.origin, 0), whole_.step);
  };
  Range inner = written;
  if (length(low.received) > 0) inner.begin = first_starting_from(samples.begin);
  if (length(high.received) > 0) inner.end = first_starting_from(samples.end - whole_.reach());
  interior = intersection(inner, written);
  if (length(interior) == 0 || !contains(samples, samples_for(interior))) interior = {written.end, written.end};
}

Range Split::samples_for(Range wanted) const {
  if (!whole_.filtered) return wanted;
  if (is_alone()) return samples;
  const Index first = whole_.origin + wanted.begin * whole_.step;
  const Range read{first, first + whole_.span(length(wanted))};
  if (wraps_to_neighbour()) return read;
  const Index n = whole_.input_extent;
  if (read.begin < 0) return {0, greater(read.end, folded_depth(whole_.low, -read.begin, n))};
  if (read.end > n) return {lesser(read.begin, n - folded_depth(whole_.high, read.end - n, n)), n};
  return read;
}

Axis Split::axis_for(Range wanted, Range held) const {
  Axis axis = whole_;
  axis.input_extent = length(held);
  axis.output_extent = length(wanted);
  axis.first_index = wanted.begin - outputs.begin;
  if (!axis.filtered) return axis;
  axis.origin += wanted.begin * axis.step - held.begin;
  if (wraps_to_neighbour() || held.begin > 0) axis.low = Boundary::ghost;
  if (wraps_to_neighbour() || held.end < whole_.input_extent) axis.high = Boundary::ghost;
  return axis;
}

}  // namespace faltung::detail::distributed
