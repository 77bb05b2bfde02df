// Brings a block's tiles into shared memory, with their boundaries folded.
#pragma once

#include <faltung/kernels/gpu/device/folding.hpp>
#include <faltung/kernels/gpu/device/transfer.hpp>

namespace faltung::detail::gpu {

/// Loading a stage has two parts, with a barrier between them. In `list`, one thread for each row folds it along every
/// axis but x, into a table of Lines. `load` then copies the body of each row with no arithmetic beyond an addition: 16
/// bytes at a time where the input is aligned, and otherwise a sample at a time. The few columns of the rim, and rows
/// of fill, take a slower path. Samples beyond an odd side are copied like any others, and negated once they are there.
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
      Line entry;
      if (spec.streams && frame.middle_taps == 1 && are_plain(stage - 1, stage)) {
        entry = load_line(table(frame, stage - 1) + line);
        entry.data = static_cast<const Input*>(entry.data) + arguments_.input_stage;
      } else {
        entry = fold_line<S>(arguments_, block_, stage, line);
      }
      store_pack(table(frame, stage) + line, Pack<Line, 1>{entry});
      if (frame.lines <= frame.threads) break;
    }
  }

  /// Before the first barrier, once.
  FALTUNG_DEVICE void list_rim() const {
    const Frame frame = frame_for<S>(arguments_);
    FALTUNG_NO_UNROLL
    for (int nth = static_cast<int>(thread_index()); lists_rim && nth < block_.rim; nth += frame.threads) {
      shared_at<RimColumn>(frame.rim_at)[nth] = fold_column<S>(arguments_, block_, nth);
    }
  }

  FALTUNG_DEVICE void load(int stage, Staged* tile) const {
    const Frame frame = frame_for<S>(arguments_);
    const Line* lines = table(frame, stage);
    const bool wide = can_load_wide<S> && arguments_.wide_loads;
    const bool has_fill = wide ? load_bodies<can_load_wide<S>>(frame, frame.wide, lines, tile)
                               : load_bodies<false>(frame, frame.narrow, lines, tile);
    if (has_fill) {
      const Staged fill = fill_value();
      const int lanes_log2 = wide ? int{frame.wide.lanes_log2} : int{frame.narrow.lanes_log2};
      for_bodies(frame, lines, tile, lanes_log2, 0, [&](Staged& sample) { sample = fill; });
    }
    for_rim(frame, lines, tile, [&](Staged& sample, const Input* from, int sign) {
      if (sign == 0) sample = fill_value();
      if (sign != 0) copy<S, false>(&sample, from);
    });
  }

  /// Gives the samples of a stage that has arrived their signs, if they have any. All threads of the block call it.
  FALTUNG_DEVICE void negate(int stage, Staged* tile) const {
    using Sum = typename Arithmetic::Sum;
    constexpr Spec spec = S::spec();
    if constexpr (spec.may_negate && (!is_integer<Staged> || is_same<Staged, Sum>)) {
      const Frame frame = frame_for<S>(arguments_);
      const int round = stage / frame.middle_taps;
      const bool along_z =
          spec.streams && arguments_.z.negates(-1, arguments_.z.input_extent) && !are_plain(round, round);
      if (!block_.negates && !along_z) return;
      const auto flip = [](Staged& sample) {
        sample = convert_fast<Staged>(Arithmetic::negated(convert_fast<Sum>(sample)));
      };
      for_bodies(frame, table(frame, stage), tile, frame.narrow.lanes_log2, -1, flip);
      for_rim(frame, table(frame, stage), tile, [&](Staged& sample, const Input* /*from*/, int sign) {
        if (sign < 0) flip(sample);
      });
      sync_block();
    }
  }

 private:
  static constexpr bool lists_rim = S::spec().lists_rim();
  static constexpr bool masked = S::spec().walk == Walk::masked;
  static constexpr bool unit_stride = S::spec().unit_stride;

  FALTUNG_DEVICE Index stride() const { return unit_stride ? 1 : arguments_.x.input_stride; }

  /// Whether all planes of these stages are needed and inside the input.
  FALTUNG_DEVICE bool are_plain(int first, int last) const {
    constexpr int planes = S::spec().tiling.steps * S::spec().step_z;
    return first * planes >= block_.plain_begin && (last + 1) * planes <= block_.plain_end;
  }

  FALTUNG_DEVICE static Line* table(const Frame& frame, int stage) {
    return shared_at<Line>(frame.lines_at) + (stage & (frame.tables - 1)) * frame.lines;
  }

  FALTUNG_DEVICE static Line load_line(const Line* line) { return load_pack<1>(line).values[0]; }

  FALTUNG_DEVICE static const Input* body_of(const Line& line) {
    return in_global_memory(static_cast<const Input*>(line.data));
  }

  /// Copies the bodies of the rows. Tells whether this thread met one of fill.
  template <bool wide>
  FALTUNG_DEVICE bool load_bodies(const Frame& frame, const Split& split, const Line* lines, Staged* tile) const {
    const int core = greater(split.lead * Transfer<S, wide>::samples - block_.body_begin, 0);
    const bool has_fill = load_cores<wide>(frame, split, lines, tile + block_.body_begin, core);
    load_extras<wide>(frame, split, lines, tile + block_.body_begin, core);
    return has_fill;
  }

  /// Columns count from the start of the body here. The work goes in batches, so that many loads are in flight before
  /// anything waits for one.
  template <bool wide>
  FALTUNG_DEVICE bool load_cores(const Frame& frame, const Split& split, const Line* lines, Staged* body,
                                 int core) const {
    constexpr int piece = Transfer<S, wide>::samples;
    constexpr int batch_lines = masked ? 2 : 4;
    constexpr int batch_columns = masked ? 1 : wide ? 2 : 4;
    const int line_step = frame.threads >> split.lanes_log2;
    const int column_step = piece << split.lanes_log2;
    const int first_line = line_step == 1 ? 0 : static_cast<int>(thread_index() >> split.lanes_log2);
    const int first_column = core + (static_cast<int>(thread_index()) - (first_line << split.lanes_log2)) * piece;
    Staged* to = body + first_line * frame.pitch + first_column;
    bool has_fill = false;
    FALTUNG_UNROLL
    for (int line = 0; line < frame.lines;
         line += batch_lines * line_step, to += batch_lines * line_step * frame.pitch) {
      const Input* from[batch_lines] = {};
      int limits[batch_lines] = {};
      FALTUNG_UNROLL
      for (int n = 0; n < batch_lines; ++n) {
        const int base = line + n * line_step;
        if (base >= frame.lines) break;
        const bool exists = base + line_step <= frame.lines || base + first_line < frame.lines;
        const Line entry = load_line(lines + (exists ? base + first_line : 0));
        has_fill |= entry.sign == 0;
        limits[n] = exists ? entry.length - first_column : 0;
        from[n] = body_of(entry) + first_column * stride();
      }
      FALTUNG_UNROLL
      for (int first = 0; first < split.core * piece; first += batch_columns * column_step) {
        Transfer<S, wide> transfers[batch_lines * batch_columns];
        FALTUNG_UNROLL
        for (int pass = 0; pass < 2; ++pass) {
          FALTUNG_UNROLL
          for (int k = 0; k < batch_lines * batch_columns; ++k) {
            const int n = k / batch_columns;
            const int column = first + k % batch_columns * column_step;
            if (!masked && (line + n * line_step >= frame.lines || column >= split.core * piece)) continue;
            Staged* place = to + n * line_step * frame.pitch + column;
            if (pass == 0) transfers[k].start(place, from[n] + column * stride(), column, limits[n]);
            if (pass == 1) transfers[k].finish(place, column, limits[n]);
          }
        }
      }
    }
    return has_fill;
  }

  template <bool wide>
  FALTUNG_DEVICE void load_extras(const Frame& frame, const Split& split, const Line* lines, Staged* body,
                                  int core) const {
    const int thread = static_cast<int>(thread_index());
    FALTUNG_UNROLL
    for (int first = 0; first < frame.lines * split.extras; first += frame.threads) {
      const int line = static_cast<int>(static_cast<unsigned>(first + thread) / greater(split.extras, 1));
      if (first + frame.threads > frame.lines * split.extras && line >= frame.lines) break;
      const int nth = first + thread - line * split.extras - split.lead;
      const int column = core + (nth < 0 ? nth : split.core + nth) * Transfer<S, wide>::samples;
      const Line entry = load_line(lines + line);
      copy<S, wide>(body + line * frame.pitch + column, body_of(entry) + column * stride(), column,
                    column >= 0 ? entry.length : column);
    }
  }

  FALTUNG_DEVICE Staged fill_value() const {
    return convert_fast<Staged>(arguments_.fill.as<typename Arithmetic::Sum>());
  }

  /// Calls `function(sample)` over the bodies of the rows that have this sign, with so many lanes to a row.
  template <class Function>
  FALTUNG_DEVICE void for_bodies(const Frame& frame, const Line* lines, Staged* tile, int lanes_log2, int sign,
                                 const Function& function) const {
    const int lanes = 1 << lanes_log2;
    FALTUNG_NO_UNROLL
    for (int line = static_cast<int>(thread_index() >> lanes_log2); line < frame.lines;
         line += frame.threads >> lanes_log2) {
      if (lines[line].sign != sign) continue;
      Staged* body = tile + line * frame.pitch + block_.body_begin;
      FALTUNG_NO_UNROLL
      for (int column = static_cast<int>(thread_index()) & (lanes - 1); column < block_.body_length; column += lanes) {
        function(body[column]);
      }
    }
  }

  /// Calls `function(sample, from, sign)` over the rim. The last threads take it, since the first have the listing to
  /// do.
  template <class Function>
  FALTUNG_DEVICE void for_rim(const Frame& frame, const Line* lines, Staged* tile, const Function& function) const {
    if (block_.rim == 0) return;
    const int lanes_log2 = block_.rim_lanes_log2;
    const int thread = frame.threads - 1 - static_cast<int>(thread_index());
    if (thread >> lanes_log2 >= frame.lines) return;
    FALTUNG_NO_UNROLL
    for (int nth = thread & ((1 << lanes_log2) - 1); nth < block_.rim; nth += 1 << lanes_log2) {
      const RimColumn at = lists_rim ? load_pack<1>(shared_at<RimColumn>(frame.rim_at) + nth).values[0]
                                     : fold_column<S>(arguments_, block_, nth);
      FALTUNG_NO_UNROLL
      for (int line = thread >> lanes_log2; line < frame.lines; line += frame.threads >> lanes_log2) {
        const Line entry = load_line(lines + line);
        if (entry.sign == Line::unused) continue;
        function(tile[line * frame.pitch + at.column], body_of(entry) + at.offset * stride(), entry.sign * at.sign);
      }
    }
  }

  const StreamArguments& arguments_;
  const Block& block_;
};

}  // namespace faltung::detail::gpu
