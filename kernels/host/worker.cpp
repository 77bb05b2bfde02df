#include <faltung/kernels/host/worker.hpp>

#include <algorithm>
#include <cstring>
#include <utility>

namespace faltung::detail::host {
namespace {

Index vector_count(const Tiling& tiling) {
  Index count = 1;
  for (int p = 0; p < tiling.pass_count; ++p) {
    const PassShape& pass = tiling.passes[p];
    if (pass.taps_per_vector != 0) count = ceil_div(pass.taps, pass.taps_per_vector) + pass.block->rows;
  }
  return count;
}

}  // namespace

Worker::Worker(const Tiling& tiling, const Operands& operands, ElementType weight_type, Arena& arena)
    : tiling_(tiling),
      operands_(operands),
      weight_type_(weight_type),
      ring_(arena.take<Byte>(tiling.ring * tiling.slice_bytes)),
      between_passes_(arena.take<Byte>(lesser(tiling.passes_before_ring(), 2) * tiling.slice_bytes)),
      sums_(arena.take<Byte>(tiling.rows * tiling.slice_bytes)),
      slots_(arena.take<int>(2 * tiling.ring)),
      vectors_(arena.take<int>(vector_count(tiling))),
      vector_count_(vector_count(tiling)),
      totals_(arena.take<Byte>(tiling.layers > 1 ? tiling.row_bytes : 0)),
      saved_(arena.take<Byte>(tiling.last_pass().rolls
                                  ? (tiling.stream.taps - 1) * (tiling.image_bytes + 4 * tiling.set.vector_bytes)
                                  : 0)),
      places_(arena.take<Place>(tiling.ring)),
      tile_(tiling, arena) {
  for (int p = 0; p < tiling.pass_count; ++p) {
    programs_[p] = Program(tiling, tiling.passes[p], arena);
    if (tiling.layers > 1) counters_[p] = Program(tiling, tiling.passes[p], arena);
  }
  tile_.storing.totals = totals_;
}

void Worker::run(Index begin, Index end) {
  start();
  item_ = Item(tiling_, begin);
  for (Index n = begin; n < end; ++n) {
    const Item next(tiling_, lesser(n + 1, end - 1));
    const bool reshaped = tile_.move_to(item_);
    if (item_.filter != filter_) compile();
    if (reshaped) pace_lookahead();
    slot_ = 0;
    last_absent_ = -1;
    if (item_.outputs > 0) tiling_.last_pass().rolls ? roll(next) : stream(next);
    item_ = next;
  }
#ifdef __x86_64__
  asm volatile("sfence" ::: "memory");  // no other fence orders the stores that went past the caches
#endif
}

void Worker::start() {
  for (Index n = 0; n < tiling_.ring; ++n)
    slots_[n] = slots_[tiling_.ring + n] = static_cast<int>(n * tiling_.slice_bytes);
  for (Index n = 0; n < vector_count_; ++n) vectors_[n] = static_cast<int>(n * tiling_.set.vector_bytes);
  if (tiling_.layers == 1) return;
  // The search for absent samples runs over the gaps between rows too.
  std::memset(ring_, 0, sums_ - ring_);
  for (int p = 0; p < tiling_.pass_count; ++p) counters_[p].compile({nullptr, weight_type_});
}

void Worker::compile() {
  filter_ = item_.filter;
  const Index pixels = item_.extent[tiling_.rank - 1];
  for (int p = 0; p < tiling_.pass_count; ++p) programs_[p].compile({operands_.weights, weight_type_, filter_, pixels});
  if (tiling_.layers == 1) return;

  const Index bytes = size_of(weight_type_);
  const Byte* const total =
      static_cast<const Byte*>(operands_.weights) + (filter_ + tiling_.problem.weight_count()) * bytes;
  Byte* to = totals_;
  for (Index pixel = 0; pixel < tiling_.lane().tile; ++pixel) {
    for (Index c = 0; c < tiling_.channel.output_extent; ++c, to += bytes) {
      const Index filter = lesser(pixel, pixels - 1) * tiling_.lane().bank_stride + c * tiling_.channel.bank_stride;
      std::memcpy(to, total + filter * bytes, bytes);
    }
  }
}

/// Spreads the fetching of the next slices over the sweeps that come before they are staged, by their share of the
/// work.
void Worker::pace_lookahead() {
  const int fetching = tiling_.passes_before_ring() > 0 ? tiling_.passes_before_ring() : tiling_.pass_count;
  const auto weight = [&](int p) {
    return (programs_[p].taps() + 1) * (tiling_.passes[p].rolls ? 1 : tiling_.passes[p].block->rows);
  };
  Index work = 0;
  for (int p = 0; p < fetching; ++p) {
    const PassShape& pass = tiling_.passes[p];
    const Index slices = !pass.rolls ? 1 : pass.axis < 0 ? tiling_.rows : item_.extent[pass.axis] + pass.taps - 1;
    work += weight(p) * tile_.columns[p].size * slices;
  }
  for (int p = 0; p < fetching; ++p) {
    const Index step_work = weight(p) * tiling_.passes[p].block->columns;
    fetch_rates_[p] = ceil_div(tile_.pieces.size * Lookahead::piece_cost * step_work, work);
  }
}

/// Aims the lookahead at the slices from `slice` on, or at the next item's first if this one has no more.
void Worker::look_ahead(const Item& next, Index slice) {
  const StreamAxis& axis = tiling_.stream;
  const Item& item = slice < item_.slices ? item_ : next;
  const Index index = axis.origin + item.first_output * axis.step + (slice < item_.slices ? axis.distance(slice) : 0);
  const Index offset = (item.input_offset + index * axis.input_stride) * tile_.staging.format.element_bytes;
  lookahead_ = {bit_cast<Index>(operands_.input) + offset, tile_.pieces.begin(), tile_.pieces.end()};
}

void Worker::stream(const Item& next) {
  Index produced = 0;
  for (Index done = 0; done < item_.outputs; done += tiling_.rows) {
    const Index needed = done * tiling_.stream.advance + tiling_.ring;
    produce(next, produced, lesser(needed, item_.slices));
    for (produced = lesser(needed, item_.slices); produced < needed; ++produced) {
      // These serve only rows that are not stored, but stray bits could be slow or trap.
      if (produced < tiling_.ring) std::memset(ring_ + slots_[slot_], 0, tiling_.slice_bytes);
      slot_ = slot_ + 1 == tiling_.ring ? 0 : slot_ + 1;
    }
    sum_rows(done, lesser<Index>(tiling_.rows, item_.outputs - done), {});
  }
}

void Worker::roll(const Item& next) {
  const Index lag = tiling_.stream.taps - 1;
  for (Index begin = 0; begin < item_.slices; begin += tiling_.ring) {
    const Index end = lesser(begin + tiling_.ring, item_.slices);
    produce(next, begin, end);
    const Index unfinished = std::clamp<Index>(lag - begin, 0, end - begin);
    sum_rows(greater<Index>(begin - lag, 0), end - begin - unfinished,
             {.slice_pitch = tiling_.slice_bytes, .unfinished = unfinished, .saved = saved_, .resumes = begin > 0});
  }
}

/// Puts the item's slices [begin, end) into the ring.
void Worker::produce(const Item& next, Index begin, Index end) {
  const StreamAxis& axis = tiling_.stream;
  const auto* const input = static_cast<const Byte*>(operands_.input);
  const Index first = axis.origin + item_.first_output * axis.step;
  const Index stride = axis.input_stride * tile_.staging.format.element_bytes;
  const Table<Place> slices = {places_, end - begin};
  for (Index n = 0; n < slices.size; ++n, slot_ = slot_ + 1 == tiling_.ring ? 0 : slot_ + 1) {
    const Folded<Index> at = axis.fold(first + axis.distance(begin + n));
    slices[n] = {at.index * stride, slots_[slot_], at.sign};
  }
  if (tiling_.passes_before_ring() == 0) {
    tiling_.kernels.stage(tile_.staging, slices, ring_, input);
    for (Index n = 0; n < slices.size && tiling_.layer_bytes * tiling_.layers > tiling_.image_bytes; ++n) {
      prepare(ring_ + slices[n].in_slice, begin + n);
    }
    return look_ahead(next, end);
  }

  for (Index n = 0; n < slices.size; ++n) {
    Byte* const destination = ring_ + std::exchange(slices[n].in_slice, 0);
    Byte* source = between_passes_;
    tiling_.kernels.stage(tile_.staging, {&slices[n], 1}, source, input);
    prepare(source, begin + n);
    look_ahead(next, begin + n + 1);
    for (int p = 0; p < tiling_.passes_before_ring(); ++p) {
      if (tiling_.passes[p].feeds_next) continue;
      Byte* const spare = between_passes_ + (source == between_passes_ ? tiling_.slice_bytes : 0);
      Byte* const target = p + 1 == tiling_.passes_before_ring() ? destination : spare;
      for (int layer = 0; layer < tiling_.layers; ++layer)
        tiling_.passes[p].block->sweep(sweep_of(p, layer, source, target));
      rotate(target);
      source = target;
    }
  }
}

/// Derives the other layers and images of a slice that was just staged.
void Worker::prepare(Byte* slice, Index number) {
  const Index count = tiling_.image_bytes / tiling_.sum_bytes;
  if (tiling_.layers > 1 && tiling_.kernels.split(slice, count, tiling_.layer_bytes, tiling_.complex_weights())) {
    last_absent_ = number;
  }
  rotate(slice);
}

void Worker::rotate(Byte* slice) const {
  for (int layer = 0; layer < tiling_.layers && tiling_.complex_weights(); ++layer) {
    Byte* const image = slice + layer * tiling_.layer_bytes;
    tiling_.kernels.rotate(image + tiling_.image_bytes, image, tiling_.image_bytes / tiling_.sum_bytes);
  }
}

/// A sweep from one slice to another.
Sweep Worker::sweep_of(int p, int layer, const Byte* source, Byte* target) {
  const PassShape& pass = tiling_.passes[p];
  Sweep sweep;
  sweep.segments = (layer == 2 ? counters_ : programs_)[p].segments();
  sweep.columns = tile_.columns[p];
  sweep.source = source + layer * tiling_.layer_bytes;
  sweep.slices = vectors_;
  sweep.rows = pass.block->rows;
  sweep.target = target + layer * tiling_.layer_bytes;
  sweep.target_pitch = tiling_.set.vector_bytes;
  sweep.lookahead = &lookahead_;
  sweep.fetch_rate = fetch_rates_[p];
  if (p > 0 && tiling_.passes[p - 1].feeds_next) {
    sweep.rolling.factor = sweep.segments[0].weights;
    sweep.segments = programs_[p - 1].segments();
  }
  if (pass.rolls && pass.axis >= 0) {
    sweep.rows = item_.extent[pass.axis];
    sweep.target_pitch = sweep.rolling.slice_pitch = tiling_.axes[pass.axis].pitch;
    sweep.rolling.unfinished = pass.taps - 1;
  }
  return sweep;
}

/// Runs the last pass over the ring, for `rows` outputs of the strand from its `first`.
void Worker::sum_rows(Index first, Index rows, const Rolling& rolling) {
  const StreamAxis& axis = tiling_.stream;
  const Index element = tile_.storing.format.element_bytes;
  const Index output_pitch = axis.strands * axis.output_stride * element;
  Byte* const output = static_cast<Byte*>(operands_.output) + (item_.output_offset * element + first * output_pitch);
  if (tiling_.problem.form == Form::copy) {
    return tiling_.kernels.store(tile_.storing, output, ring_ + tiling_.lane().first_offset, false);
  }
  const bool any_absent = last_absent_ >= first * axis.advance;
  for (int layer = 0; layer < (any_absent ? tiling_.layers : 1); ++layer) {
    Sweep sweep = sweep_of(tiling_.pass_count - 1, layer, ring_, tile_.direct ? output : sums_);
    sweep.past_caches =
        tiling_.outgrows_caches && tile_.whole_lines && (bit_cast<Index>(output) | output_pitch) % cache_line == 0;
    if (layer == 0 && tile_.storing.format.dense && !sweep.past_caches) sweep.output = bit_cast<Index>(output);
    sweep.output_pitch = tiling_.set.vector_bytes / tiling_.sum_bytes * element;
    if (axis.filtered) {
      sweep.slices = slots_ + slot_;
      sweep.advance = axis.advance;
      sweep.rolling = {rolling.slice_pitch, rolling.unfinished, rolling.saved, rolling.resumes, sweep.rolling.factor};
      sweep.rows = rows;
      sweep.target_pitch = tile_.direct ? output_pitch : tiling_.slice_bytes;
      sweep.output_pitch = output_pitch;
    }
    tiling_.last_pass().block->sweep(sweep);
  }
  for (Index r = 0; r < rows && !tile_.direct; ++r) {
    tiling_.kernels.store(tile_.storing, output + r * output_pitch, sums_ + r * tiling_.slice_bytes, any_absent);
  }
}

}  // namespace faltung::detail::host
