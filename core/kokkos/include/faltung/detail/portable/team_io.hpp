// How a team moves samples and weights into scratch memory, and sums out of its registers.
//
// A Team has its tile's number `index`, this thread's `rank`, its `size`, its `scratch` and `barrier()`.
#pragma once

#include <faltung/detail/portable/arrays.hpp>
#include <faltung/detail/portable/tiling.hpp>

namespace faltung::detail::portable {

inline constexpr int most_loads = 16;

/// Which samples of a tile are one thread's: `count` of them, a team's size apart, so that a warp reads along rows.
struct Shares {
  int first;
  int distance;
  int total;
  int pitch;
  unsigned pitch_inverse;

  FALTUNG_INLINE int row_of(unsigned sample) const { return static_cast<int>(UInt64{sample} * pitch_inverse >> 32); }
  FALTUNG_INLINE bool has_room_for(int sample) const { return sample < total; }
};

/// The same where the sizes are known, and scratch has room for every thread's last sample.
template <int pitch_, int team_size>
struct FixedShares {
  static constexpr int distance = team_size;
  static constexpr int pitch = pitch_;
  int first;
  int total;

  FALTUNG_INLINE int row_of(unsigned sample) const { return static_cast<int>(sample / pitch); }
  FALTUNG_INLINE bool has_room_for(int /*sample*/) const { return true; }
};

/// Brings one thread's share of a plane into scratch. It finds all its samples, then loads them all, and stores them
/// only then, which keeps `count` loads in flight. Byte offsets within a plane must fit in an Integer.
template <class Work, int count, class Integer>
class PlaneLoader {
 public:
  using Arithmetic = typename Work::Arithmetic;
  using Place = typename Work::Input::Place;

  template <class Shares>
  FALTUNG_INLINE PlaneLoader(const TileMap& tiling, const Corner<Work>& corner, const Shares& shares) {
    const TileAxis &rows = tiling.y, &columns = tiling.x;
    const int y = rows.origin + corner.y * rows.step - rows.lead;
    const int x = columns.origin + corner.x * columns.step - columns.lead;
    if (y >= 0 && x >= 0 && y + rows.lead + rows.span <= rows.input_extent &&
        x + shares.pitch <= columns.input_extent) {
      locate<false>(tiling, shares, y, x);
    } else {
      locate<true>(tiling, shares, y, x);
    }
  }

  /// Starts to load from the plane at index `z`, which may be outside the input.
  FALTUNG_INLINE void fetch(const TileMap& tiling, const Work& work, const Corner<Work>& corner, int z) {
    const Folded<int> at = tiling.z.fold_once(z);
    const Place plane = corner.input.moved(tiling.z, at.index);
    plane_sign_ = at.sign;
    work.input.visit([&](const auto& typed) {
      FALTUNG_UNROLL
      for (int n = 0; n < count; ++n) samples_[n] = shifts_[n].load(typed, plane, tiling.y, tiling.x);
    });
  }

  template <class Shares>
  FALTUNG_INLINE void deposit(const Work& work, const Shares& shares, typename Arithmetic::Term* tile) {
    if (marks_ != 0 || plane_sign_ != 1) {
      const unsigned marks = plane_sign_ == 0 ? ~0U : plane_sign_ < 0 ? marks_ ^ (~0U << most_loads) : marks_;
      FALTUNG_UNROLL
      for (int n = 0; n < count; ++n) {
        if ((marks & negated_mark << n) != 0) samples_[n] = Arithmetic::negated(samples_[n]);
        if ((marks & filled_mark << n) != 0) samples_[n] = work.fill;
      }
    }
    FALTUNG_UNROLL
    for (int n = 0; n < count; ++n) {
      const int sample = shares.first + n * shares.distance;
      if (shares.has_room_for(sample)) tile[sample] = Arithmetic::term(samples_[n]);
    }
  }

 private:
  using Shift = typename Place::template Shift<Integer>;
  static_assert(count <= most_loads);
  static constexpr unsigned filled_mark = 1;
  static constexpr unsigned negated_mark = 1U << most_loads;

  // Every place is a valid one, even where the sample is the fill value or is not wanted, so no load has a condition.
  template <bool folds, class Shares>
  FALTUNG_INLINE void locate(const TileMap& tiling, const Shares& shares, int first_y, int first_x) {
    FALTUNG_UNROLL
    for (int n = 0; n < count; ++n) {
      const int sample = lesser(shares.first + n * shares.distance, shares.total - 1);
      const int row = shares.row_of(sample);
      if constexpr (folds) {
        const Folded<int> y = tiling.y.fold_once(first_y + row);
        const Folded<int> x = tiling.x.fold_once(first_x + sample - row * shares.pitch);
        const int sign = y.sign * x.sign;
        if (sign == 0) marks_ |= filled_mark << n;
        if (sign < 0) marks_ |= negated_mark << n;
        shifts_[n] = Shift::by(tiling.y, y.index, tiling.x, x.index);
      } else {
        shifts_[n] =
            Shift::by(tiling.y, first_y, tiling.x, first_x).further(tiling.y, tiling.x, sample, row, shares.pitch);
      }
    }
  }

  int plane_sign_ = 1;
  unsigned marks_ = 0;
  Shift shifts_[count];
  typename Arithmetic::Sum samples_[count];
};

/// Copies `rows` rows of `taps` weights to rows that are `pitch` apart.
template <class Team, class Weight>
FALTUNG_INLINE void stage_weights(const Team& team, Weight* to, const Weight* from, int rows, int taps, int pitch) {
  FALTUNG_NO_UNROLL
  for (int n = team.rank; n < rows * taps; n += team.size) to[n + n / taps * (pitch - taps)] = from[n];
}

/// Writes the outputs at `place` and at three more places `gap` apart along x, as far as they are within `room`.
template <class Work, class Term>
FALTUNG_INLINE void write_quad(const TileMap& tiling, const Work& work, const Corner<Work>& corner,
                               typename Work::Output::Place place, int gap, int room, const Quad<Term>& terms) {
  using Arithmetic = typename Work::Arithmetic;
  typename Arithmetic::Weight total{};
  if constexpr (Arithmetic::renormalizes) total = corner.weights[tiling.weight_count];
  Quad<typename Arithmetic::Sum> sums;
  FALTUNG_UNROLL
  for (int v = 0; v < 4; ++v) sums.at[v] = Arithmetic::finish(terms.at[v], total);
  if (gap == 1 && room >= 4 && work.output.is_unit(tiling.x)) return work.output.store_quad(place.narrowed(), sums);

  // The sums move up in turn, since a run-time subscript would take them out of their registers.
  FALTUNG_NO_UNROLL
  for (int left = lesser(room, 4 * gap); left > 0; left -= gap) {
    work.output.store(place.narrowed(), sums.at[0]);
    place = place.moved(tiling.x, gap);
    sums = {{sums.at[1], sums.at[2], sums.at[3], sums.at[3]}};
  }
}

}  // namespace faltung::detail::portable
