// The tiled functor for GPUs.
#pragma once

#include <faltung/detail/portable/team_io.hpp>
#include <faltung/detail/portable/team_sums.hpp>

namespace faltung::detail::portable {

/// One thread of a team that computes one plane of a tile. It holds four quads of outputs, one below the other, so a
/// row of samples that it reads from scratch serves up to four rows of the filter. With taps along z, the planes pass
/// through scratch one by one; that repeats their loads, which the many taps of such a filter pay for.
///
/// Steps, dilation, stars and sparse filters have no run of taps for neighbours to share. They are `spaced`: the
/// outputs of a quad lie a row of threads apart, so that samples read one at a time meet no bank conflicts.
template <class Work, class Known, class Team>
class TileThread {
 public:
  FALTUNG_INLINE TileThread(const TileMap& tiling, const Work& work, const Team& team)
      : tiling_(tiling), work_(work), team_(team), corner_(tiling, work, team.index) {}

  FALTUNG_INLINE void run() {
    const TileAxis& z = tiling_.z;
    FALTUNG_NO_UNROLL
    for (int kz = 0; kz < z.taps; ++kz) {
      if (kz > 0) team_.barrier();
      if (!spaced_) load_weights(kz);
      const int plane = z.origin + corner_.z * z.step + kz * z.dilation;
      tiling_.small_planes ? load_plane<loads, unsigned>(plane) : load_plane<loads / 2, Index>(plane);
      team_.barrier();
      add_plane(kz);
    }
    if (active_) write();
  }

 private:
  using Arithmetic = typename Work::Arithmetic;
  using Term = typename Arithmetic::Term;
  using Weight = typename Arithmetic::Weight;
  using Sums = TeamSums<Arithmetic>;
  static constexpr int loads = sizeof(Term) <= 8 ? 10 : 5;

  /// Samples in scratch, from this thread's first.
  struct Patch {
    const Term* first;
    int pitch;
    typename Sums::Spacing spacing;
  };

  template <class T>
  FALTUNG_INLINE T* scratch(int offset) const {
    return reinterpret_cast<T*>(team_.scratch + offset);
  }
  FALTUNG_INLINE auto x_taps() const { return fixed_or<Known::x>(tiling_.x.taps); }
  FALTUNG_INLINE int y_taps() const { return fixed_or<Known::y>(tiling_.y.taps); }
  FALTUNG_INLINE const Weight* factor(const TileAxis& role) const { return corner_.weights + role.first_weight; }
  FALTUNG_INLINE const Weight* plane_weights(int kz) const {
    return separable_ ? factor(tiling_.y) : corner_.weights + kz * y_taps() * x_taps();
  }

  FALTUNG_INLINE Patch patch_of(const Term* tile, int pitch, int x_step) const {
    const int row = tiling_.y.step * pitch;
    const int slot = tiling_.single_row ? 4 * tiling_.threads_x * x_step : row;
    return {tile + thread_y_ * tile_slots * row + column_ * x_step, pitch, {gap_ * x_step, slot}};
  }
  FALTUNG_INLINE Patch samples() const { return patch_of(scratch<Term>(0), tiling_.pitch, tiling_.x.step); }

  template <int count, class Integer>
  FALTUNG_INLINE void load_plane(int z) const {
    Shares shares{team_.rank, team_.size, tiling_.y.span * tiling_.pitch, tiling_.pitch, tiling_.pitch_inverse};
    FALTUNG_NO_UNROLL
    for (; shares.first < shares.total; shares.first += count * team_.size) {
      PlaneLoader<Work, count, Integer> loader(tiling_, corner_, shares);
      loader.fetch(tiling_, work_, corner_, z);
      loader.deposit(work_, shares, scratch<Term>(0));
    }
  }

  /// The factor along y of a separable filter lies like a filter of one column, and that along x follows it.
  FALTUNG_INLINE Weight* staged_weights() const { return scratch<Weight>(tiling_.scratch.weights); }
  FALTUNG_INLINE Weight* staged_x_factor() const { return staged_weights() + round_up(y_taps(), 4); }

