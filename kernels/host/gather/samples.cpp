#include "kernels/host/gather/samples.hpp"

#include <algorithm>
#include <cstring>

#include "kernels/host/gather/pieces.hpp"

namespace faltung::detail::host {
namespace {

// The offsets along the whole axes add up with their signs: the lowest bits count the negations, and any fill
// outweighs all else.
constexpr int sign_bits = 4;
constexpr Index is_fill = Index{1} << 50;

Index parts_of(const Problem& problem) { return holds_complex(problem.weight_type) ? 2 : 1; }

}  // namespace

Block::Block(const Gathering& gathering, Index number) {
  for (const int a : gathering.block_order) {
    const Index all = gathering.problem.axes[a].output_extent;
    const Index extent = gathering.shape.extents[a];
    if (extent < all) first[a] = std::exchange(number, number / ceil_div(all, extent)) % ceil_div(all, extent) * extent;
    extents[a] = lesser(extent, all - first[a]);
  }
}

GatheredSamples::GatheredSamples(const Gathering& gathering, Arena& arena)
    : gathering_(gathering),
      problem_(gathering.problem),
      kernels_(gathering.set.kernels(problem_.sum_type)),
      to_sum_(kernels_.to_sum(problem_.input_type)),
      sum_bytes_(size_of(problem_.sum_type)) {
  constexpr Index most_turns = 12;  // of an Interval that is folded once on either side
  Index samples = 0;
  Index images = 0;
  Index pieces = 0;
  Index partial = 0;
  Index lists = 0;
  for (const TapGroup& group : gathering.groups) {
    Index own_pieces = 0;
    Index own_partial = group.taps;
    for (int a = 0; a < problem_.rank; ++a) {
      const GatheredAxis& axis = group.axes[a];
      const bool turns_often = axis.places <= most_turns || !problem_.axes[a].folds_once();
      own_pieces += axis.is_whole ? 1 : turns_often ? axis.places : most_turns * std::ssize(axis.intervals);
      own_partial += axis.is_whole ? axis.places + group.taps : 0;
    }
    samples = greater(samples, group.samples);
    images = greater(images, group.image_samples * parts_of(problem_));
    pieces = greater(pieces, own_pieces);
    partial = greater(partial, own_partial);
    lists = greater(lists, group.lists * group.taps * parts_of(problem_));
  }
  given_ = arena.take<Byte>(to_sum_ == nullptr ? 0 : samples * size_of(problem_.input_type));
  samples_ = arena.take<Byte>(images * sum_bytes_);
  pieces_ = arena.take<Piece>(pieces);
  altered_.data = arena.take<Altered>(pieces);
  partial_ = arena.take<Index>(partial);
  lists_ = arena.take<int>(lists);
}

void GatheredSamples::clear() const { std::fill(given_, reinterpret_cast<Byte*>(pieces_), Byte{}); }

void GatheredSamples::gather(const Block& block, const TapGroup& group, const void* input) {
  MovedAxis axes[max_rank];
  Table<Piece> pieces{pieces_, 0};
  altered_.size = 0;
  for (int n = 0; n < problem_.rank; ++n) axes[n] = find_pieces(block, group, gathering_.by_input[n], pieces);
  move_box(to_sum_ == nullptr ? samples_ : given_, static_cast<const Byte*>(input), std::span(axes, problem_.rank),
           size_of(problem_.input_type));
  if (to_sum_ != nullptr) to_sum_(samples_, given_, group.samples);
  alter(group);
  if (parts_of(problem_) > 1)
    kernels_.rotate(samples_ + group.image_samples * sum_bytes_, samples_, group.image_samples);

  for (Index t = 0; t < group.taps; ++t) partial_[t] = Index{group.offsets[t]} << sign_bits;
  list(block, group, problem_.rank - 1, partial_, partial_ + group.taps, lists_);
}

MovedAxis GatheredSamples::find_pieces(const Block& block, const TapGroup& group, int a, Table<Piece>& pieces) {
  const Axis& axis = problem_.axes[a];
  const GatheredAxis& gathered = group.axes[a];
  const Index bytes = size_of(problem_.input_type);
  const Index stride = axis.input_stride * bytes;
  const Index pitch = gathered.pitch * bytes;
  const Piece* const first = pieces.end();
  if (gathered.is_whole) {
    pieces.add({0, 0, axis.input_extent, stride});
    return {{first, 1}, stride, pitch};
  }
  for (const Interval& interval : gathered.intervals) {
    for_each_stretch(axis, axis.origin + block.first[a] * axis.step + interval.first,
                     block.extents[a] + interval.overhang, [&](Index nth, Index count, Folded<Index> at, Index step) {
                       const Index place = interval.place + nth;
                       if (at.sign != 0) pieces.add({at.index * stride, place * pitch, count, step * stride});
                       if (at.sign <= 0) altered_.add({a, at.sign, place, count});
                     });
  }
  return {{first, pieces.end()}, lesser(axis.step, axis.input_extent) * stride, pitch};
}

/// No fold changes the sign of the fill, so that comes last.
void GatheredSamples::alter(const TapGroup& group) const {
  const auto for_each_run = [&](int sign, Index samples, const auto& change) {
    for (const auto& [a, own_sign, place, count] : altered_) {
      const GatheredAxis& axis = group.axes[a];
      for (Index at = place * axis.pitch; own_sign == sign && at < samples; at += axis.samples * axis.pitch)
        change(samples_ + at * sum_bytes_, count * axis.pitch);
    }
  };
  for_each_run(-1, group.samples, kernels_.negate);
  const Index samples = group.samples * (group.has_twin ? 2 : 1);
  if (group.has_twin) {
    Byte* const twin = samples_ + group.samples * sum_bytes_;
    std::memcpy(twin, samples_, group.samples * sum_bytes_);
    kernels_.negate(twin, group.samples);
  }
  const auto fill = [&](Byte* run, Index count) { kernels_.fill(run, count, problem_.fill); };
  for_each_run(0, samples, fill);
  fill(samples_ + samples * sum_bytes_, group.image_samples - samples);
}

/// Adds the whole axes from `level` down to the `sums` of those above. Returns the end of the lists.
// NOLINTNEXTLINE(misc-no-recursion): one level for each axis
int* GatheredSamples::list(const Block& block, const TapGroup& group, int level, const Index* sums, Index* spare,
                           int* lists) const {
  while (level >= 0 && !group.axes[gathering_.order[level]].is_whole) --level;
  const Index taps = group.taps;
  if (level < 0) {
    const Index twin = group.samples * sum_bytes_;
    const Index fill = group.has_twin ? 2 * twin : twin;
    const auto offset = [&](Index t) {
      return static_cast<int>(sums[t] >= is_fill ? fill : (sums[t] >> sign_bits) + (sums[t] & 1) * twin);
    };
    const auto image = static_cast<int>(group.image_samples * sum_bytes_);
    if (parts_of(problem_) == 1) {
      for (Index t = 0; t < taps; ++t) lists[t] = offset(t);
    } else {
      for (Index t = 0; t < taps; ++t) lists[2 * t + 1] = (lists[2 * t] = offset(t)) + image;
    }
    return lists + taps * parts_of(problem_);
  }
  const int a = gathering_.order[level];
  const Axis& axis = problem_.axes[a];
  const GatheredAxis& gathered = group.axes[a];
  Index* const folded = spare;
  Index* const own = spare + gathered.places;
  for (const Interval& interval : gathered.intervals) {
    for (Index n = 0; n < block.extents[a] + interval.overhang; ++n) {
      const Folded<Index> at = axis.fold(axis.origin + (block.first[a] + n) * axis.step + interval.first);
      folded[interval.place + n] =
          at.sign == 0 ? is_fill : (at.index * gathered.pitch * sum_bytes_ << sign_bits) + (at.sign < 0 ? 1 : 0);
    }
  }
  for (Index output = 0; output < block.extents[a]; ++output) {
    for (Index t = 0; t < taps; ++t) own[t] = sums[t] + folded[gathered.place_of_tap[t] + output];
    lists = list(block, group, level - 1, own, own + taps, lists);
  }
  return lists;
}

}  // namespace faltung::detail::host
