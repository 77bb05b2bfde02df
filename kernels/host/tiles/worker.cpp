#include "kernels/host/tiles/worker.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "kernels/host/strided.hpp"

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
                                  ? (tiling.stream.taps - 1) * (tiling.image_bytes + 8 * tiling.set.vector_bytes)
                                  : 0)),
      places_(arena.take<Place>(tiling.ring)),
      distances_(arena.take<int>(tiling.ring + 1)),
      columns_(tiling, arena),
      samples_(tiling, lookahead_, arena),
      walls_(tiling, arena) {
  if (tiling.in_place) in_place_list_ = SegmentList(tiling, tiling.passes[0], arena, true);
  for (int p = 0; p < tiling.pass_count; ++p) {
    lists_[p] = SegmentList(tiling, tiling.passes[p], arena);
    if (tiling.layers > 1) counters_[p] = SegmentList(tiling, tiling.passes[p], arena);
  }
  columns_.storing.totals = totals_;
}

void Worker::run(Index begin, Index end) {
  start();
  item_ = Item(tiling_, begin);
  for (Index n = begin; n < end; ++n) {
    next_ = Item(tiling_, lesser(n + 1, end - 1));
    const bool reshaped = columns_.reshape(item_);
    samples_.move_to(item_, columns_);
    walls_.move_to(item_);
    if (n == begin || (item_.filter != filter_ && !tiling_.rowwise() && !tiling_.pointwise)) compile({0, 1});
    if (reshaped) pace_lookahead();
    last_absent_ = -1;
    if (item_.outputs > 0) tiling_.last_pass().rolls ? roll() : stream();
    item_ = next_;
  }
  fence_stores();
}

void Worker::start() {
  for (Index n = 0; n < tiling_.ring; ++n)
    slots_[n] = slots_[tiling_.ring + n] = static_cast<int>(n * tiling_.slice_bytes);
  for (Index n = 0; n < vector_count_; ++n) vectors_[n] = static_cast<int>(n * tiling_.set.vector_bytes);
  for (Index n = 0; n <= tiling_.ring && tiling_.in_place; ++n) {
    distances_[n] = static_cast<int>(tiling_.stream.distance(n) * tiling_.stream.input_stride * tiling_.sum_bytes);
  }
  if (tiling_.layers == 1) return;
  // The search for absent samples runs over the gaps between rows too.
  std::memset(ring_, 0, sums_ - ring_);
  for (int p = 0; p < tiling_.pass_count; ++p) counters_[p].compile({nullptr, weight_type_});
}

