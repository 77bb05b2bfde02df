#include <faltung/kernels/host/worker.hpp>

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
      between_passes_(arena.take<Byte>(lesser(tiling.pass_count - 1, 2) * tiling.slice_bytes)),
      sums_(arena.take<Byte>(tiling.rows * tiling.slice_bytes)),
      slots_(arena.take<int>(2 * tiling.ring)),
      vectors_(arena.take<int>(vector_count(tiling))),
      vector_count_(vector_count(tiling)),
      totals_(arena.take<Byte>(tiling.layers > 1 ? tiling.row_bytes : 0)),
      upcoming_(arena.take<Index>(tiling.rows * tiling.stream.advance)),
      tile_(tiling, arena) {
  for (int p = 0; p < tiling.pass_count; ++p) {
    programs_[p] = Program(tiling, tiling.passes[p], arena);
    if (tiling.layers > 1) counters_[p] = Program(tiling, tiling.passes[p], arena);
  }
  tile_.storing.totals = totals_;
}

void Worker::run(Index begin, Index end) {
  start();
  Item item(tiling_, begin);
  for (Index n = begin; n < end; ++n) {
    const Item next(tiling_, lesser(n + 1, end - 1));
    tile_.move_to(item);
    if (item.filter != filter_) compile(item);
    if (tile_.pieces.size != paced_pieces_) pace_lookahead();
    stream(item, next);
    item = next;
  }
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

void Worker::compile(const Item& item) {
  filter_ = item.filter;
  const Index pixels = item.extent[tiling_.rank - 1];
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

/// Spreads the fetching of the next slices over the sweeps of these, by their share of the work.
void Worker::pace_lookahead() {
  paced_pieces_ = tile_.pieces.size;
  const Index slices = tiling_.rows * tiling_.stream.advance;
  const auto block_work = [&](int p) {
    return (programs_[p].taps() + 1) * tiling_.passes[p].block->rows * tiling_.passes[p].block->columns;
  };
  Index work = 0;
  for (int p = 0; p < tiling_.pass_count; ++p) {
    const Index blocks = tile_.columns[p].size / tiling_.passes[p].block->columns;
    work += block_work(p) * blocks * (p < tiling_.pass_count - 1 ? slices : 1);
  }
  for (int p = 0; p < tiling_.pass_count; ++p) {
    pieces_per_block_[p] = static_cast<int>(ceil_div(paced_pieces_ * slices * block_work(p), work));
  }
}

/// The index along the stream axis of an item's nth slice. Samples that a step passes over have no slice.
Folded<Index> Worker::locate(const Item& item, Index slice) const {
  const StreamAxis& axis = tiling_.stream;
  const Index first = axis.origin + item.first_output * axis.step;
  if (axis.advance < axis.taps) return axis.fold(first + slice * axis.dilation);
  return axis.fold(first + slice / axis.taps * axis.strands * axis.step + slice % axis.taps * axis.dilation);
}

void Worker::look_ahead(const Item& item, Index first_slice, Index end_slice) {
  const Index bytes = tile_.staging.format.element_bytes;
  Index* end = upcoming_;
  for (Index n = first_slice; n < end_slice && tile_.pieces.size > 0; ++n) {
    const Index offset = item.input_offset + locate(item, n).index * tiling_.stream.input_stride;
    *end++ = bit_cast<Index>(operands_.input) + offset * bytes;
  }
  lookahead_ = {tile_.pieces, tile_.pieces.begin(), upcoming_, end};
}

void Worker::stream(const Item& item, const Item& next) {
  const StreamAxis& axis = tiling_.stream;
  const auto slices_for = [&](Index outputs) { return (outputs - 1) * axis.advance + axis.taps; };
  const Index batch = tiling_.rows * axis.advance;
  const Index total = slices_for(item.outputs);
  Index produced = 0;
  Index slot = 0;  // of the next slice. The ring is full when rows are summed, so it is that of the oldest too
  Index last_absent = -1;
  for (Index done = 0; done < item.outputs; done += tiling_.rows) {
    const Index needed = slices_for(done + tiling_.rows);
    if (needed < total) {
      look_ahead(item, needed, lesser(needed + batch, total));
    } else {
      look_ahead(next, 0, lesser(batch, slices_for(next.outputs)));
    }
    for (; produced < needed; ++produced, slot = slot + 1 == tiling_.ring ? 0 : slot + 1) {
      if (produced < total) {
        if (produce(ring_ + slots_[slot], locate(item, produced))) last_absent = produced;
      } else if (produced < tiling_.ring) {
        // It serves only rows that are not stored, but stray bits could be slow or trap.
        std::memset(ring_ + slots_[slot], 0, tiling_.slice_bytes);
      }
    }
    const Index offset = item.output_offset + done * axis.strands * axis.output_stride;
    sum_rows(static_cast<Byte*>(operands_.output) + offset * tile_.storing.format.element_bytes,
             static_cast<int>(lesser<Index>(tiling_.rows, item.outputs - done)), slot,
             last_absent >= done * axis.advance);
  }
}

/// Stages a slice and runs all passes but the last over it. Returns whether it has absent samples.
bool Worker::produce(Byte* slice, Folded<Index> at) {
  const int passes = tiling_.pass_count - 1;
  const auto before_pass = [&](int p) { return p == passes ? slice : between_passes_ + p % 2 * tiling_.slice_bytes; };
  const Index offset = at.index * tiling_.stream.input_stride * tile_.staging.format.element_bytes;
  tiling_.kernels.stage(tile_.staging, before_pass(0), static_cast<const Byte*>(operands_.input) + offset, at.sign);
  const bool any_absent =
      tiling_.layers > 1 && tiling_.kernels.split(before_pass(0), tiling_.image_bytes / tiling_.sum_bytes,
                                                  tiling_.layer_bytes, tiling_.complex_weights());
  rotate(before_pass(0));
  for (int p = 0; p < passes; ++p) {
    for (int layer = 0; layer < tiling_.layers; ++layer) {
      tiling_.passes[p].block->sweep(sweep_of(p, layer, before_pass(p), before_pass(p + 1)));
    }
    rotate(before_pass(p + 1));
  }
  return any_absent;
}

void Worker::rotate(Byte* slice) const {
  for (int layer = 0; layer < tiling_.layers && tiling_.complex_weights(); ++layer) {
    Byte* const image = slice + layer * tiling_.layer_bytes;
    tiling_.kernels.rotate(image + tiling_.image_bytes, image, tiling_.image_bytes / tiling_.sum_bytes);
  }
}

/// A sweep from one slice to another.
Sweep Worker::sweep_of(int pass, int layer, const Byte* source, Byte* target) {
  return {.segments = (layer == 2 ? counters_ : programs_)[pass].segments(),
          .columns = tile_.columns[pass],
          .source = source + layer * tiling_.layer_bytes,
          .slices = vectors_,
          .advance = 1,
          .rows = tiling_.passes[pass].block->rows,
          .target = target + layer * tiling_.layer_bytes,
          .target_pitch = tiling_.set.vector_bytes,
          .output = 0,
          .output_pitch = tiling_.set.vector_bytes / tiling_.sum_bytes * tile_.storing.format.element_bytes,
          .lookahead = &lookahead_,
          .pieces_per_block = pieces_per_block_[pass]};
}

void Worker::sum_rows(Byte* output, int rows, Index first_slot, bool any_absent) {
  const StreamAxis& axis = tiling_.stream;
  if (tiling_.problem.form == Form::copy) {
    return tiling_.kernels.store(tile_.storing, output, ring_ + tiling_.lane().first_offset, false);
  }
  const Index output_pitch = axis.strands * axis.output_stride * tile_.storing.format.element_bytes;
  for (int layer = 0; layer < (any_absent ? tiling_.layers : 1); ++layer) {
    Sweep sweep = sweep_of(tiling_.pass_count - 1, layer, ring_, tile_.direct ? output : sums_);
    if (layer == 0 && tile_.storing.format.dense) sweep.output = bit_cast<Index>(output);
    if (axis.filtered) {
      sweep.slices = slots_ + first_slot;
      sweep.advance = static_cast<int>(axis.advance);
      sweep.rows = rows;
      sweep.target_pitch = tile_.direct ? output_pitch : tiling_.slice_bytes;
      sweep.output_pitch = output_pitch;
    }
    tiling_.last_pass().block->sweep(sweep);
  }
  for (int r = 0; r < rows && !tile_.direct; ++r) {
    tiling_.kernels.store(tile_.storing, output + r * output_pitch, sums_ + r * tiling_.slice_bytes, any_absent);
  }
}

}  // namespace faltung::detail::host
