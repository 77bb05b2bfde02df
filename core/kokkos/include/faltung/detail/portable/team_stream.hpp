// The streaming functor for GPUs: a few taps along each axis, and steps and dilations of 1.
#pragma once

#include <faltung/detail/portable/team_io.hpp>
#include <faltung/detail/portable/team_sums.hpp>

namespace faltung::detail::portable {

/// One thread of a team that walks along z. Each plane of samples comes into scratch once, and is added to all the
/// planes of outputs that it reaches, whose sums wait in a queue of quads in registers; a ring of samples would not fit
/// in scratch. The next plane is on its way from memory while this one is summed.
///
/// A thread has only one quad a plane to spread its overhead over, so the tile and its halo are fixed at compile time,
/// by a Frame. A filter with fewer taps than the Frame leaves out the rest.
///
/// A sink gets two pairs of neighbours from a thread, which pass through scratch. The compiler cannot move the loads
/// of one call ahead of the store of the last, so a call waits for memory unless a neighbour has fetched its cache
/// lines. But each call also stores only part of those lines, and with four neighbours that saturates the L2 cache.
template <class Work, class Frame, class Team>
class StreamThread {
 public:
  FALTUNG_INLINE StreamThread(const TileMap& tiling, const Work& work, const Team& team)
      : tiling_(tiling), work_(work), team_(team), corner_(tiling, work, team.index) {}

  FALTUNG_INLINE void run() {
    const TileAxis &z = tiling_.z, &y = tiling_.y, &x = tiling_.x;
    const int end = lesser(z.tile, z.output_extent - corner_.z) + corner_.z;
    const int room = corner_.y + row_ < y.output_extent ? x.output_extent - corner_.x - written_ : 0;
    const auto column = corner_.output.moved(y, corner_.y + row_).moved(x, corner_.x + written_);
    const FixedShares<pitch, shape().team_size> shares{team_.rank, (y.lead + y.span) * pitch};
    PlaneLoader<Work, shape().loads(), unsigned> loader(tiling_, corner_, shares);
    load_weights();

    // Each turn finishes the outputs of one plane. The first only starts a load, and the next few fill the queue.
    const int delay = is_star ? shape().z : taps<Taps::z>(z);
    const int start = corner_.z - delay;
    FALTUNG_NO_UNROLL
    for (int plane = start; plane < end; ++plane) {
      Term* tile = scratch<Term>(0) + (plane & 1) * shape().loads() * shape().team_size;
      if (plane > start) loader.deposit(work_, shares, tile);
      team_.barrier();
      if (plane + 1 < end) loader.fetch(tiling_, work_, corner_, z.origin - z.lead + plane + delay);
      if (plane == start) continue;
      add_plane(tile + row_ * pitch + column_);
      if (plane >= corner_.z) write(column.moved(z, plane), room);
      FALTUNG_UNROLL
      for (int s = 1; s < shape().z; ++s) queue_[s - 1] = queue_[s];
      queue_[shape().z - 1] = {};
    }
  }

 private:
  using Arithmetic = typename Work::Arithmetic;
  using Term = typename Arithmetic::Term;
  using Weight = typename Arithmetic::Weight;
  using Sums = TeamSums<Arithmetic>;
  using Taps = typename Frame::Taps;

  FALTUNG_INLINE static constexpr StreamShape shape() { return Frame::shape(); }
  static constexpr int pitch = Frame::shape().pitch();
  static constexpr bool is_star = Frame::shape().form == Form::star;

  /// The places of a Frame that hold taps along one axis.
  struct Range {
    int begin;
    int end;
    FALTUNG_INLINE bool has(int k) const { return k >= begin && k < end; }
  };

  template <int known>
  FALTUNG_INLINE static int taps(const TileAxis& role) {
    return fixed_or<known>(role.taps);
  }
  template <int known>
  FALTUNG_INLINE static Range range(const TileAxis& role, int offset = 0) {
    const int begin = is_star && known == 0 ? role.lead - offset : 0;
    return {begin, begin + taps<known>(role)};
  }
  FALTUNG_INLINE bool filters_x() const { return Taps::rank == 3 || tiling_.x.filtered; }

  template <class T>
  FALTUNG_INLINE T* scratch(int offset) const {
    return reinterpret_cast<T*>(team_.scratch + offset);
  }

  // Factors lie in scratch in the order z, y, x. That along z is reversed, so that it has a weight for each slot.
  FALTUNG_INLINE Weight* weights() const { return scratch<Weight>(shape().scratch(sizeof(Term)).weights); }
  FALTUNG_INLINE Weight* y_factor() const { return weights() + round_up(shape().z, 4); }
  FALTUNG_INLINE Weight* x_factor() const { return y_factor() + round_up(shape().y, 4); }

