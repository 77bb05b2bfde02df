// Where the samples and the sums of a block lie in scratch memory.
#include "kernels/host/gather/gathering.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

namespace faltung::detail::host {
namespace {

/// Returns the place of each tap's first sample. Taps with the same remainder by the step can share their samples.
std::vector<int> lay_out_axis(GatheredAxis& gathered, const Axis& axis, Index outputs, std::span<const Index> taps) {
  const auto key = [&](Index tap) { return std::pair(tap * axis.dilation % axis.step, tap); };
  std::vector<int> sorted(taps.size());
  std::iota(sorted.begin(), sorted.end(), 0);
  const auto by_key = [&](int n) { return key(taps[n]); };
  if (axis.step > 1 || !std::ranges::is_sorted(taps)) std::ranges::sort(sorted, {}, by_key);

  std::vector<int> places(taps.size());
  std::vector<Interval>& intervals = gathered.intervals;
  if (taps.empty()) intervals.push_back({});
  for (const int n : sorted) {
    const Index first = taps[n] * axis.dilation;
    const Interval last = intervals.empty() ? Interval{first, -outputs, 0} : intervals.back();
    const Index beyond = axis.step == 1 ? first - last.first : (first - last.first) / axis.step;
    if (intervals.empty() || last.first + beyond * axis.step != first || beyond > last.overhang + outputs) {
      intervals.push_back({first, last.place + last.overhang + outputs, 0});
    } else {
      intervals.back().overhang = beyond;
    }
    places[n] = static_cast<int>(intervals.back().place + intervals.back().overhang);
  }
  gathered.places = intervals.back().place + intervals.back().overhang + outputs;
  return places;
}

TapGroup group_of(const Gathering& gathering, Index first, Index end) {
  const Problem& problem = gathering.problem;
  const Index sum_bytes = size_of(problem.sum_type);
  TapGroup group{first, end - first, std::vector<GatheredAxis>(problem.rank), std::vector<int>(end - first)};
  for (const int a : gathering.order) {
    GatheredAxis& gathered = group.axes[a];
    const Axis& axis = problem.axes[a];
    const std::span<const Index> taps = gathering.taps.along[a];
    std::vector<int> places =
        lay_out_axis(gathered, axis, gathering.shape.extents[a], taps.empty() ? taps : taps.subspan(first, group.taps));
    gathered.is_whole = !gathering.shape.in_row[a] && gathered.places > axis.input_extent;
    gathered.samples = gathered.is_whole ? axis.input_extent : gathered.places;
    if (gathered.is_whole) {
      places.resize(group.taps);
      gathered.place_of_tap = std::move(places);
      continue;
    }
    gathered.pitch = std::exchange(group.slab, group.slab * gathered.samples);
    for (std::size_t t = 0; t < places.size(); ++t)
      group.offsets[t] += static_cast<int>(places[t] * gathered.pitch * sum_bytes);
  }
  group.samples = group.slab;
  for (const int a : gathering.order) {
    GatheredAxis& gathered = group.axes[a];
    if (!gathered.is_whole) continue;
    gathered.pitch = std::exchange(group.samples, group.samples * gathered.samples);
    group.lists *= gathering.shape.extents[a];
    group.has_twin |= problem.axes[a].has_odd_side();
  }
  const bool folds = std::ranges::any_of(group.axes, &GatheredAxis::is_whole);
  const Index lanes = gathering.set.vector_bytes / sum_bytes;
  group.image_samples = round_up(group.samples * (group.has_twin ? 2 : 1) + (folds ? group.slab : 0) + lanes, lanes);
  return group;
}

}  // namespace

TapTable::TapTable(const Problem& problem, std::span<const Index> nonzero) {
  const auto add = [&](const TapIndices& tap, Index weight) {
    weights.push_back(weight);
    for (int a = 0; a < problem.rank; ++a) {
      if (problem.axes[a].taps > 1) along[a].push_back(tap.at(a));
    }
  };
  if (problem.form != Form::sparse) for_each_tap(problem, filtered_axes(problem), add);
  for (const Index place : nonzero) add(tap_at(problem, place), place);
}

std::vector<Index> TapTable::ends_of_lines() const {
  std::vector<Index> ends;
  Index first = 0;
  unsigned moving = 0;
  for (Index t = 0; t < size(); ++t) {
    for (int a = 0; a < max_rank; ++a) moving |= !along[a].empty() && along[a][t] != along[a][first] ? 1U << a : 0;
    if ((moving & (moving - 1)) == 0) continue;
    ends.push_back(first = t);
    moving = 0;
  }
  ends.push_back(size());
  return ends;
}

Gathering::Gathering(const Problem& problem, std::span<const Index> nonzero, const BlockShape& shape,
                     const InstructionSet& set, int threads)
    : problem(problem),
      set(set),
      shape(shape),
      taps(problem, nonzero),
      by_input(axes_by(problem, &Axis::input_stride)),
      by_output(axes_by(problem, &Axis::output_stride)) {
  order = block_order = by_input;
  std::ranges::stable_sort(block_order, {}, [&](int a) { return problem.axes[a].bank_stride != 0; });
  std::ranges::stable_sort(order, {}, [&](int a) { return !shape.in_row[a] ? 2 : problem.axes[a].filtered ? 1 : 0; });
  for (const int a : order) {
    if (shape.in_row[a]) pitches[a] = std::exchange(row_pitch, row_pitch * shape.extents[a]);
    lanewise |= shape.in_row[a] && problem.axes[a].bank_stride != 0;
    blocks *= ceil_div(problem.axes[a].output_extent, shape.extents[a]);
  }
  sums = row_pitch = round_up<Index>(row_pitch, set.vector_bytes / size_of(problem.sum_type));
  for (const int a : order) {
    if (!shape.in_row[a]) pitches[a] = std::exchange(sums, sums * shape.extents[a]);
  }

  Index first = 0;
  for (const Index end : shape.by_lines ? taps.ends_of_lines() : std::vector{taps.size()})
    groups.push_back(group_of(*this, std::exchange(first, end), end));
  constexpr double least_cycles_a_task = 60e3;
  tasks = static_cast<int>(std::clamp<double>(shape.cycles / least_cycles_a_task, 1, lesser<double>(threads, blocks)));
  bytes = scratch_bytes_of(*this);
}

}  // namespace faltung::detail::host