  FALTUNG_INLINE void load_weights(int kz) const {
    const int taps = separable_ ? 1 : int{x_taps()};
    stage_weights(team_, staged_weights(), plane_weights(kz), y_taps(), taps, taps == 1 ? 1 : round_up(taps, 4));
    if (separable_ && tiling_.x.filtered) stage_weights(team_, staged_x_factor(), factor(tiling_.x), x_taps(), 1, 1);
  }

  FALTUNG_INLINE void add_plane(int kz) {
    Patch patch = samples();
    if constexpr (Known::template may_be<Form::separable>) {
      if (separable_ && tiling_.x.filtered) {
        Term* rows = scratch<Term>(tiling_.scratch.rows);
        if (active_) pass_along_x(rows);
        team_.barrier();
        patch = patch_of(rows, tiling_.x.tile, 1);
      }
    }
    if (!active_) return;
    if (Known::template is<Form::star>(tiling_)) return add_star(kz);
    if (spaced_) {
      add_spaced(patch, separable_ ? 1 : int{x_taps()}, plane_weights(kz));
    } else if constexpr (Known::has_runs) {
      if (separable_ || x_taps() == 1) {
        Sums::add_column(sums_, patch.first, patch.spacing.slot, staged_weights(), y_taps());
      } else if constexpr (Known::template may_be<Form::dense>) {
        y_taps() == 1 ? add_lines(patch) : add_box(patch);
      }
    }
    if (separable_ && tiling_.z.filtered) pass_along_z(kz);
  }

  FALTUNG_INLINE void add_spaced(const Patch& patch, int taps, const Weight* weights) {
    FALTUNG_NO_UNROLL
    for (int ky = 0; ky < y_taps(); ++ky) {
      Sums::add_spaced(sums_, patch.first + ky * tiling_.y.dilation * patch.pitch, patch.spacing, tiling_.x.dilation,
                       weights + ky * taps, 0, taps, Known::template is<Form::sparse>(tiling_));
    }
  }

  /// The two halves of the quads change places, so that they share one copy of the code.
  FALTUNG_INLINE void add_lines(const Patch& patch) {
    FALTUNG_NO_UNROLL
    for (int s = 0; s < tile_slots; s += 2) {
      Quad<Term> upper = sums_[0];
      Quad<Term> lower = sums_[1];
      Sums::add_two_rows(upper, lower, patch.first + s * patch.spacing.slot, patch.spacing.slot, staged_weights(),
                         x_taps());
      sums_[0] = sums_[2];
      sums_[1] = sums_[3];
      sums_[2] = upper;
      sums_[3] = lower;
    }
  }

  FALTUNG_INLINE void add_box(const Patch& patch) {
    const auto add_row = [&](int row) {
      const typename Sums::Rows rows{staged_weights(), round_up<int>(x_taps(), 4), row, row - y_taps() + 1, row + 1};
      Sums::add_row(sums_, patch.first + row * patch.pitch, rows, x_taps());
    };
    if constexpr (Known::y * Known::x > 0 && Known::y * Known::x <= 49) {
      FALTUNG_UNROLL
      for (int row = 0; row < Known::y + tile_slots - 1; ++row) add_row(row);
    } else {
      FALTUNG_NO_UNROLL
      for (int row = 0; row < y_taps() + tile_slots - 1; ++row) add_row(row);
    }
  }

  FALTUNG_INLINE void add_star(int kz) {
    const TileAxis &z = tiling_.z, &y = tiling_.y, &x = tiling_.x;
    const Patch patch = samples();
    const int row = y.dilation * patch.pitch;
    const Term* column = patch.first + x.centre * x.dilation;
    if (kz != z.centre)
      return Sums::add_spaced(sums_, column + y.centre * row, patch.spacing, 0, factor(z), kz, kz + 1);
    Sums::add_spaced(sums_, column, patch.spacing, row, factor(y), 0, y.centre);
    Sums::add_spaced(sums_, patch.first + y.centre * row, patch.spacing, x.dilation, factor(x), 0,
                     x.filtered ? x.taps : 0);
    Sums::add_spaced(sums_, column, patch.spacing, row, factor(y), x.filtered ? y.centre + 1 : y.centre, y.taps);
  }

