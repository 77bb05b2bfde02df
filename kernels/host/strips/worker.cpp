#include "kernels/host/strips/worker.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "kernels/host/strided.hpp"
#include "kernels/host/tiles/tiling.hpp"

namespace faltung::detail::host {
namespace {

/// What memory delivers while it answers.
constexpr Index bytes_ahead = 3072;
constexpr Index strips_ahead = 3;

Index address_of(const void* data) { return bit_cast<Index>(data); }

/// GCC would drop the calls of a function that does nothing but fetch.
void fetch_to_write(Index address) {
  __builtin_prefetch(bit_cast<const void*>(address), 1);
  asm volatile("");
}

/// Whether the samples of so many outputs from the `first` on are all inside.
bool is_inner(const Axis& axis, Index first, Index outputs) {
  const Index sample = axis.origin + first * axis.step;
  return sample >= 0 && sample + axis.span(outputs) <= axis.input_extent;
}

}  // namespace

Strips::Worker::Ring::Ring(Index count, Index bytes, Arena& arena)
    : count(count),
      bytes(in_odd_lines(bytes)),
      memory(arena.take<Byte>(count * this->bytes)),
      slots(arena.take<Index>(2 * count)) {}

void Strips::Worker::Ring::list(Index start) const {
  for (Index n = 0; n < count; ++n) slots[n] = slots[count + n] = address_of(memory) + n * bytes - start;
}

Strips::Worker::Worker(const Strips& strips, const Operands& operands, Arena& arena)
    : s_(strips),
      operands_(operands),
      element_bytes_(s_.row_.element_bytes()),
      sample_row_bytes_(in_odd_lines(s_.row_.samples() * element_bytes_)),
      output_row_bytes_(greater(s_.segment(0).end, s_.row_.vectors() - s_.segment(s_.segments_ - 1).begin) *
                        s_.row_.vector_bytes),
      filled_(arena.take<Byte>(s_.has_filled_rows_ ? sample_row_bytes_ : 0)),
      negated_(
          arena.take<Byte>(s_.has_negated_rows_ ? sample_row_bytes_ * greater<Index>(std::ssize(s_.sources_), 1) : 0)),
      dump_(arena.take<Byte>(output_row_bytes_)),
      lane_weights_(
          arena.take<Byte>(s_.row_.is_lanewise() ? s_.problem_.weight_count() * s_.row_.weight_row_bytes() : 0)),
      inner_sources_(arena.take<Index>(std::ssize(s_.sources_))),
      sources_(arena.take<Index>(std::ssize(s_.sources_))),
      targets_(arena.take<Index>(Index{2} * s_.passes_.back().rows)),
      plane_rows_(arena.take<Index>(s_.passes_.size() > 1 ? s_.passes_[1].rows : 0)),
      ends_{arena.take<Index>(4)} {
  if (s_.passes_.size() > 2) rows_ = Ring(s_.passes_[1].rows + s_.cross_.taps - 1, output_row_bytes_, arena);
  if (s_.passes_.size() > 1)
    planes_ = Ring(s_.passes_.back().rows + s_.stream_.taps - 1, s_.band_ * output_row_bytes_, arena);
}

void Strips::Worker::run(Index begin, Index end) {
  const Problem& problem = s_.problem_;
  if (s_.has_filled_rows_) instruction_set().kernels(problem.sum_type).fill(filled_, s_.row_.samples(), problem.fill);
  if (s_.row_.is_lanewise()) spread_weights();
  for (std::size_t n = 0; n < s_.sources_.size(); ++n) {
    const auto [along_stream, across] = s_.sources_[n];
    inner_sources_[n] = (along_stream * s_.stream_.input_stride + across * s_.cross_.input_stride) * element_bytes_;
  }
  Index misalignment = address_of(operands_.output) | s_.row_.first * element_bytes_;
  for (const Axis& axis : {s_.stream_, s_.cross_}) misalignment |= axis.output_stride * element_bytes_;
  for (const Axis& axis : s_.batch_axes_) misalignment |= axis.output_stride * element_bytes_;
  is_aligned_ = misalignment % cache_line == 0;
  if (s_.passes_.back().streams) list_ends();
  for (Index item = begin; item < end; ++item) {
    move_to(item);
    s_.passes_.size() > 1 ? run_separate_passes() : run_single_pass();
  }
  fence_stores();
}

/// Lanes that are no outputs get the weights of the nearest that is one.
void Strips::Worker::spread_weights() const {
  const RowShape& row = s_.row_;
  const Index taps = s_.problem_.weight_count();
  const Index lanes = row.vectors() * row.lanes();
  const auto spread = [&]<class T>(T* to) {
    for (Index lane = 0; lane < lanes; ++lane) {
      const Index output = std::clamp<Index>(row.first + lane, 0, row.outputs() - 1);
      const T* const filter = static_cast<const T*>(operands_.weights) + output / row.channels * row.axis.bank_stride +
                              output % row.channels * row.channel_bank_stride;
      for (Index k = 0; k < taps; ++k) to[k * lanes + lane] = filter[k];
    }
  };
  element_bytes_ == 8 ? spread(reinterpret_cast<double*>(lane_weights_))
                      : spread(reinterpret_cast<float*>(lane_weights_));
}

void Strips::Worker::move_to(Index item) {
  const auto take = [&](Index count) { return count == 1 ? 0 : std::exchange(item, item / count) % count; };
  if (const Stretch vectors = s_.segment(take(s_.segments_)); vectors != vectors_) enter(vectors);
  band_.begin = take(s_.bands_) * s_.band_;
  band_.end = lesser(band_.begin + s_.band_, s_.cross_.output_extent);
  const Index rows = s_.passes_.back().rows;
  const Index blocks = ceil_div(s_.stream_.output_extent, rows);
  const Index chunk = take(s_.chunks_);
  outputs_ = {blocks * chunk / s_.chunks_ * rows,
              lesser(blocks * (chunk + 1) / s_.chunks_ * rows, s_.stream_.output_extent)};
  input_ = address_of(operands_.input);
  output_ = address_of(operands_.output);
  weights_ = s_.row_.is_lanewise() ? address_of(lane_weights_) - s_.row_.first * element_bytes_
                                   : address_of(operands_.weights);
  for (auto axis = s_.batch_axes_.rbegin(); axis != s_.batch_axes_.rend(); ++axis) {
    const Index bytes = take(axis->output_extent) * element_bytes_;
    input_ += bytes * axis->input_stride;
    output_ += bytes * axis->output_stride;
    weights_ += bytes * axis->bank_stride;
  }
}

/// Sets what is the same in all items of one segment.
void Strips::Worker::enter(Stretch vectors) {
  vectors_ = vectors;
  last_ = s_.passes_.back().kernel.strip_of(vectors);
  last_.is_aligned = is_aligned_ ? 1 : 0;
  last_.targets = targets_;
  if (s_.passes_.size() == 1) return;
  along_ = s_.passes_[0].kernel.strip_of(vectors);
  along_.sources = along_.targets = along_rows_;
  across_ = s_.passes_[1].kernel.strip_of(vectors);
  across_.targets = plane_rows_;
  for (Index r = 0; r < s_.passes_[1].rows; ++r) plane_rows_[r] = r * output_row_bytes_;
  rows_.list(last_.start);
  planes_.list(last_.start);
}

Index Strips::Worker::find_sample(Index along_stream, Index across) const {
  return input_ + (along_stream * s_.stream_.input_stride + across * s_.cross_.input_stride) * element_bytes_;
}

/// The row at two positions, which may lie beyond the sides. If it is negated, it is put into a `spare` one.
Index Strips::Worker::find_row(Index along_stream, Index across, Index spare) {
  const Folded<Index> plane = s_.stream_.fold(along_stream);
  const Folded<Index> row = s_.cross_.fold(across);
  if (plane.sign * row.sign == 0) return address_of(filled_);
  const Index own = find_sample(plane.index, row.index);
  if (plane.sign == row.sign) return own;
  Byte* const copy = negated_ + spare * sample_row_bytes_;
  std::memcpy(copy, bit_cast<const void*>(own), s_.row_.samples() * element_bytes_);
  instruction_set().kernels(s_.problem_.sum_type).negate(copy, s_.row_.samples());
  return address_of(copy);
}

Index Strips::Worker::find_output(Index along_stream, Index across) const {
  return output_ + (along_stream * s_.stream_.output_stride + across * s_.cross_.output_stride) * element_bytes_;
}

/// The lines at the ends of a row of outputs cannot pass the caches, and would hold up the stores that do.
void Strips::Worker::list_ends() {
  const RowShape& row = s_.row_;
  const Index last = row.vectors() - 1;
  for (const Index vector : {Index{-1}, Index{0}, last - 1, last}) {
    const Index end = row.position_of(vector + 1);
    if (is_aligned_ ? end > row.outputs() : !row.begins_whole_line(vector)) ends_.add(end * element_bytes_ - 1);
  }
}

void Strips::Worker::fetch_ends(Index first, Index across) const {
  const Index rows = s_.passes_.back().rows;
  const bool has_band = s_.cross_.output_extent > 1;
  for (Index r = 0; r < rows; ++r) {
    const Index later =
        has_band ? find_output(first + r, across + strips_ahead) : find_output(first + r + strips_ahead * rows, across);
    for (const Index end : ends_) fetch_to_write(later + end);
  }
}

/// Sets the targets to the rows from the `first` on, of which only some are `kept`.
void Strips::Worker::aim_at(Index first, Stretch kept, Index across) {
  const Index rows = s_.passes_.back().rows;
  const bool keeps_all = kept.begin <= first && first + rows <= kept.end;
  last_.target_offset = find_output(first, across);
  if (ends_.size > 0) fetch_ends(first, across);
  if (std::exchange(has_inner_targets_, keeps_all) && keeps_all) return;
  if (!keeps_all && !s_.problem_.beta.is(0)) std::memset(dump_, 0, output_row_bytes_);  // or it could overflow
  for (Index r = 0; r < rows; ++r) {
    targets_[r] = first + r >= kept.begin && first + r < kept.end
                      ? r * s_.stream_.output_stride * element_bytes_
                      : address_of(dump_) - last_.start - last_.target_offset;
  }
}

void Strips::Worker::run_single_pass() {
  const Axis& stream = s_.stream_;
  const Axis& cross = s_.cross_;
  const Pass& pass = s_.passes_.front();
  const Index plane_pitch = stream.step * stream.input_stride * element_bytes_;
  const Index row_pitch = cross.step * cross.input_stride * element_bytes_;
  // From a strip's first sample to those that no earlier strip has read, and on to a later strip's.
  const Index newest_row = s_.problem_.form == Form::star ? cross.centre * cross.dilation : cross.reach();
  const Index ahead = find_sample(stream.reach(), newest_row) - input_ + bytes_ahead;
  for (Index done = outputs_.begin; done < outputs_.end; done += pass.rows) {
    const Index first = lesser(done, stream.output_extent - pass.rows);  // the last block repeats some rows
    const Index plane = stream.origin + first * stream.step;
    const bool has_inner_planes = is_inner(stream, first, pass.rows);
    Index own = find_sample(plane, cross.origin + band_.begin * cross.step);
    for (Index y = band_.begin; y < band_.end; ++y, own += row_pitch) {
      const bool is_inside = has_inner_planes && is_inner(cross, y, 1);
      for (Index n = 0; !is_inside && n < std::ssize(s_.sources_); ++n)
        sources_[n] =
            find_row(plane + s_.sources_[n].along_stream, cross.origin + y * cross.step + s_.sources_[n].across, n);
      last_.sources = is_inside ? inner_sources_ : sources_;
      last_.source_offset = is_inside ? own : 0;
      last_.weights = weights_ + (first * stream.bank_stride + y * cross.bank_stride) * element_bytes_;
      aim_at(first, {done, outputs_.end}, y);
      for (Index r = 0; r < pass.rows && s_.fetches_; ++r)
        targets_[pass.rows + r] = own + ahead + r * plane_pitch - last_.target_offset;
      pass.kernel(last_);
    }
  }
}

/// Positions count from the first tap of output 0. Those that no output reads only fill a block up.
void Strips::Worker::filter_row(Index along_stream, Index across, Index target) {
  const auto position = [](const Axis& axis, Index n) {
    return axis.origin + lesser(n, axis.span(axis.output_extent) - 1);
  };
  along_.source_offset = find_row(position(s_.stream_, along_stream), position(s_.cross_, across), 0);
  along_.target_offset = target;
  along_rows_[1] = along_.source_offset + s_.stream_.input_stride * element_bytes_ - target;
  s_.passes_.front().kernel(along_);
}

/// Takes the band of one plane through all passes but the last.
void Strips::Worker::filter_plane(Index along_stream, Index target) {
  if (s_.passes_.size() == 2) return filter_row(along_stream, 0, target);
  const Pass& pass = s_.passes_[1];
  for (Index y = band_.begin, next = y; y < band_.end; y += pass.rows) {
    for (; next < y + rows_.count; ++next) filter_row(along_stream, next, rows_.replace_oldest());
    across_.sources = rows_.from_oldest();
    across_.target_offset = target + (y - band_.begin) * output_row_bytes_;
    pass.kernel(across_);
  }
}

void Strips::Worker::run_separate_passes() {
  const Pass& last = s_.passes_.back();
  along_.weights = across_.weights = last_.weights = weights_;
  for (Index first = outputs_.begin, next = first; first < outputs_.end; first += last.rows) {
    for (; next < first + planes_.count; ++next) filter_plane(next, planes_.replace_oldest());
    last_.sources = planes_.from_oldest();
    for (Index y = band_.begin; y < band_.end; ++y) {
      last_.source_offset = (y - band_.begin) * output_row_bytes_;
      aim_at(first, outputs_, y);
      last.kernel(last_);
    }
  }
}

}  // namespace faltung::detail::host
