// The tiled functor for GPUs.
#pragma once

#include <faltung/core/portable/team_io.hpp>
#include <faltung/core/portable/team_sums.hpp>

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
  FALTUNG_INLINE TileThread(const Tiling& tiling, const Work& work, const Team& team)
      : tiling_(tiling), work_(work), team_(team), corner_(tiling, work, team.index) {}

  FALTUNG_INLINE void run() {
    const Role& z = tiling_.z;
    FALTUNG_NO_UNROLL
    for (int kz = 0; kz < z.taps; ++kz) {
      if (kz > 0) team_.barrier();
      load_plane(z.origin + corner_.z * z.step + kz * z.dilation);
      if (!spaced_) load_weights(kz);
      team_.barrier();
      if (Known::template is<Form::separable>(tiling_)) {
        if constexpr (Known::template may_be<Form::separable>) add_separable(kz);
      } else if (active_) {
        Known::template is<Form::star>(tiling_) ? add_star(kz) : add_box(samples(), x_taps(), plane_weights(kz));
      }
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
  FALTUNG_INLINE const Weight* factor(const Role& role) const { return corner_.weights + role.first_weight; }
  FALTUNG_INLINE const Weight* plane_weights(int kz) const { return corner_.weights + kz * y_taps() * x_taps(); }

  FALTUNG_INLINE Patch patch(const Term* tile, int pitch, int x_step) const {
    const int row = tiling_.y.step * pitch;
    const int slot = tiling_.single_row ? 4 * tiling_.threads_x * x_step : row;
    return {tile + thread_y_ * tile_slots * row + column_ * x_step, pitch, {gap_ * x_step, slot}};
  }
  FALTUNG_INLINE Patch samples() const { return patch(scratch<Term>(0), tiling_.pitch, tiling_.x.step); }

  FALTUNG_INLINE void load_plane(int z) const {
    FALTUNG_NO_UNROLL
    for (int first = team_.rank; first < tiling_.y.span * tiling_.pitch; first += loads * team_.size) {
      PlaneLoader<Work, loads, Index> loader(tiling_, corner_, first, team_.size);
      loader.fetch(tiling_, work_, corner_, z);
      loader.deposit(work_, scratch<Term>(0));
    }
  }

  /// The factor along y of a separable filter is laid out as a filter of one column, and that along x follows it.
  FALTUNG_INLINE void load_weights(int kz) const {
    Weight* weights = scratch<Weight>(tiling_.scratch.weights);
    if (!Known::template is<Form::separable>(tiling_)) {
      stage_weights(team_, weights, plane_weights(kz), y_taps(), x_taps());
    } else if (kz == 0) {
      stage_weights(team_, weights, factor(tiling_.y), y_taps(), 1);
      if (tiling_.x.filtered) stage_weights(team_, weights + 4 * y_taps(), factor(tiling_.x), 1, x_taps());
    }
  }

  /// Adds rows of `taps` taps. `weights` is where they lie outside scratch.
  template <class Taps>
  FALTUNG_INLINE void add_box(const Patch& patch, Taps taps, const Weight* weights) {
    if (spaced_) {
      FALTUNG_NO_UNROLL
      for (int ky = 0; ky < y_taps(); ++ky) {
        Sums::add_spaced(sums_, patch.first + ky * tiling_.y.dilation * patch.pitch, patch.spacing, tiling_.x.dilation,
                         weights + ky * taps, 0, taps, Known::template is<Form::sparse>(tiling_));
      }
    } else if constexpr (Known::has_runs) {
      const auto add_row = [&](int row) {
        const typename Sums::Rows rows{scratch<Weight>(tiling_.scratch.weights), round_up<int>(taps, 4), row,
                                       row - y_taps() + 1, row + 1};
        Sums::add_row(sums_, patch.first + row * patch.spacing.slot, rows, taps);
      };
      if constexpr (Known::y > 0 && known_count < Taps >> 0 && Known::y * known_count<Taps> <= 81) {
        FALTUNG_UNROLL
        for (int row = 0; row < Known::y + tile_slots - 1; ++row) add_row(row);
      } else {
        FALTUNG_NO_UNROLL
        for (int row = 0; row < y_taps() + tile_slots - 1; ++row) add_row(row);
      }
    }
  }

  FALTUNG_INLINE void add_star(int kz) {
    const Role &z = tiling_.z, &y = tiling_.y, &x = tiling_.x;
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

  /// Filters every row of the tile along x, into `rows`.
  FALTUNG_INLINE void pass_along_x(Term* rows) const {
    const Role& x = tiling_.x;
    const Weight* weights = scratch<Weight>(tiling_.scratch.weights) + 4 * y_taps();
    FALTUNG_NO_UNROLL
    for (int row = thread_y_; row < tiling_.y.span; row += tiling_.threads_y) {
      const Term* first = scratch<Term>(0) + row * tiling_.pitch + column_ * x.step;
      Term* result = rows + row * x.tile + column_;
      Quad<Term> sums[1] = {};
      if (spaced_) {
        Sums::add_spaced(sums, first, {gap_ * x.step, 0}, x.dilation, factor(x), 0, x.taps);
        FALTUNG_UNROLL
        for (int v = 0; v < 4; ++v) result[v * gap_] = sums[0].at[v];
      } else {
        Sums::add_row(sums, first, {weights}, x_taps());
        *reinterpret_cast<Quad<Term>*>(result) = sums[0];
      }
    }
  }

  FALTUNG_INLINE void add_separable(int kz) {
    Term* rows = scratch<Term>(tiling_.x.filtered ? tiling_.scratch.rows : 0);
    if (tiling_.x.filtered) {
      if (active_) pass_along_x(rows);
      team_.barrier();
    }
    if (!active_) return;
    add_box(patch(rows, tiling_.x.tile, 1), Fixed<1>{}, factor(tiling_.y));
    if (!tiling_.z.filtered) return;

    // The pass along z keeps its sums in scratch, since a second set in registers would slow every other filter.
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
    const Role &y = tiling_.y, &x = tiling_.x;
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

  const Tiling& tiling_;
  const Work& work_;
  const Team& team_;
  const Corner<Work> corner_;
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

  Tiling tiling;
  Work work;

  template <class Team>
  FALTUNG_INLINE void operator()(const Team& team) const {
    TileThread<Work, Known, Team>(tiling, work, team).run();
  }
};

}  // namespace faltung::detail::portable