void Worker::compile(const Rows& rows) {
  filter_ = filter_of(rows.first);
  const Index pixels = item_.extent[tiling_.rank - 1];
  WeightSource weights{operands_.weights, weight_type_, filter_, pixels, rows.count, rows.oldest};
  if (tiling_.last_pass().rolls) weights.rows = greater<Index>(item_.outputs - rows.first, 1);
  if (tiling_.banked_axis >= 0) weights.rows = item_.extent[tiling_.banked_axis];
  for (int p = 0; p < tiling_.pass_count; ++p) lists_[p].compile(weights);
  if (tiling_.in_place) in_place_list_.compile(weights);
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

/// Spreads the fetching of a batch of slices over the sweeps of one, by their share of the work.
void Worker::pace_lookahead() {
  const auto weight = [&](int p) {
    const PassShape& pass = tiling_.passes[p];

    const Index fed = p > 0 && tiling_.passes[p - 1].feeds_next ? lists_[p - 1].taps() : 0;
    const Index loads = tiling_.pointwise ? tiling_.narrowest : 1;  // of a tap's weights
    return (lists_[p].taps() * loads + 2 * fed + 1) * (pass.rolls ? 1 : pass.block->rows);
  };
  // Staging a vector is worth this many taps.
  const Index row_work = columns_.in_place.size > 0 ? 0 : 10 * tiling_.row_bytes / tiling_.set.vector_bytes;
  Index work = row_work * samples_.all.rows.size * tiling_.batch();
  for (int p = 0; p < tiling_.pass_count; ++p) {
    const PassShape& pass = tiling_.passes[p];
    const Index slices = !pass.rolls ? 1 : pass.axis < 0 ? tiling_.rows : item_.extent[pass.axis] + pass.taps - 1;
    const Index columns = columns_.of_pass[p].size;
    work += weight(p) * columns * slices * (p < tiling_.passes_before_ring() ? tiling_.batch() : 1);
  }
  samples_.all.fetch_rate = ceil_div(columns_.fetches.size * Lookahead::fetch_cost * row_work, work);
  for (int p = 0; p < tiling_.pass_count; ++p) {
    const Index step_work = weight(p) * tiling_.passes[p].block->columns;
    fetch_rates_[p] = ceil_div(columns_.fetches.size * Lookahead::fetch_cost * step_work, work);
  }
}

/// Walks the item in blocks of rows, each of which needs a full ring.
void Worker::stream() {
  Index produced = 0;
  bool ring_is_whole = true;  // and not just its borders
  for (Index done = 0; done < item_.outputs; done += tiling_.rows) {
    const Index oldest = done * tiling_.stream.advance;
    const Index needed = oldest + tiling_.ring;
    const Byte* const in_place = tiling_.passes_before_ring() == 0 ? find_in_place(oldest, needed) : nullptr;
    if (in_place == nullptr && !ring_is_whole) produced = oldest;
    ring_is_whole = in_place == nullptr;
    // Slices beyond the last serve only rows that are not stored, but stray bits could be slow or trap.
    for (Index n = item_.slices; n < tiling_.ring; ++n) std::memset(ring_ + slots_[n], 0, tiling_.slice_bytes);
    advance(produced, lesser(needed, item_.slices), {done, lesser<Index>(tiling_.rows, item_.outputs - done)},
            in_place);
    produced = needed;
  }
}

/// Walks the item in batches of slices, each of which replaces the last.
void Worker::roll() {
  const Index lag = tiling_.stream.taps - 1;
  for (Index begin = 0; begin < item_.slices; begin += tiling_.ring) {
    const Index end = lesser(begin + tiling_.ring, item_.slices);
    const Index unfinished = std::clamp<Index>(lag - begin, 0, end - begin);
    advance(begin, end,
            {greater<Index>(begin - lag, 0), end - begin - unfinished, unfinished, begin > 0,
             lesser<Index>(begin - lag, 0)},
            tiling_.passes_before_ring() == 0 ? find_in_place(begin, end) : nullptr);
  }
}

/// The address from which the columns of slice `begin` count, if the slices up to `end` can be read in place. The
/// tile's first sample may lie before the array.
const Byte* Worker::find_in_place(Index begin, Index end) const {
  const StreamAxis& axis = tiling_.stream;
  const Index origin = axis.origin + item_.first_output * axis.step;
  const Index first = origin + axis.distance(begin);
  if (columns_.in_place.size == 0 || first < 0 || origin + axis.distance(end - 1) >= axis.input_extent) return nullptr;
  const Index offset = (item_.input_offset + first * axis.input_stride) * tiling_.sum_bytes;
  return bit_cast<const Byte*>(bit_cast<Index>(operands_.input) + offset);
}

/// Aims the lookahead while the slices up to `end` are summed.
void Worker::look_ahead(Index end) {
  const StreamAxis& axis = tiling_.stream;
  const bool at_next = end >= item_.slices;
  const Item& item = at_next ? next_ : item_;
  const Index slice = at_next ? 0 : end;
  const Index index = axis.origin + item.first_output * axis.step + axis.distance(slice);
  const Index offset = (item.input_offset + index * axis.input_stride) * samples_.all.format.element_bytes;
  lookahead_ = {bit_cast<Index>(operands_.input) + offset, columns_.fetches.begin(), columns_.fetches.end()};
}

/// Where the item's slices [begin, end) lie in the input and in the ring.
Table<Place> Worker::locate(Index begin, Index end) {
  const StreamAxis& axis = tiling_.stream;
  const Index first = axis.origin + item_.first_output * axis.step;
  const Index stride = axis.input_stride * samples_.all.format.element_bytes;
  const int* const slots = slots_ + begin % tiling_.ring;
  for (Index n = 0; n < end - begin; ++n) {
    const Folded<Index> at = axis.fold(first + axis.distance(begin + n));
    places_[n] = {at.index * stride, slots[n], at.sign};
  }
  return {places_, end - begin};
}

/// Brings the slices [begin, end) into the ring, and sums some rows from it.
void Worker::advance(Index begin, Index end, const Rows& rows, const Byte* in_place) {
  const Table<Place> slices = locate(begin, end);
  look_ahead(end);
  if (tiling_.rowwise()) compile(rows);
  if (tiling_.passes_before_ring() > 0) {
    for (Index n = 0; n < slices.size; ++n) pass_through(slices[n], begin + n);
  } else if (in_place == nullptr) {
    stage(samples_.all, slices, ring_);
    const bool derives = tiling_.layers > 1 || tiling_.complex_weights();
    for (Index n = 0; n < slices.size && derives; ++n) prepare(ring_ + slices[n].in_slice, begin + n);
  }

  const bool any_absent = last_absent_ >= rows.first * tiling_.stream.advance;
  const bool copies = tiling_.problem.form == Form::copy;
  if (in_place != nullptr) {
    sweep_in_place(last_sweep(0, rows), in_place, slices, ring_);
  } else if (!copies) {
    for (int layer = 0; layer < (any_absent ? 3 : 1); ++layer)
      tiling_.last_pass().block->sweep(last_sweep(layer, rows));
  }
  for (Index r = 0; r < rows.count && !columns_.direct; ++r) {
    Byte* const sums = copies ? ring_ + tiling_.lane().first_offset : sums_ + r * tiling_.slice_bytes;
    tiling_.kernels.store(columns_.storing, output_of(rows.first + r), sums, any_absent);
  }
}

void Worker::stage(const Staging& staging, Table<Place> slices, Byte* scratch) const {
  const auto* const input = static_cast<const Byte*>(operands_.input);
  tiling_.kernels.stage(staging, slices, scratch, input);
  walls_.mend(staging, slices, scratch, input);
}

/// Takes a slice from the input through the passes that come before the ring.
void Worker::pass_through(Place slice, Index number) {
  Byte* const destination = ring_ + std::exchange(slice.in_slice, 0);
  Byte* source = between_passes_;
  const Byte* in_place = find_in_place(number, number + 1);
  if (in_place == nullptr) {
    stage(samples_.all, {&slice, 1}, source);
    prepare(source, number);
  }
  for (int p = tiling_.first_sweep(); p < tiling_.passes_before_ring(); ++p) {
    if (tiling_.passes[p].feeds_next) continue;
    Byte* const spare = between_passes_ + (source == between_passes_ ? tiling_.slice_bytes : 0);
    Byte* const target = p + 1 == tiling_.passes_before_ring() ? destination : spare;
    if (in_place != nullptr) {
      sweep_in_place(sweep_of(p, 0, source, target), std::exchange(in_place, nullptr), {&slice, 1}, source);
    } else {
      for (int layer = 0; layer < tiling_.layers; ++layer)
        tiling_.passes[p].block->sweep(sweep_of(p, layer, source, target));
    }
    rotate(target);
    source = target;
  }
}

/// Does the first sweep in two parts. The border comes second, when its samples are in the cache.
void Worker::sweep_in_place(Sweep sweep, const Byte* input, Table<Place> slices, Byte* scratch) {
  const PassShape& pass = tiling_.passes[tiling_.first_sweep()];
  const RegisterBlock& block = *pass.block;
  Sweep inner = sweep;
  inner.segments = in_place_list_.segments();
  inner.columns = columns_.in_place;
  inner.source = input;
  if (sweep.slices != vectors_) inner.slices = distances_;
  inner.rolling.slice_pitch = pass.axis < 0 ? distances_[1] : tiling_.axes[pass.axis].input_stride * tiling_.sum_bytes;
  block.sweep(inner);

  sweep.columns = {sweep.columns.data + inner.columns.size, sweep.columns.size - inner.columns.size};
  if (sweep.columns.size == 0) return;
  for (const Staging* part : {&samples_.border_rows, &samples_.border_ends}) {
    if (part->rows.size > 0) stage(*part, slices, scratch);
  }
  if (sweep.rolling.saved != nullptr)
    sweep.rolling.saved += inner.columns.size * (block.rows - 1) * tiling_.set.vector_bytes;

  block.sweep(sweep);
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
  sweep.segments = (layer == 2 ? counters_ : lists_)[p].segments();
  sweep.columns = columns_.of_pass[p];
  sweep.source = source + layer * tiling_.layer_bytes;
  sweep.slices = vectors_;
  sweep.rows = pass.block->rows;
  sweep.target = target + layer * tiling_.layer_bytes;
  sweep.target_pitch = tiling_.set.vector_bytes;
  sweep.lookahead = &lookahead_;
  sweep.fetch_rate = fetch_rates_[p];
  if (p > 0 && tiling_.passes[p - 1].feeds_next) {
    sweep.rolling.factor = sweep.segments[0].weights;
    sweep.segments = lists_[p - 1].segments();
  }
  if (pass.rolls && pass.axis >= 0) {
    sweep.rows = item_.extent[pass.axis];
    sweep.target_pitch = sweep.rolling.slice_pitch = tiling_.axes[pass.axis].pitch;
    sweep.rolling.unfinished = pass.taps - 1;
  }
  return sweep;
}

Index Worker::filter_of(Index row) const {
  return item_.filter + (item_.first_output + row * tiling_.stream.strands) * tiling_.stream.bank_stride;
}

Byte* Worker::output_of(Index row) const {
  const Index offset = item_.output_offset + row * tiling_.stream.strands * tiling_.stream.output_stride;
  return static_cast<Byte*>(operands_.output) + offset * columns_.storing.format.element_bytes;
}

/// The sweep from the ring to the output, or to the sums that are stored afterwards.
Sweep Worker::last_sweep(int layer, const Rows& rows) {
  const StreamAxis& axis = tiling_.stream;
  const RowFormat& format = columns_.storing.format;
  const Index output = bit_cast<Index>(output_of(rows.first));
  Sweep sweep = sweep_of(tiling_.pass_count - 1, layer, ring_, columns_.direct ? output_of(rows.first) : sums_);
  sweep.output_pitch = tiling_.set.vector_bytes / tiling_.sum_bytes * format.element_bytes;
  if (axis.filtered) {
    sweep.slices = slots_ + rows.first * axis.advance % tiling_.ring;
    sweep.advance = axis.advance;
    sweep.rolling = {tiling_.slice_bytes,
                     rows.unfinished,
                     tiling_.last_pass().rolls ? saved_ : nullptr,
                     rows.resumes,
                     sweep.rolling.factor,
                     tiling_.rowwise() ? tiling_.last_pass().taps * size_of(tiling_.problem.weight_type) : 0};
    sweep.rows = rows.count;
    sweep.output_pitch = axis.strands * axis.output_stride * format.element_bytes;
    sweep.target_pitch = columns_.direct ? sweep.output_pitch : tiling_.slice_bytes;
  }
  if (tiling_.pointwise) {
    sweep.filters = static_cast<const Byte*>(operands_.weights) + filter_of(rows.first) * tiling_.sum_bytes;
    sweep.filter_pitch = tiling_.lane().bank_stride * tiling_.sum_bytes;
  }
  const Index rows_apart = axis.filtered ? sweep.output_pitch : 0;
  // Only kernels that store a line at once gain: on Zen 3, halves of several rows made small filters three times
  // slower.
  const bool stores_lines =
      tiling_.set.vector_bytes == cache_line || tiling_.last_pass().block == &tiling_.kernels.line_block;
  sweep.past_caches =
      stores_lines && tiling_.outgrows_caches && columns_.whole_lines && (output | rows_apart) % cache_line == 0;
  if (layer == 0 && format.dense && !sweep.past_caches) sweep.output = output;
  return sweep;
}

}  // namespace faltung::detail::host
