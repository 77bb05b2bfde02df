// Brings a block's tiles into shared memory, with their boundaries folded.
#pragma once

#include <faltung/kernels/gpu/device/block.hpp>

namespace faltung::detail::gpu {

/// Loading a stage has two parts, with a barrier between them. In `list`, one thread for each row folds it along every
/// axis but x, into a table of Lines. `load` then copies the body of each row with no arithmetic beyond an addition: 16
/// bytes at a time where the input is aligned, and otherwise a sample at a time. The few columns of the rim, and rows
/// that are filled or negated, take a slower path.
template <class S>
class TileLoader {
 public:
  using Input = typename S::Input;
  using Staged = typename S::Staged;
  using Arithmetic = typename S::Arithmetic;

  FALTUNG_DEVICE TileLoader(const StreamArguments& arguments, const Block& block)
      : arguments_(arguments), block_(block) {}

  FALTUNG_DEVICE void list(int stage) const {
    constexpr Spec spec = S::spec();
    const Frame frame = frame_for<S>(arguments_);
    FALTUNG_NO_UNROLL
    for (int line = static_cast<int>(thread_index()); line < frame.lines; line += frame.threads) {
      const int slot = spec.planes_a_step() * spec.tiling.steps == 1 ? 0 : line / frame.rows;
      const int row = line - slot * frame.rows;
      const int round = spec.streams ? stage / frame.middle_taps : 0;
      const int step = round * spec.tiling.steps + slot / spec.planes_a_step();
      const int plane = step * frame.step_z + slot % spec.planes_a_step();
      Line entry{arguments_.input, Line::unused};
      if (row < (block_.outputs_y - 1) * frame.step_y + frame.taps_y &&
          plane < (block_.outputs_z - 1) * frame.step_z + spec.taps_z) {
        const Folded<Index> y = arguments_.y.fold(block_.input_y + Index{row} * arguments_.y.dilation);
        const Folded<Index> z = spec.streams ? arguments_.z.fold(block_.input_z + Index{plane} * arguments_.z.dilation)
                                             : Folded<Index>{0, 1};
        const Folded<Index> outer =
            frame.has_middle ? fold_middle(stage - round * frame.middle_taps) : Folded<Index>{block_.input, 1};
        const Index offset = outer.index + z.index * arguments_.z.input_stride + y.index * arguments_.y.input_stride +
                             (block_.input_x + block_.body_begin) * stride();
        entry = {static_cast<const Input*>(arguments_.input) + offset, outer.sign * z.sign * y.sign};
      }
      table(frame, stage)[line] = entry;
      if (frame.lines <= frame.threads) break;
    }
  }

  FALTUNG_DEVICE void load(int stage, Staged* tile) const {
    const Frame frame = frame_for<S>(arguments_);
    const Line* lines = table(frame, stage);
    bool has_signed_rows = false;
    int lanes_log2 = frame.narrow_lanes_log2;
    if (can_load_wide<S> && arguments_.wide_loads) {
      lanes_log2 = frame.wide_lanes_log2;
      has_signed_rows = load_bodies<can_load_wide<S>>(frame, lines, tile, lanes_log2);
    } else {
      has_signed_rows = load_bodies<false>(frame, lines, tile, lanes_log2);
    }
    if (has_signed_rows) load_signed_bodies(frame, lines, tile, lanes_log2);
    if (block_.rim > 0) load_rim(frame, lines, tile);
  }

 private:
  static constexpr bool unit_stride = S::spec().unit_stride;

  FALTUNG_DEVICE Index stride() const { return unit_stride ? 1 : arguments_.x.input_stride; }

  /// There are two tables, so that the next stage is listed while this one is loaded.
  FALTUNG_DEVICE static Line* table(const Frame& frame, int stage) {
    return shared_at<Line>(frame.lines_at) + (stage & 1) * frame.lines;
  }

  FALTUNG_DEVICE static const Input* body_of(const Line& line) {
    return in_global_memory(static_cast<const Input*>(line.data));
  }

  /// The offset along the outer axes, with the filtered ones among them at their nth combination of taps.
  FALTUNG_DEVICE Folded<Index> fold_middle(unsigned n) const {
    Folded<Index> sum{0, 1};
    unsigned digits = block_.outer;
    FALTUNG_NO_UNROLL
    for (int a = 0; a < arguments_.outer_rank; ++a) {
      const Track& track = arguments_.outer[a];
      const Index first = track.origin + Index{track.tiles.take_from(digits)} * track.step;
      const Folded<Index> at = track.fold(first + Index{track.taps.take_from(n)} * track.dilation);
      sum = {sum.index + at.index * track.input_stride, sum.sign * at.sign};
    }
    return sum;
  }

