// The streaming functor for GPUs: a few taps along z, and steps and dilations of 1.
#pragma once

#include <faltung/core/portable/team_io.hpp>
#include <faltung/core/portable/team_sums.hpp>

namespace faltung::detail::portable {

/// One thread of a team that walks along z. Each plane of samples comes into scratch once, and is added to all the
/// planes of outputs that it reaches, whose sums wait in a queue of `depth` quads in registers; a ring of samples would
/// not fit in scratch. The next plane is on its way from memory while this one is summed.
///
/// A thread's outputs are neighbours. So when a sink reads other arrays, its first call brings in the cache lines for
/// the next three, whose loads the compiler cannot move ahead of the first call's store.
template <class Work, class Known, int depth, int loads, class Team>
class StreamThread {
 public:
  FALTUNG_INLINE StreamThread(const Tiling& tiling, const Work& work, const Team& team)
      : tiling_(tiling), work_(work), team_(team), corner_(tiling, work, team.index) {}

  FALTUNG_INLINE void run() {
    const Role &z = tiling_.z, &y = tiling_.y, &x = tiling_.x;
    const int end = lesser(z.tile, z.output_extent - corner_.z) + corner_.z;
    const int room = active_ && corner_.y + row_ < y.output_extent ? x.output_extent - corner_.x - column_ : 0;
    const auto column = corner_.output.moved(y, corner_.y + row_).moved(x, corner_.x + column_);
    PlaneLoader<Work, loads, int> loader(tiling_, corner_, team_.rank, team_.size);
    load_weights();

    // Each turn finishes the outputs of one plane. The first only starts a load, and the next few fill the queue.
    const int start = corner_.z - z_taps();
    FALTUNG_NO_UNROLL
    for (int plane = start; plane < end; ++plane) {
      Term* tile = reinterpret_cast<Term*>(team_.scratch) + (plane & 1) * y.span * tiling_.pitch;
      if (plane > start) loader.deposit(work_, tile);
      team_.barrier();
      if (plane + 1 < end) loader.fetch(tiling_, work_, corner_, z.origin + plane + z_taps());
      if (plane == start) continue;
      add_plane(tile);
      if (plane >= corner_.z) write_quad(tiling_, work_, corner_, column.moved(z, plane), 1, room, queue_[0]);
      FALTUNG_UNROLL
      for (int s = 1; s < depth; ++s) queue_[s - 1] = queue_[s];
      queue_[depth - 1] = {};
    }
  }

 private:
  using Arithmetic = typename Work::Arithmetic;
  using Term = typename Arithmetic::Term;
  using Weight = typename Arithmetic::Weight;
  using Sums = TeamSums<Arithmetic>;

  template <int known>
  FALTUNG_INLINE static int centre_of(const Role& role) {
    return known > 0 ? known / 2 : role.centre;
  }
  FALTUNG_INLINE int z_taps() const { return fixed_or<Known::z>(tiling_.z.taps); }
  FALTUNG_INLINE int y_taps() const { return fixed_or<Known::y>(tiling_.y.taps); }
  FALTUNG_INLINE auto x_taps() const { return fixed_or<Known::x>(tiling_.x.taps); }
  FALTUNG_INLINE bool filters_x() const { return Known::rank == 3 || tiling_.x.filtered; }
  FALTUNG_INLINE int lead() const {
    return Known::x > 0 && Known::template is<Form::star>(tiling_) ? -(Known::x / 2) & 3 : tiling_.lead;
  }

  // Factors lie in scratch in the order z, y, x. That along z is reversed, so that it has a weight for each slot.
  FALTUNG_INLINE Weight* weights() const { return reinterpret_cast<Weight*>(team_.scratch + tiling_.scratch.weights); }
  FALTUNG_INLINE Weight* y_factor() const { return weights() + round_up(z_taps(), 4); }
  FALTUNG_INLINE Weight* x_factor() const { return y_factor() + round_up(y_taps(), 4); }

  FALTUNG_INLINE void load_weights() const {
    const Weight* given = corner_.weights;
    if (Known::template is<Form::dense>(tiling_)) {
      return stage_weights(team_, weights(), given, z_taps() * y_taps(), x_taps());
    }
    FALTUNG_NO_UNROLL
    for (int s = team_.rank; s < z_taps(); s += team_.size) weights()[s] = given[z_taps() - 1 - s];
    stage_weights(team_, y_factor(), given + tiling_.y.first_weight, 1, y_taps());
    if (filters_x()) stage_weights(team_, x_factor() + lead(), given + tiling_.x.first_weight, 1, x_taps());
  }

  FALTUNG_INLINE void add_plane(const Term* tile) {
    const Term* first = tile + row_ * tiling_.pitch + column_;
    if (Known::template is<Form::separable>(tiling_)) {
      if constexpr (Known::template may_be<Form::separable>) add_separable(tile);
    } else if (Known::template is<Form::star>(tiling_)) {
      if constexpr (Known::template may_be<Form::star>) add_star(first);
    } else if constexpr (Known::template may_be<Form::dense>) {
      add_dense(first);
    }
  }

  FALTUNG_INLINE void add_dense(const Term* first) {
    const int pitch = round_up<int>(x_taps(), 4);
    const auto add_row = [&](int ky) {
      const typename Sums::Rows rows{weights() + ky * pitch, y_taps() * pitch, z_taps() - 1, 0, z_taps()};
      Sums::add_row(queue_, first + ky * tiling_.pitch, rows, x_taps());
    };
    if constexpr (Known::x > 0 && Known::y > 0 && Known::x * Known::y * depth <= 125) {
      FALTUNG_UNROLL
      for (int ky = 0; ky < Known::y; ++ky) add_row(ky);
    } else {
      FALTUNG_NO_UNROLL
      for (int ky = 0; ky < y_taps(); ++ky) add_row(ky);
    }
  }