  /// The slots of the queue that take a tap along z. Slot 0 is finished first, so it takes the last.
  FALTUNG_INLINE Range slots() const {
    const Range z = range<Taps::z>(tiling_.z);
    return is_star ? Range{shape().z - z.end, shape().z - z.begin} : z;
  }

  FALTUNG_INLINE void load_weights() const {
    const TileAxis &z = tiling_.z, &y = tiling_.y, &x = tiling_.x;
    const Weight* given = corner_.weights;
    if constexpr (shape().form == Form::dense) {
      stage_weights(team_, weights(), given, z.taps * y.taps, x.taps, round_up(shape().x, 4));
    } else {
      const int k = team_.rank;
      if (k < z.taps) weights()[slots().end - 1 - k] = given[k];
      if (k < y.taps) y_factor()[y.lead + k] = given[y.first_weight + k];
      if (k < x.taps && x.filtered) x_factor()[x.lead + k] = given[x.first_weight + k];
    }
  }

  /// Adds the taps in `range`, among the first `count`, of the row of samples that begins `skip` after `first`.
  template <int count, int skip>
  FALTUNG_INLINE void add_row(Quad<Term>& sums, const Term* first, Range range) const {
    const Window<Term, skip + count + 3> samples(first);
    const Window<Weight, skip + count> factor(x_factor());
    FALTUNG_UNROLL
    for (int k = 0; k < count; ++k) {
      if (range.has(k)) Sums::add(factor[skip + k], samples.quad(skip + k), sums);
    }
  }

  /// The same down a column, for the places from `begin` to `end`.
  template <int begin, int end>
  FALTUNG_INLINE void add_column(Quad<Term>& sums, const Term* first, Range range) const {
    const Window<Weight, shape().y> factor(y_factor());
    FALTUNG_UNROLL
    for (int k = begin; k < end; ++k) {
      const Quad<Term> samples = quad_at(first + k * pitch);
      if (range.has(k)) Sums::add(factor[k], samples, sums);
    }
  }

  FALTUNG_INLINE void add_along_z(const Quad<Term>& samples, int skipped_slot = -1) {
    const Window<Weight, shape().z> factor(weights());
    FALTUNG_UNROLL
    for (int s = 0; s < shape().z; ++s) {
      if (s != skipped_slot && slots().has(s)) Sums::add(factor[s], samples, queue_[s]);
    }
  }

  FALTUNG_INLINE void add_plane(const Term* first) {
    if constexpr (is_star) {
      add_star(first);
    } else if constexpr (shape().form == Form::separable) {
      add_separable(first);
    } else if constexpr (Taps::x > 0) {
      add_dense<Taps::x>(first);
    } else {
      with_count<1, shape().x>(tiling_.x.taps, [&](auto count) { add_dense<decltype(count)::value>(first); });
    }
  }

  template <int x_taps>
  FALTUNG_INLINE void add_dense(const Term* first) {
    constexpr int row = round_up(shape().x, 4);
    const int y_taps = taps<Taps::y>(tiling_.y);
    const auto add_row = [&](int ky) {
      const typename Sums::Rows rows{weights() + ky * row, y_taps * row, slots().end - 1, 0, slots().end};
      Sums::template add_taps<x_taps>(queue_, first + ky * pitch, rows, 0);
    };
    if constexpr (Taps::y > 0 && Taps::y * x_taps * shape().z <= 125) {
      FALTUNG_UNROLL
      for (int ky = 0; ky < Taps::y; ++ky) add_row(ky);
    } else {
      FALTUNG_NO_UNROLL
      for (int ky = 0; ky < y_taps; ++ky) add_row(ky);
    }
  }

  /// The arms cross in the middle of the Frame, and the middle of a row is aligned.
  FALTUNG_INLINE void add_star(const Term* first) {
    constexpr int middle = shape().y / 2;
    constexpr int middle_slot = shape().z - 1 - shape().z / 2;
    const Term* column = first + shape().skip() + shape().x / 2;
    const Range y = range<Taps::y>(tiling_.y);
    Quad<Term>& cross = queue_[middle_slot];
    add_column<0, middle>(cross, column, y);
    if (filters_x()) {
      add_row<shape().x, shape().skip()>(cross, first + middle * pitch, range<Taps::x>(tiling_.x, shape().skip()));
    } else {
      add_column<middle, middle + 1>(cross, column, y);
    }
    add_column<middle + 1, shape().y>(cross, column, y);
    add_along_z(quad_at(column + middle * pitch), middle_slot);
  }