  /// Copies one sample if `position < limit`.
  FALTUNG_DEVICE static void copy_sample(Staged* to, const Input* from, int position = 0, int limit = 1) {
    if constexpr (is_same<Input, Staged> && alignof(Input) >= 4) {
      FALTUNG_UNROLL
      for (unsigned byte = 0; byte < sizeof(Input); byte += alignof(Input)) {
        copy_async<alignof(Input)>(reinterpret_cast<char*>(to) + byte, reinterpret_cast<const char*>(from) + byte,
                                   position, limit);
      }
    } else if (position < limit) {
      *to = convert_fast<Staged>(*from);
    }
  }

  /// Copies the bodies of the plain rows in pieces of 16 bytes, or of one sample. Tells whether this thread met others.
  template <bool wide>
  FALTUNG_DEVICE bool load_bodies(const Frame& frame, const Line* lines, Staged* tile, int lanes_log2) const {
    constexpr int piece = wide ? S::spec().load_width() : 1;
    const int line_step = frame.threads >> lanes_log2;
    const int first_line = line_step == 1 ? 0 : static_cast<int>(thread_index() >> lanes_log2);
    const int first_column = (static_cast<int>(thread_index()) - (first_line << lanes_log2)) * piece;
    const int length = block_.body_length - first_column;
    Staged* to = tile + first_line * frame.pitch + block_.body_begin + first_column;
    int least_sign = 1;
    FALTUNG_UNROLL
    for (int line = 0; line < frame.lines; line += line_step) {
      if (line + line_step > frame.lines && line + first_line >= frame.lines) break;
      const Line entry = lines[first_line + line];
      least_sign = lesser(least_sign, entry.sign);
      const int limit = entry.sign == 1 ? length : 0;
      const Input* from = body_of(entry) + first_column * stride();
      FALTUNG_UNROLL
      for (int column = 0; column < frame.pitch; column += piece << lanes_log2) {
        if constexpr (wide) {
          copy_async<16>(to + line * frame.pitch + column, from + column, column, limit);
        } else {
          copy_sample(to + line * frame.pitch + column, from + column * stride(), column, limit);
        }
      }
    }
    return least_sign < 1;
  }

  /// `offset` counts samples from the start of the line's body.
  FALTUNG_DEVICE void load_signed(Staged* to, const Line& line, Index offset, int sign) const {
    using Sum = typename Arithmetic::Sum;
    if (sign == 0) {
      *to = convert_fast<Staged>(arguments_.fill.as<Sum>());
    } else if (sign > 0) {
      copy_sample(to, body_of(line) + offset * stride());
    } else if constexpr (!is_integer<Staged> || is_same<Staged, Sum>) {
      *to = convert_fast<Staged>(Arithmetic::negated(convert_fast<Sum>(body_of(line)[offset * stride()])));
    }
  }

  FALTUNG_DEVICE void load_signed_bodies(const Frame& frame, const Line* lines, Staged* tile, int lanes_log2) const {
    const int lanes = 1 << lanes_log2;
    FALTUNG_NO_UNROLL
    for (int line = static_cast<int>(thread_index() >> lanes_log2); line < frame.lines;
         line += frame.threads >> lanes_log2) {
      const Line entry = lines[line];
      if (entry.sign > 0) continue;
      FALTUNG_NO_UNROLL
      for (int column = static_cast<int>(thread_index()) & (lanes - 1); column < block_.body_length; column += lanes) {
        load_signed(tile + line * frame.pitch + block_.body_begin + column, entry, column, entry.sign);
      }
    }
  }

  /// The last threads take the rim, since the first have the listing to do.
  FALTUNG_DEVICE void load_rim(const Frame& frame, const Line* lines, Staged* tile) const {
    const Index length = arguments_.x.input_extent * frame.group;
    const int rim_log2 = block_.rim_log2;
    FALTUNG_NO_UNROLL
    for (int n = frame.threads - 1 - static_cast<int>(thread_index()); n < frame.lines << rim_log2;
         n += frame.threads) {
      const int line = n >> rim_log2;
      const int nth = n - (line << rim_log2);
      const Line entry = lines[line];
      if (nth >= block_.rim || entry.sign == Line::unused) continue;
      const int column = nth < block_.left_rim ? frame.skew + nth : block_.end - block_.rim + nth;
      Index index = block_.input_x + column;
      int sign = entry.sign;
      if (index < 0 || index >= length) {
        // Whole groups are folded. The distance from the side is small, so it is divided in 32 bits.
        const auto beyond = static_cast<int>(index < 0 ? index : index - length);
        const int groups = (beyond < 0 ? beyond - frame.group + 1 : beyond) / frame.group;
        const Folded<Index> at = arguments_.x.fold(beyond < 0 ? groups : arguments_.x.input_extent + groups);
        index = at.index * frame.group + (beyond - groups * frame.group);
        sign *= at.sign;
      }
      load_signed(tile + line * frame.pitch + column, entry, index - block_.input_x - block_.body_begin, sign);
    }
  }

  const StreamArguments& arguments_;
  const Block& block_;
};

}  // namespace faltung::detail::gpu