  /// Adds the taps along z to every slot but `skipped`, which gets `replacement`.
  FALTUNG_INLINE void add_along_z(const Quad<Term>& samples, int skipped, const Quad<Term>& replacement) {
    Quad<Weight> factor{};
    for_each_slot<depth>(
        z_taps(), [&](int s) __attribute__((always_inline)) {
          if (s % 4 == 0) factor = quad_at(weights() + s);
          Sums::add(factor.at[s % 4], samples, queue_[s]);
          choose(s == skipped, replacement, queue_[s]);
        });
  }

  /// A conditional copy that compilers do not turn into a run-time subscript.
  FALTUNG_INLINE static void choose(bool condition, const Quad<Term>& from, Quad<Term>& to) {
    FALTUNG_UNROLL
    for (int v = 0; v < 4; ++v) {
      const Term taken = from.at[v];
      const Term kept = to.at[v];
      to.at[v] = condition ? Term{taken} : Term{kept};
    }
  }

  FALTUNG_INLINE void add_star(const Term* first) {
    const int centre_y = centre_of<Known::y>(tiling_.y);
    const int centre_slot = z_taps() - 1 - centre_of<Known::z>(tiling_.z);
    const Term* column = first + lead() + centre_of<Known::x>(tiling_.x);
    const Term* row = first + centre_y * tiling_.pitch;
    Quad<Term> cross[1] = {queue_[0]};
    FALTUNG_UNROLL
    for (int s = 1; s < depth; ++s) choose(s == centre_slot, queue_[s], cross[0]);

    Sums::add_column(cross[0], column, tiling_.pitch, y_factor(), 0, centre_y);
    if constexpr (Known::x > 0) {
      Sums::template add_taps<Known::x, -(Known::x / 2) & 3>(cross, row, {x_factor()}, 0);
    } else if (filters_x()) {
      const int head = -lead() & 3;  // the taps before the first aligned one
      if (head > 0) {
        with_count<1, 3>(head, [&](auto count) {
          Sums::template add_taps<decltype(count)::value, 4 - decltype(count)::value>(cross, row, {x_factor()}, 0);
        });
      }
      Sums::add_row(cross, row, {x_factor()}, x_taps() - head, head + lead());
    }
    Sums::add_column(cross[0], column, tiling_.pitch, y_factor(), filters_x() ? centre_y + 1 : centre_y, y_taps());
    add_along_z(quad_at(column + centre_y * tiling_.pitch), centre_slot, cross[0]);
  }

  FALTUNG_INLINE void add_separable(const Term* tile) {
    const int width = tiling_.x.tile;
    if (filters_x()) {
      Term* rows = reinterpret_cast<Term*>(team_.scratch + tiling_.scratch.rows);
      FALTUNG_NO_UNROLL
      for (int row = active_ ? row_ : tiling_.y.span; row < tiling_.y.span; row += tiling_.threads_y) {
        Quad<Term> sums[1] = {};
        Sums::add_row(sums, tile + row * tiling_.pitch + column_, {x_factor()}, x_taps());
        *reinterpret_cast<Quad<Term>*>(rows + row * width + column_) = sums[0];
      }
      team_.barrier();
      tile = rows;
    }
    Quad<Term> sums{};
    Sums::add_column(sums, tile + row_ * width + column_, width, y_factor(), 0, y_taps());
    add_along_z(sums, -1, sums);
  }

  const Tiling& tiling_;
  const Work& work_;
  const Team& team_;
  const Corner<Work> corner_;
  const int thread_y_ = static_cast<unsigned>(team_.rank) / tiling_.threads_x;
  const bool active_ = thread_y_ < tiling_.threads_y;  ///< the others load, and repeat the sums of the first row
  const int row_ = active_ ? thread_y_ : 0;
  const int column_ = 4 * (team_.rank - thread_y_ * tiling_.threads_x);
  Quad<Term> queue_[depth] = {};  ///< slot s takes tap `taps - 1 - s` along z, so slot 0 is finished first
};

template <class Work, class Known, int depth>
struct TeamStream {
  static constexpr const char* label = "faltung::portable::team_stream";
  static constexpr int queue_words = depth * static_cast<int>(sizeof(typename Work::Arithmetic::Term));
  static constexpr int team_size = queue_words <= 40 ? 256 : 128;
  /// How many teams a multiprocessor should hold at once, which bounds the registers of a thread.
  static constexpr int resident_teams = queue_words <= 20 ? 3 : queue_words <= 40 ? 2 : queue_words <= 72 ? 3 : 2;

  /// Enough for a tile that is 32 outputs wide, under a filter that is as wide and tall as it is deep.
  static constexpr int samples = (32 + round_up((Known::x > 0 ? Known::x : depth) - 1, 8)) *
                                 (team_size / 8 + (Known::y > 0 ? Known::y : depth) - 1);
  static constexpr StreamShape shape{depth, team_size, lesser(ceil_div(samples, team_size), 16)};

  Tiling tiling;
  Work work;

  template <class Team>
  FALTUNG_INLINE void operator()(const Team& team) const {
    StreamThread<Work, Known, depth, shape.loads, Team>(tiling, work, team).run();
  }
};

}  // namespace faltung::detail::portable
