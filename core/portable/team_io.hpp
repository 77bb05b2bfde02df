// How a team moves samples and weights into scratch memory, and sums out of its registers.
//
// A Team has its tile's number `index`, this thread's `rank`, its `size`, its `scratch` and `barrier()`.
#pragma once

#include <faltung/core/portable/arrays.hpp>
#include <faltung/core/portable/tiling.hpp>

namespace faltung::detail::portable {

/// One thread's share of a plane's samples: `count` of them, a team's size apart, so that a warp reads along rows. It
/// finds them all, then loads them all, and stores them only then, which keeps `count` loads in flight. Offsets within
/// a plane must fit in an Integer.
template <class Work, int count, class Integer>
class PlaneLoader {
 public:
  using Arithmetic = typename Work::Arithmetic;
  using Place = typename Work::Input::Place;

  /// Takes the samples from number `first` on of the tile at `corner`.
  FALTUNG_INLINE PlaneLoader(const Tiling& tiling, const Corner<Work>& corner, int first, int team_size)
      : first_(first), distance_(team_size), total_(tiling.y.span * tiling.pitch) {
    const int y = tiling.y.origin + corner.y * tiling.y.step;
    const int x = tiling.x.origin + corner.x * tiling.x.step - tiling.lead;
    if (y >= 0 && x >= 0 && y + tiling.y.span <= tiling.y.input_extent && x + tiling.pitch <= tiling.x.input_extent) {
      locate<false>(tiling, y, x);
    } else {
      locate<true>(tiling, y, x);
    }
  }

  /// Starts to load from the plane at index `z`, which may be outside the input.
  FALTUNG_INLINE void fetch(const Tiling& tiling, const Work& work, const Corner<Work>& corner, int z) {
    const Folded<int> at = tiling.z.fold_once(z);
    const Place plane = corner.input.moved(tiling.z, at.index);
    plane_sign_ = at.sign;
    work.input.visit([&](const auto& typed) {
      FALTUNG_UNROLL
      for (int n = 0; n < count; ++n) samples_[n] = typed.load(shifts_[n].from(plane, tiling.y, tiling.x));
    });
  }

  FALTUNG_INLINE void deposit(const Work& work, typename Arithmetic::Term* tile) {
    if (marks_ != 0 || plane_sign_ != 1) {
      const unsigned marks = plane_sign_ == 0 ? ~0U : plane_sign_ < 0 ? marks_ ^ (~0U << 16) : marks_;
      FALTUNG_UNROLL
      for (int n = 0; n < count; ++n) {
        if ((marks & negated_mark << n) != 0) samples_[n] = Arithmetic::negated(samples_[n]);
        if ((marks & filled_mark << n) != 0) samples_[n] = work.fill;
      }
    }
    FALTUNG_UNROLL
    for (int n = 0; n < count; ++n) {
      const int sample = first_ + n * distance_;
      if (sample < total_) tile[sample] = Arithmetic::term(samples_[n]);
    }
  }

 private:
  using Shift = typename Place::template Shift<Integer>;
  static_assert(count <= 16);
  static constexpr unsigned filled_mark = 1;
  static constexpr unsigned negated_mark = 1U << 16;

  // Every place is a valid one, even where the sample is the fill value or is not wanted, so no load has a condition.
  template <bool folds>
  FALTUNG_INLINE void locate(const Tiling& tiling, int first_y, int first_x) {
    FALTUNG_UNROLL
    for (int n = 0; n < count; ++n) {
      const auto sample = static_cast<unsigned>(lesser(first_ + n * distance_, total_ - 1));
      const auto row = static_cast<int>(UInt64{sample} * tiling.pitch_inverse >> 32);
      Folded<int> y{first_y + row, 1};
      Folded<int> x{first_x + (static_cast<int>(sample) - row * tiling.pitch), 1};
      if constexpr (folds) {
        y = tiling.y.fold_once(y.index);
        x = tiling.x.fold_once(x.index);
        const int sign = y.sign * x.sign;
        if (sign == 0) marks_ |= filled_mark << n;
        if (sign < 0) marks_ |= negated_mark << n;
      }
      shifts_[n] = Shift::by(tiling.y, y.index, tiling.x, x.index);
    }
  }

  int first_;
  int distance_;
  int total_;
  int plane_sign_ = 1;
  unsigned marks_ = 0;
  Shift shifts_[count];
  typename Arithmetic::Sum samples_[count];
};

/// Copies `rows` rows of `taps` weights to rows that are a whole number of quads apart.
template <class Team, class Weight>
FALTUNG_INLINE void stage_weights(const Team& team, Weight* to, const Weight* from, int rows, int taps) {
  const int padding = round_up(taps, 4) - taps;
  FALTUNG_NO_UNROLL
  for (int n = team.rank; n < rows * taps; n += team.size) to[n + n / taps * padding] = from[n];
}

/// Writes the outputs at `place` and at three more places `gap` apart along x, as far as they are within `room`.
template <class Work, class Term>
FALTUNG_INLINE void write_quad(const Tiling& tiling, const Work& work, const Corner<Work>& corner,
                               typename Work::Output::Place place, int gap, int room, const Quad<Term>& terms) {
  using Arithmetic = typename Work::Arithmetic;
  typename Arithmetic::Weight total{};
  if constexpr (Arithmetic::renormalizes) total = corner.weights[tiling.weight_count];
  Quad<typename Arithmetic::Sum> sums;
  FALTUNG_UNROLL
  for (int v = 0; v < 4; ++v) sums.at[v] = Arithmetic::finish(terms.at[v], total);
  if (gap == 1 && room >= 4 && work.output.is_unit(tiling.x)) return work.output.store_quad(place, sums);

  // The sums move up in turn, since a run-time subscript would take them out of their registers.
  FALTUNG_NO_UNROLL
  for (int left = lesser(room, 4 * gap); left > 0; left -= gap) {
    work.output.store(place, sums.at[0]);
    place = place.moved(tiling.x, gap);
    sums = {{sums.at[1], sums.at[2], sums.at[3], sums.at[3]}};
  }
}

}  // namespace faltung::detail::portable
