// Brings a block's tiles into shared memory, with their boundaries folded.
#pragma once

#include "kernels/gpu/device/folding.hpp"
#include "kernels/gpu/device/loop.hpp"
#include "kernels/gpu/device/transfer.hpp"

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

  FALTUNG_DEVICE TileLoader(const StreamArguments& arguments, const ThreadBlock& block)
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
    if (can_load_wide<S> && arguments_.wide_loads) {
      load_bodies<can_load_wide<S>>(frame, frame.wide, lines, tile);
    } else {
      load_bodies<false>(frame, frame.narrow, lines, tile);
    }
    if (may_fill && may_have_rows(frame, stage, 0)) {
      const Staged fill = fill_value();
      change_rows(frame, lines, tile, 0, [&](Staged& sample) { sample = fill; });
    }
    for_rim(frame, lines, tile, [&](Staged& sample, const Input* from, int sign) {
      if (may_fill && sign == 0) {
        sample = fill_value();
      } else {
        copy<S, false>(&sample, from);
      }
    });
  }

  /// Gives their signs to the samples of a stage that this thread has copied. It needs no barrier, only that its own
  /// copies have arrived.
  FALTUNG_DEVICE void negate(int stage, Staged* tile) const {
    using Sum = typename Arithmetic::Sum;
    constexpr Spec spec = S::spec();
    if constexpr (spec.may_negate && (!is_integer<Staged> || is_same<Staged, Sum>)) {
      const Frame frame = frame_for<S>(arguments_);
      const Line* lines = table(frame, stage);
      const auto flip = [](Staged& sample) {
        sample = convert_fast<Staged>(Arithmetic::negated(convert_fast<Sum>(sample)));
      };
      const bool rows = may_have_rows(frame, stage, -1);
      if (rows) change_rows(frame, lines, tile, -1, flip);
      if (!rows && !arguments_.x.has_side(-1)) return;
      for_rim(frame, lines, tile, [&](Staged& sample, const Input* /*from*/, int sign) {
        if (sign < 0) flip(sample);
      });
    }
  }

  /// Lists, loads and negates a tile that is not part of a ring. It calls `meanwhile()` while the copies are in flight.
  template <class Function>
  FALTUNG_DEVICE void load_alone(Staged* tile, const Function& meanwhile) const {
    list(0);
    sync_block();
    load(0, tile);
    commit_copies();
    meanwhile();
    wait_for_copies<0>();
    negate(0, tile);
    sync_block();
  }

 private:
  static constexpr bool lists_rim = S::spec().lists_rim();
  static constexpr bool may_fill = S::spec().may_fill;
  static constexpr bool masked = S::spec().walk == Walk::masked;
  static constexpr bool compact = masked || S::spec().compact_loads;
  static constexpr bool unit_stride = S::spec().unit_stride;

  /// Whether the loops over a stage's rows are unrolled. They are not where a thread has so many packs to copy that
  /// they would take long to compile.
  template <bool wide>
  FALTUNG_INLINE static constexpr bool unrolls() {
    constexpr int most = 200;
    constexpr int a_row = 3;  // its entry in the table takes as much code as this many packs
    constexpr Frame frame = frame_of(S::spec());
    constexpr Split split = wide ? frame.wide : frame.narrow;
    constexpr int packs =
        frame.lines * ((a_row << split.lanes_log2) + split.core + a_row * split.extras) / frame.threads;
    return !compact && packs <= most;
  }

  FALTUNG_DEVICE Index stride() const { return unit_stride ? 1 : arguments_.x.input_stride; }

  /// Whether all planes of these stages are needed and inside the input.
  FALTUNG_DEVICE bool are_plain(int first, int last) const {
    constexpr int planes = S::spec().blocking.steps * S::spec().step_z;
    return first * planes >= block_.plain_begin && (last + 1) * planes <= block_.plain_end;
  }

  /// False if no row of the stage has this sign, which is 0 or -1.
  FALTUNG_DEVICE bool may_have_rows(const Frame& frame, int stage, int sign) const {
    constexpr bool streams = S::spec().streams;
    const int round = stage / frame.middle_taps;
    return block_.alters_rows || (streams && arguments_.z.has_side(sign) && !are_plain(round, round));
  }

  FALTUNG_DEVICE static Line* table(const Frame& frame, int stage) {
    return shared_at<Line>(frame.lines_at) + (stage & (frame.tables - 1)) * frame.lines;
  }

  FALTUNG_DEVICE static Line load_line(const Line* line) { return load_pack<1>(line).values[0]; }

  FALTUNG_DEVICE static const Input* body_of(const Line& line) {
    return in_global_memory(static_cast<const Input*>(line.data));
  }

  /// A pack of a tile. Its column counts from the start of the body.
  struct Place {
    int line;
    int column;
  };

  template <bool wide>
  FALTUNG_DEVICE int core_begin(const Split& split) const {
    return greater(split.lead * Transfer<S, wide>::samples - block_.body_begin, 0);
  }

  /// This thread's first pack of a core.
  template <bool wide>
  FALTUNG_DEVICE Place first_of_cores(const Frame& frame, const Split& split) const {
    const int thread = static_cast<int>(thread_index());
    const int line = frame.threads >> split.lanes_log2 == 1 ? 0 : static_cast<int>(thread_index() >> split.lanes_log2);
    return {line, core_begin<wide>(split) + (thread - (line << split.lanes_log2)) * Transfer<S, wide>::samples};
  }

  /// Whether the stage has the nth of the `count` rows from `base` on. All but the last such run need no test.
  FALTUNG_DEVICE static bool has_line(const Frame& frame, int base, int count, int nth) {
    return base < frame.lines && (base + count <= frame.lines || base + nth < frame.lines);
  }

  /// Calls `function(place)` for this thread's extras. Some may lie before or after the body.
  template <bool wide, bool unrolled, class Function>
  FALTUNG_DEVICE void for_extras(const Frame& frame, const Split& split, const Function& function) const {
    const int thread = static_cast<int>(thread_index());
    const int core = core_begin<wide>(split);
    repeat<unrolled>(frame.lines * split.extras, frame.threads, [&](int first) {
      const int line = static_cast<int>(static_cast<unsigned>(first + thread) / greater(split.extras, 1));
      if (first + frame.threads > frame.lines * split.extras && line >= frame.lines) return;
      const int nth = first + thread - line * split.extras - split.lead;
      function(Place{line, core + (nth < 0 ? nth : split.core + nth) * Transfer<S, wide>::samples});
    });
  }

  template <bool wide>
  FALTUNG_DEVICE void load_bodies(const Frame& frame, const Split& split, const Line* lines, Staged* tile) const {
    Staged* body = tile + block_.body_begin;
    load_cores<wide>(frame, split, lines, body);
    for_extras<wide, unrolls<wide>()>(frame, split, [&](Place at) {
      const Line entry = load_line(lines + at.line);
      copy<S, wide>(body + at.line * frame.pitch + at.column, body_of(entry) + at.column * stride(), at.column,
                    at.column >= 0 ? entry.length : at.column);
    });
  }

  /// The work goes in batches, so that many loads are in flight before anything waits for one.
  template <bool wide>
  FALTUNG_DEVICE void load_cores(const Frame& frame, const Split& split, const Line* lines, Staged* body) const {
    constexpr int pack = Transfer<S, wide>::samples;
    constexpr int batch_lines = compact ? 2 : 4;
    constexpr int batch_columns = compact ? 1 : wide ? 2 : 4;
    const int line_step = frame.threads >> split.lanes_log2;
    const int column_step = pack << split.lanes_log2;
    const Place start = first_of_cores<wide>(frame, split);
    const int first_line = start.line;
    const int first_column = start.column;
    Staged* corner = body + first_line * frame.pitch + first_column;
    repeat<unrolls<wide>()>(frame.lines, batch_lines * line_step, [&](int line) {
      Staged* to = corner + line * frame.pitch;
      const Input* from[batch_lines] = {};
      int limits[batch_lines] = {};
      FALTUNG_UNROLL
      for (int n = 0; n < batch_lines; ++n) {
        const int base = line + n * line_step;
        if (base >= frame.lines) break;
        const bool exists = has_line(frame, base, line_step, first_line);
        const Line entry = load_line(lines + (exists ? base + first_line : 0));
        limits[n] = exists ? entry.length - first_column : 0;
        from[n] = body_of(entry) + first_column * stride();
      }
      FALTUNG_UNROLL
      for (int first = 0; first < split.core * pack; first += batch_columns * column_step) {
        Transfer<S, wide> transfers[batch_lines * batch_columns];
        FALTUNG_UNROLL
        for (int pass = 0; pass < 2; ++pass) {
          FALTUNG_UNROLL
          for (int k = 0; k < batch_lines * batch_columns; ++k) {
            const int n = k / batch_columns;
            const int column = first + k % batch_columns * column_step;
            if (!masked && (line + n * line_step >= frame.lines || column >= split.core * pack)) continue;
            Staged* place = to + n * line_step * frame.pitch + column;
            if (pass == 0) transfers[k].start(place, from[n] + column * stride(), column, limits[n]);
            if (pass == 1) transfers[k].finish(place, column, limits[n]);
          }
        }
      }
    });
  }

  FALTUNG_DEVICE Staged fill_value() const {
    return convert_fast<Staged>(arguments_.fill.as<typename Arithmetic::Sum>());
  }

  /// Calls `change(sample)` over this thread's packs of the rows that have this sign.
  template <class Function>
  FALTUNG_DEVICE void change_rows(const Frame& frame, const Line* lines, Staged* tile, int sign,
                                  const Function& change) const {
    if (can_load_wide<S> && arguments_.wide_loads) {
      change_bodies<can_load_wide<S>>(frame, frame.wide, lines, tile, sign, change);
    } else {
      change_bodies<false>(frame, frame.narrow, lines, tile, sign, change);
    }
  }

  /// The other threads wait at the next barrier, so the signs of many rows are read at once, and only the few that
  /// match take a turn.
  template <bool wide, class Function>
  FALTUNG_DEVICE void change_bodies(const Frame& frame, const Split& split, const Line* lines, Staged* tile, int sign,
                                    const Function& change) const {
    constexpr int pack = Transfer<S, wide>::samples;
    constexpr int batch = compact ? 1 : 16;
    const int length = block_.body_length;
    Staged* body = tile + block_.body_begin;
    const auto change_pack = [&](Place at) {
      Staged* place = body + at.line * frame.pitch + at.column;
      Pack<Staged, pack> samples = load_pack<pack>(place);
      FALTUNG_UNROLL
      for (Staged& sample : samples.values) change(sample);
      store_pack(place, samples);
    };
    const int line_step = frame.threads >> split.lanes_log2;
    const Place first = first_of_cores<wide>(frame, split);
    const int end = lesser(core_begin<wide>(split) + split.core * pack, length);
    repeat<unrolls<wide>()>(frame.lines, batch * line_step, [&](int line) {
      unsigned matches = 0;
      FALTUNG_UNROLL
      for (int n = 0; n < batch; ++n) {
        const int base = line + n * line_step;
        if (has_line(frame, base, line_step, first.line) && lines[base + first.line].sign == sign) matches |= 1U << n;
      }
      FALTUNG_NO_UNROLL
      for (; matches != 0; matches &= matches - 1) {
        FALTUNG_NO_UNROLL
        for (int column = first.column; column < end; column += pack << split.lanes_log2) {
          change_pack({first.line + line + lowest_bit(matches) * line_step, column});
        }
      }
    });
    for_extras<wide, false>(frame, split, [&](Place at) {
      if (lines[at.line].sign == sign && at.column >= 0 && at.column < length) change_pack(at);
    });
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
  const ThreadBlock& block_;
};

}  // namespace faltung::detail::gpu
