#include "kernels/host/tiles/segments.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

namespace faltung::detail::host {
namespace {

void find_runs(Segment& segment) {
  if (segment.taps < 2) return;
  const int* const offsets = segment.offsets;
  const int step = offsets[1] - offsets[0];
  int run = 2;
  while (run < segment.taps && offsets[run] - offsets[run - 1] == step) ++run;
  if (segment.taps % run != 0) return;
  for (int first = run; first < segment.taps; first += run) {
    for (int t = first + 1; t < first + run; ++t) {
      if (offsets[t] - offsets[t - 1] != step) return;
    }
  }
  segment.run = run;
  segment.step = step;
}

}  // namespace

SegmentList::SegmentList(const Tiling& tiling, const PassShape& pass, Arena& arena, bool in_place)
    : tiling_(&tiling),
      pass_(&pass),
      in_place_(in_place),
      parts_(tiling.complex_weights() ? 2 : 1),
      scalar_bytes_(size_of(tiling.problem.weight_type) / parts_),
      weight_bytes_(scalar_bytes_) {
  if (tiling.lanewise)
    weight_bytes_ = tiling.pointwise ? Index{sizeof(Index)} : in_odd_lines(tiling.weight_lanes() * tiling.sum_bytes);
  const Index slices = pass.along_lanes ? 2 * pass.taps : tiling.stream.taps;
  segments_.data = arena.take<Segment>(slices + 3 * pass.block->rows * tiling.stream.advance);
  // A sparse filter lists its box too, and tables of shared weights have gaps.
  offsets_.data = arena.take<int>((2 * pass.taps + 1) * parts_);
  weights_.data = arena.take<Byte>((tiling.lanewise    ? 1
                                    : tiling.rowwise() ? greater(pass.block->rows, tiling.rows)
                                                       : 2) *
                                   pass.taps * parts_ * weight_bytes_);
  places_ = arena.take<Index>(tiling.rowwise() ? pass.taps * parts_ : 0);
}

void SegmentList::compile(const WeightSource& weights) {
  source_ = weights;
  segments_.size = offsets_.size = weights_.size = tap_count_ = 0;
  const Tiling& tiling = *tiling_;
  const StreamAxis& stream = tiling.stream;
  if (pass_->axis >= 0 && pass_->rolls) {
    const TileAxis& axis = tiling.axes[pass_->axis];
    add_offset(0);
    add_slices(0, axis.taps, {offsets_.begin(), 1}, 1, axis.first_weight);
  } else if (pass_->along_lanes && pass_->taps_per_vector == 0) {
    compile_line();
  } else if (pass_->axis >= 0) {
    const Taps taps = list_box(pass_->axis);
    const Index group = pass_->taps_per_vector != 0 ? pass_->taps_per_vector * parts_ : taps.count;
    const Index groups = ceil_div(taps.count, group);
    add_slices(0, groups, {taps.offsets, group}, taps.count - (groups - 1) * group,
               tiling.axes[pass_->axis].first_weight);
  } else if (tiling.problem.form == Form::sparse) {
    compile_sparse();
  } else if (tiling.problem.form == Form::star && tiling.problem.filtered_rank() > 1) {
    compile_star();
  } else if (tiling.problem.form != Form::copy) {
    const Taps taps = list_box(pass_->axis);
    add_slices(0, stream.taps, taps, taps.count, stream.first_weight);
  }
  if (pass_->rolls || pass_->feeds_next || pass_->along_lanes)
    std::for_each(segments_.begin(), segments_.end(), find_runs);
}

Index SegmentList::tap_offset(const TileAxis& axis, Index tap) const {
  return in_place_ ? tap * axis.dilation * axis.input_stride * tiling_->sum_bytes : axis.tap_offset(tap);
}

/// A complex weight's second part takes the sample from the image times i.
void SegmentList::add_offset(Index offset) {
  for (Index part = 0; part < parts_; ++part) offsets_.add(static_cast<int>(offset + part * tiling_->image_bytes));
}

/// Lists the taps of one slice in the order of the chain.
SegmentList::Taps SegmentList::list_box(int only_axis) {
  int* const list = offsets_.end();
  const bool all = only_axis == PassShape::all_axes;
  add_offset(0);
  for (int number = tiling_->problem.rank - 1; number >= 0; --number) {
    for (int a = 0; a < tiling_->rank; ++a) {
      const TileAxis& axis = tiling_->axes[a];
      if (axis.number != number || !(all || a == only_axis)) continue;
      const Index inner = offsets_.end() - list;
      for (Index k = axis.taps - 1; k >= 0; --k) {
        const auto offset = static_cast<int>(tap_offset(axis, k));
        for (Index n = 0; n < inner; ++n) list[k * inner + n] = list[n] + offset;
      }
      offsets_.size += (axis.taps - 1) * inner;
    }
  }
  return {list, offsets_.end() - list};
}

/// Cuts the taps into windows. Those that are too few to pay for loading one are joined instead.
void SegmentList::compile_line() {
  const Taps taps = list_box(pass_->axis);
  for (Index t = 0; t < taps.count; ++t)
    put_weight(&weights_[t * weight_bytes_], tiling_->lane().first_weight * parts_ + t);
  for (Index begin = 0, end = 0; begin < taps.count; begin = end) {
    const auto inside = [&](int offset) {
      return offset >= taps.offsets[begin] && offset - taps.offsets[begin] <= tiling_->set.vector_bytes;
    };
    end = std::find_if_not(taps.offsets + begin, taps.offsets + taps.count, inside) - taps.offsets;
    const auto count = static_cast<int>(end - begin);
    const int kind = count >= 4 && tiling_->set.vector_bytes == cache_line ? Segment::window : Segment::unshared;
    if (kind == Segment::unshared && begin > 0 && segments_.end()[-1].kind == kind) {
      segments_.end()[-1].taps += count;
    } else {
      segments_.add(
          {kind, 0, count, static_cast<int>(weight_bytes_), taps.offsets + begin, &weights_[begin * weight_bytes_]});
    }
  }
  tap_count_ = taps.count;
}

void SegmentList::compile_sparse() {
  const Taps box = list_box(PassShape::all_axes);
  for (Index slice = 0; slice < tiling_->stream.taps; ++slice) {
    const Index first_offset = offsets_.size;
    const Index first_weight = weights_.size;
    for (Index t = 0; t < box.count; t += parts_) {
      const Index n = slice * box.count + t;
      if (is_zero(load_as<Complex<double>>(source_.data, source_.type, source_.filter + n / parts_))) continue;
      add_offset(box.offsets[t]);
      for (Index part = 0; part < parts_; ++part, weights_.size += weight_bytes_) put_weight(weights_.end(), n + part);
    }
    add_unshared(slice, first_offset, first_weight);
  }
}

Index SegmentList::star_centre() const {
  Index offset = 0;
  for (int a = 0; a < tiling_->rank; ++a) offset += tap_offset(tiling_->axes[a], tiling_->axes[a].centre);
  return offset;
}

/// The two arms along the stream axis share their loads. Between them come those that lie in the centre's slice.
void SegmentList::compile_star() {
  const StreamAxis& stream = tiling_->stream;
  const Index centre = star_centre();
  const Taps middle = {offsets_.end(), parts_};
  add_offset(centre);
  add_slices(0, stream.centre, middle, parts_, stream.first_weight);

  const TileAxis* arms[max_rank] = {};
  int last = -1;
  for (int number = 0; number < tiling_->problem.rank; ++number) {
    for (int a = 0; a < tiling_->rank; ++a) {
      if (tiling_->axes[a].number == number && tiling_->axes[a].filtered) arms[++last] = &tiling_->axes[a];
    }
  }
  const Index first_offset = offsets_.size;
  const Index first_weight = weights_.size;
  Index count = 0;
  for (Arm arm{0, last}; arm.exists(); ++arm.number) {
    const TileAxis& axis = *arms[arm.axis()];
    for (Index k = arm.begin(axis); k < arm.end(axis); ++k) {
      add_offset(centre - tap_offset(axis, axis.centre) + tap_offset(axis, k));
      for (Index n = (axis.first_weight + k) * parts_, end = n + parts_; n < end; ++n) {
        if (tiling_->rowwise()) {
          places_[count++] = n;
        } else {
          put_weight(&weights_[std::exchange(weights_.size, weights_.size + weight_bytes_)], n);
        }
      }
    }
  }
  tiling_->rowwise() ? add_rowwise(stream.centre, 1, {&offsets_[first_offset], count}, places_)
                     : add_unshared(stream.centre, first_offset, first_weight);

  const Index above = stream.centre + 1;
  add_slices(above, stream.taps - above, middle, parts_, stream.first_weight + above);
}

/// Makes a Segment of the offsets and weights that were added from the given ones on.
void SegmentList::add_unshared(Index slice, Index first_offset, Index first_weight) {
  const Index taps = offsets_.size - first_offset;
  if (taps == 0) return;
  segments_.add({Segment::unshared, static_cast<int>(slice), static_cast<int>(taps), static_cast<int>(weight_bytes_),
                 &offsets_[first_offset], &weights_[first_weight]});
  tap_count_ += taps;
}

/// Adds the same taps of consecutive slices, whose weights each row has at these places of its own filter.
void SegmentList::add_rowwise(Index first_slice, Index slices, Taps taps, const Index* weights) {
  const Index advance = tiling_->stream.advance;
  const Index pitch = tiling_->stream.strands * tiling_->stream.bank_stride * parts_;
  for (Index s = 0; slices > 0 && s < slices + (source_.rows - 1) * advance; ++s) {
    const Index first = s < slices ? 0 : (s - slices) / advance + 1;
    const Index last = lesser(s / advance, source_.rows - 1);
    if (first > last) continue;
    segments_.add({Segment::shared(static_cast<int>(first), static_cast<int>(last)), static_cast<int>(first_slice + s),
                   static_cast<int>(taps.count), static_cast<int>((last - first + 1) * weight_bytes_), taps.offsets,
                   weights_.end()});
    for (Index t = 0; t < taps.count; ++t) {
      for (Index r = first; r <= last; ++r, weights_.size += weight_bytes_)
        put_weight(weights_.end(), r * pitch + weights[(s - r * advance) * taps.count + t]);
    }
  }
  tap_count_ += slices * taps.count;
}

/// Each slice of a batch has its own weights. Rows that are not stored take those of the nearest that is.
void SegmentList::add_rolling_rowwise(Taps taps, Index first_weight) {
  const StreamAxis& stream = tiling_->stream;
  segments_.add({Segment::shared(0, static_cast<int>(stream.taps - 1)), 0, static_cast<int>(taps.count),
                 static_cast<int>(stream.taps * weight_bytes_), taps.offsets, weights_.end()});
  for (Index slice = 0; slice < tiling_->ring; ++slice) {
    for (Index t = 0; t < taps.count; ++t) {
      for (Index r = 0; r < stream.taps; ++r, weights_.size += weight_bytes_) {
        const Index row = std::clamp<Index>(source_.oldest + slice + r, 0, source_.rows - 1);
        put_weight(weights_.end(),
                   row * stream.strands * stream.bank_stride + first_weight + (stream.taps - 1 - r) * taps.count + t);
      }
    }
  }
  tap_count_ += stream.taps * taps.count;
}

/// Adds the same taps of consecutive slices, with consecutive weights. The last slice has only the first `last_taps`.
void SegmentList::add_slices(Index first_slice, Index slices, Taps taps, Index last_taps, Index first_weight) {
  if (tiling_->rowwise()) {
    if (pass_->rolls) return add_rolling_rowwise(taps, first_weight);
    std::iota(places_, places_ + slices * taps.count, first_weight * parts_);
    return add_rowwise(first_slice, slices, taps, places_);
  }
  const Index rows = pass_->block->rows;
  const Index advance = pass_->axis >= 0 ? 1 : tiling_->stream.advance;
  const bool shared = rows > 1 && slices > advance && (pass_->rolls || !tiling_->lanewise);

  // Row r takes from slice s what row 0 takes from slice s - r * advance. Shared weights are ordered to match.
  const Index depth = ceil_div(slices, advance);
  const Index tap_pitch = (shared ? advance * depth : 1) * weight_bytes_;
  Byte* const table = weights_.end();
  const auto weights_of = [&](Index s) {
    return table + (shared ? s % advance * depth + depth - 1 - s / advance : s * taps.count) * weight_bytes_;
  };
  weights_.size += taps.count * (shared ? tap_pitch : slices * weight_bytes_);
  const auto add = [&](int kind, Index slice, Index begin, Index end, const Byte* weights) {
    segments_.add({kind, static_cast<int>(first_slice + slice), static_cast<int>(end - begin),
                   static_cast<int>(tap_pitch), taps.offsets + begin, weights + begin * tap_pitch});
  };

  for (Index s = 0; s < slices; ++s) {
    const Index count = s == slices - 1 ? last_taps : taps.count;
    Byte* const weights = weights_of(s);
    for (Index t = 0; t < count; ++t) put_weight(weights + t * tap_pitch, first_weight * parts_ + s * taps.count + t);
    if (!shared) add(Segment::unshared, s, 0, count, weights);
    tap_count_ += count;
  }
  if (pass_->rolls) return add(Segment::shared(0, static_cast<int>(rows - 1)), 0, 0, taps.count, table);
  for (Index s = 0; shared && s < slices + (rows - 1) * advance; ++s) {
    const auto last = static_cast<int>(lesser(s / advance, rows - 1));
    const auto add_rows = [&](int first, Index begin, Index end) {
      if (first <= last) add(Segment::shared(first, last), s, begin, end, weights_of(s - first * advance));
    };
    const auto first = static_cast<int>(s < slices ? 0 : (s - slices) / advance + 1);
    if (taps.count == 1 && advance == 1 && first == 0 && s >= rows) {
      ++segments_.end()[-1].slices;
      continue;
    }
    const bool ends_early = last_taps < taps.count && s - first * advance == slices - 1;
    add_rows(first, 0, ends_early ? last_taps : taps.count);
    if (ends_early) add_rows(first + 1, last_taps, taps.count);
  }
}

/// Writes part `n` of the filter's weights, for one lane or for all, or else where it is.
void SegmentList::put_weight(Byte* to, Index n) const {
  if (tiling_->pointwise) {
    const Index place = n * scalar_bytes_;
    return static_cast<void>(std::memcpy(to, &place, sizeof(place)));
  }
  n += source_.filter * parts_;
  const void* const data = source_.data;
  const auto put = [&]<class Lane>(Lane) {
    if (data == nullptr) return put_lanes<Lane>(to, n, [&](Index at) { return at % parts_ == 0 ? 1 : 0; });
    if (holds_integers(source_.type))
      return put_lanes<Lane>(to, n, [&](Index at) { return load_as<Int64>(data, source_.type, at); });
    if (!holds_doubles(source_.type))
      return put_lanes<Lane>(to, n, [&](Index at) { return static_cast<const float*>(data)[at]; });
    put_lanes<Lane>(to, n, [&](Index at) { return static_cast<const Lane*>(data)[at]; });
  };
  if (scalar_bytes_ == 4) return put(0.0F);
  return holds_integers(tiling_->problem.sum_type) ? put(Int64{}) : put(0.0);
}

/// The weights of a banked axis lie as if each of its rows were a pixel of one vector.
template <class Lane, class Read>
void SegmentList::put_lanes(Byte* to, Index n, const Read& read) const {
  const Tiling& tiling = *tiling_;
  auto* lanes = reinterpret_cast<Lane*>(to);
  if (!tiling.lanewise) return static_cast<void>(*lanes = static_cast<Lane>(read(n)));
  const bool of_rows = tiling.banked_axis >= 0;
  const Index last = (of_rows ? source_.rows : source_.pixels) - 1;
  const Index stride = (of_rows ? tiling.axes[tiling.banked_axis] : tiling.lane()).bank_stride * parts_;
  const Index channels = of_rows ? tiling.set.vector_bytes / tiling.sum_bytes : tiling.channel.output_extent;
  const Index channel_stride = tiling.channel.bank_stride * parts_;
  const Index twins = tiling.sum_bytes / Index{sizeof(Lane)};  // both parts of a complex sum take the same
  const Lane* const end = lanes + tiling.weight_lanes() * twins;
  for (Index pixel = 0; lanes != end; ++pixel) {
    for (Index c = 0; c < channels; ++c, lanes += twins)
      lanes[0] = lanes[twins - 1] = static_cast<Lane>(read(n + lesser(pixel, last) * stride + c * channel_stride));
  }
}

}  // namespace faltung::detail::host