  /// Filters every row of the tile along x, into `rows`. Both have room for an even number of rows.
  FALTUNG_INLINE void pass_along_x(Term* rows) const {
    const TileAxis& x = tiling_.x;
    FALTUNG_NO_UNROLL
    for (int row = 2 * thread_y_; row < tiling_.y.span; row += 2 * tiling_.threads_y) {
      const Term* first = scratch<Term>(0) + row * tiling_.pitch + column_ * x.step;
      Term* result = rows + row * x.tile + column_;
      Quad<Term> sums[2] = {};
      if (spaced_) {
        Sums::add_spaced(sums, first, {gap_ * x.step, tiling_.pitch}, x.dilation, factor(x), 0, x.taps);
        FALTUNG_UNROLL
        for (int v = 0; v < 8; ++v) result[v / 4 * x.tile + v % 4 * gap_] = sums[v / 4].at[v % 4];
      } else {
        Sums::add_two_rows(sums[0], sums[1], first, tiling_.pitch, staged_x_factor(), x_taps());
        *reinterpret_cast<Quad<Term>*>(result) = sums[0];
        *reinterpret_cast<Quad<Term>*>(result + x.tile) = sums[1];
      }
    }
  }

  /// It keeps its sums in scratch, since a second set in registers would slow every other filter.
  FALTUNG_INLINE void pass_along_z(int kz) {
    const Weight weight = factor(tiling_.z)[kz];
    FALTUNG_UNROLL
    for (int s = 0; s < tile_slots; ++s) {
      auto& kept = scratch<Quad<Term>>(tiling_.scratch.sums)[team_.rank + s * tiling_.threads_x * tiling_.threads_y];
      Quad<Term> total{};
      if (kz > 0) total = kept;
      Sums::add(weight, sums_[s], total);
      kept = total;
      sums_[s] = {};
      if (kz + 1 == tiling_.z.taps) sums_[s] = total;
    }
  }

  FALTUNG_INLINE void write() {
    const TileAxis &y = tiling_.y, &x = tiling_.x;
    const int slot_rows = tiling_.single_row ? 0 : 1;
    const int slot_columns = tiling_.single_row ? 4 * tiling_.threads_x : 0;
    const auto plane = corner_.output.moved(tiling_.z, corner_.z);
    int row = corner_.y + thread_y_ * tile_slots;
    int column = corner_.x + column_;
    // The quads move up in turn, so that a sink is compiled for one of them and not for four.
    FALTUNG_NO_UNROLL
    for (int s = 0; s < tile_slots && row < y.output_extent; ++s, row += slot_rows, column += slot_columns) {
      write_quad(tiling_, work_, corner_, plane.moved(y, row).moved(x, column), gap_, x.output_extent - column,
                 sums_[0]);
      FALTUNG_UNROLL
      for (int next = 1; next < tile_slots; ++next) sums_[next - 1] = sums_[next];
    }
  }

  const TileMap& tiling_;
  const Work& work_;
  const Team& team_;
  const Corner<Work> corner_;
  const bool separable_ = Known::template is<Form::separable>(tiling_);
  const bool spaced_ = !Known::has_runs || tiling_.spaced;
  const int thread_y_ = static_cast<unsigned>(team_.rank) / tiling_.threads_x;
  const bool active_ = thread_y_ < tiling_.threads_y;  ///< the others only load
  const int column_ = (team_.rank - thread_y_ * tiling_.threads_x) * (spaced_ ? 1 : 4);
  const int gap_ = spaced_ ? tiling_.threads_x : 1;
  Quad<Term> sums_[tile_slots] = {};
};

template <class Work, class Known>
struct TeamTiles {
  static constexpr const char* label = "faltung::portable::team_tiles";
  static constexpr int team_size = tile_team_size;
  /// How many teams a multiprocessor should hold at once, which bounds the registers of a thread.
  static constexpr int resident_teams = sizeof(typename Work::Arithmetic::Term) <= 4   ? 7
                                        : sizeof(typename Work::Arithmetic::Term) <= 8 ? 4
                                                                                       : 2;

  TileMap tiling;
  Work work;

  template <class Team>
  FALTUNG_INLINE void operator()(const Team& team) const {
    TileThread<Work, Known, Team>(tiling, work, team).run();
  }
};

}  // namespace faltung::detail::portable