  FALTUNG_INLINE void add_separable(const Term* first) {
    if (filters_x()) {
      Term* rows = scratch<Term>(shape().scratch(sizeof(Term)).rows) + row_ * pitch + column_;
      FALTUNG_UNROLL
      for (int row = 0; row < shape().rows(); row += StreamShape::height) {
        if (row > 0 && row_ + row >= StreamShape::height + taps<Taps::y>(tiling_.y) - 1) continue;
        Quad<Term> sums{};
        add_row<shape().x, 0>(sums, first + row * pitch, range<Taps::x>(tiling_.x));
        *reinterpret_cast<Quad<Term>*>(rows + row * pitch) = sums;
      }
      team_.barrier();
      first = rows;
    }
    Quad<Term> sums{};
    add_column<0, shape().y>(sums, first, range<Taps::y>(tiling_.y));
    add_along_z(sums);
  }

  /// Writes the finished quad, as far as it is within `room`.
  FALTUNG_INLINE void write(const typename Work::Output::Place& place, int room) const {
    if constexpr (Frame::exchange_bytes == 0) {
      write_quad(tiling_, work_, corner_, place, 1, room, queue_[0]);
    } else {
      constexpr int far = shape().width() / 2;
      Term* row = scratch<Term>(shape().scratch(sizeof(Term)).bytes) + row_ * shape().width();
      *reinterpret_cast<Quad<Term>*>(row + column_) = queue_[0];
      team_.barrier();
      const Term* sums = row + written_;
      if (room > far + 1 && work_.output.is_unit(tiling_.x)) {
        const Quad<Term> pairs{{sums[0], sums[1], sums[far], sums[far + 1]}};
        return work_.output.visit([&](const auto& output) {
          FALTUNG_UNROLL
          for (int v = 0; v < 4; ++v)
            output.store(place.narrowed().moved(UnitAxis{}, v / 2 * far + v % 2), pairs.at[v]);
        });
      }
      FALTUNG_NO_UNROLL
      for (int i = 0; i < lesser(room, far + 2); i += i == 1 ? far - 1 : 1) {
        work_.output.store(place.moved(tiling_.x, i).narrowed(), sums[i]);
      }
    }
  }

  const TileMap& tiling_;
  const Work& work_;
  const Team& team_;
  const Corner<Work> corner_;
  const int row_ = static_cast<unsigned>(team_.rank) / (shape().width() / 4);
  const int column_ = static_cast<unsigned>(team_.rank) * 4 % shape().width();
  const int written_ = Frame::exchange_bytes == 0 ? column_ : column_ / 2;  ///< the first column that it writes
  Quad<Term> queue_[Frame::shape().z] = {};
};

/// The Frame has the static taps of Known, and room for `most` along the other axes.
template <class Work, class Known, Form form, int most>
struct TeamStream {
  static constexpr const char* label = "faltung::portable::team_stream";
  using Taps = Known;

  static constexpr int depth = Known::z > 0 ? Known::z : most;
  static constexpr int term_bytes = sizeof(typename Work::Arithmetic::Term);
  static constexpr int queue_registers = depth * term_bytes;
  static constexpr int team_size = queue_registers <= 40 ? 256 : 128;
  /// How many teams a multiprocessor should hold at once, which bounds the registers of a thread. A sink that reads
  /// other arrays waits for memory in every turn, and only more threads hide that.
  static constexpr int short_queue = stores_singly<typename Work::Output> && form == Form::star ? 36 : 20;
  static constexpr int resident_teams = queue_registers <= short_queue                  ? 4
                                        : queue_registers <= 36 && form != Form::dense  ? 3
                                        : queue_registers <= 40 || queue_registers > 72 ? 2
                                                                                        : 3;
  FALTUNG_INLINE static constexpr StreamShape shape() {
    return {form, depth, Known::y > 0 ? Known::y : most, Known::x > 0 ? Known::x : most, team_size};
  }

  /// Scratch for a plane of sums on their way to a sink, unless that would pass the least limit that a GPU has.
  static constexpr int sum_bytes = 4 * team_size * term_bytes;
  static constexpr int exchange_bytes =
      stores_singly<typename Work::Output> && shape().scratch(term_bytes).bytes + sum_bytes <= least_team_scratch
          ? sum_bytes
          : 0;

  TileMap tiling;
  Work work;

  template <class Team>
  FALTUNG_INLINE void operator()(const Team& team) const {
    StreamThread<Work, TeamStream, Team>(tiling, work, team).run();
  }
};

}  // namespace faltung::detail::portable
