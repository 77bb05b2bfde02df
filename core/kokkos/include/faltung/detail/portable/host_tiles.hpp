// The tiled functor for CPUs.
#pragma once

#include <faltung/detail/portable/arrays.hpp>
#include <faltung/detail/portable/host_sums.hpp>
#include <faltung/detail/portable/known.hpp>

namespace faltung::detail::portable {

/// Calls `function(place, i)` for `count` places along `role`, in a loop that can vectorise if `unit`.
template <class Place, class Function>
FALTUNG_INLINE void along_row(const Place& first, const TileAxis& role, bool unit, int count,
                              const Function& function) {
  if (unit) {
    for (int i = 0; i < count; ++i) function(first.moved(UnitAxis{}, i), i);
  } else {
    for (int i = 0; i < count; ++i) function(first.moved(role, i), i);
  }
}

// These two depend on no arithmetic, so that kernels share them.
template <class Input, class Sum>
FALTUNG_OUTLINE void read_row(const Input& input, typename Input::Place first, const TileAxis& role, int count,
                              Sum* __restrict samples) {
  input.visit([&](const auto& typed) {
    along_row(first, role, Input::Place::is_unit(role), count,
              [&](const auto& place, int i) { samples[i] = typed.load(place); });
  });
}

template <class Output, class Sum>
FALTUNG_OUTLINE void write_row(const Output& output, typename Output::Place first, const TileAxis& role, int count,
                               const Sum* __restrict sums) {
  output.visit([&](const auto& typed) {
    along_row(first, role, output.is_unit(role), count, [&](const auto& place, int i) { typed.store(place, sums[i]); });
  });
}

/// One thread's tile. It streams along z through a ring of planes in scratch, so each sample is loaded, folded and
/// converted once, and a source is called once for it. The ring of a separable filter holds planes that have had all
/// passes but the last.
template <class Work, class Known>
class HostTile {
 public:
  HostTile(const TileMap& tiling, const Work& work, unsigned tile, unsigned char* scratch)
      : tiling_(tiling),
        work_(work),
        corner_(tiling, work, tile),
        ring_(reinterpret_cast<Term*>(scratch)),
        rows_(reinterpret_cast<Term*>(scratch + tiling.scratch.rows)),
        line_(reinterpret_cast<Term*>(scratch + tiling.scratch.sums)),
        taps_(reinterpret_cast<Tap<Weight>*>(scratch + tiling.scratch.weights)) {}

  void run() {
    const int planes = lesser(z_.tile, z_.output_extent - corner_.z);
    if (separable_) list_factors();
    int loaded = 0;
    for (int plane = 0; plane < planes; ++plane) {
      const int first = plane * z_.step;
      for (loaded = greater(loaded, first); loaded <= first + z_.reach(); ++loaded) load_plane(loaded);
      write_plane(plane, list_final_taps(first));
    }
  }

 private:
  using Arithmetic = typename Work::Arithmetic;
  using Sum = typename Arithmetic::Sum;
  using Term = typename Arithmetic::Term;
  using Weight = typename Arithmetic::Weight;
  using Sums = HostSums<Arithmetic>;
  using InputPlace = typename Work::Input::Place;

  static Folded<Index> fold(const TileAxis& role, Index i) {
    return detail::fold<Index>(i, role.input_extent, role.low, role.high);
  }

  int slot_of(int plane) const { return plane % (z_.reach() + 1) * plane_size_; }

  /// The taps of a factor stand where its weights do.
  void list_factors() {
    const auto list = [&](const TileAxis& role, int distance) {
      for (int k = 0; k < role.taps; ++k) {
        taps_[role.first_weight + k] = {k * role.dilation * distance, corner_.weights[role.first_weight + k]};
      }
    };
    if (x_.filtered) list(x_, 1);
    list(y_, pitch_);
  }

  /// Lists the taps of the outputs whose first plane is `first`, in the order of the sum, and returns their number.
  int list_final_taps(int first) {
    if (separable_ && !z_.filtered) return y_.taps;
    int count = 0;
    const auto add = [&](int plane, int ky, int kx, int weight) {
      const Weight& w = corner_.weights[weight];
      if (Known::template is<Form::sparse>(tiling_) && Arithmetic::skips(w)) return;
      taps_[count++] = {plane + ky * y_.dilation * pitch_ + kx * x_.dilation, w};
    };
    const bool star = Known::template is<Form::star>(tiling_);
    for (int kz = 0; kz < z_.taps; ++kz) {
      const int plane = slot_of(first + kz * z_.dilation);
      if (separable_ || (star && kz != z_.centre)) {
        add(plane, star ? y_.centre : 0, star ? x_.centre : 0, z_.first_weight + kz);
        continue;
      }
      for (int ky = 0; ky < y_.taps; ++ky) {
        if (star && (ky != y_.centre || !x_.filtered)) {
          add(plane, ky, x_.centre, y_.first_weight + ky);
          continue;
        }
        const int row = star ? x_.first_weight : (kz * y_.taps + ky) * x_.taps;
        for (int kx = 0; kx < x_.taps; ++kx) add(plane, ky, kx, row + kx);
      }
    }
    return count;
  }

  template <int known>
  void sum_row(const Term* samples, int step, const Tap<Weight>* taps, int count, Term* sums) const {
    if (step != 1) return Sums::strided_row(samples, step, taps, count, padded_width_, sums);
    if constexpr (unrolls<known>) {
      if (count == known) return Sums::row(samples, taps, Fixed<known>{}, padded_width_, sums);
    }
    Sums::row(samples, taps, count, padded_width_, sums);
  }

  /// Loads the samples of a row of the tile. `sign` is that of the folds along y and z.
  void load_row(const InputPlace& place, int sign, Term* terms) const {
    Sum* samples = reinterpret_cast<Sum*>(Arithmetic::renormalizes ? line_ + 2 * tiling_.pitch : terms);
    const int first = x_.origin + corner_.x * x_.step;
    const int count = x_.span_of(width_);
    const int begin = sign == 0 ? count : lesser(greater(-first, 0), count);
    const int end = static_cast<int>(greater<Index>(lesser<Index>(Index{x_.input_extent} - first, count), begin));
    if (begin < end) read_row(work_.input, place.moved(x_, first + begin), x_, end - begin, samples + begin);
    for (int i = begin; sign < 0 && i < end; ++i) samples[i] = Arithmetic::negated(samples[i]);
    for (int i = begin == 0 ? end : 0; i < count; i = i + 1 == begin ? end : i + 1) {
      const Folded<Index> at = fold(x_, first + i);
      const Sum sample = at.sign * sign == 0 ? work_.fill : work_.input.load(place.moved(x_, at.index));
      samples[i] = at.sign * sign < 0 ? Arithmetic::negated(sample) : sample;
    }
    if constexpr (Arithmetic::renormalizes) {
      for (int i = 0; i < count; ++i) terms[i] = Arithmetic::term(samples[i]);
    }
    // Whatever was there might be subnormal, and slow.
    for (int i = count, padded = x_.span_of(padded_width_); i < padded; ++i) terms[i] = Term{};
  }

  void load_plane(int plane) const {
    const Folded<Index> at_z = fold(z_, z_.origin + corner_.z * z_.step + plane);
    const InputPlace place = corner_.input.moved(z_, at_z.index);
    Term* slot = ring_ + slot_of(plane);
    Term* rows = two_passes_ ? rows_ : slot;
    const bool passes_along_x = separable_ && x_.filtered;
    for (int row = 0, count = y_.span_of(height_); row < count; ++row) {
      const Folded<Index> at_y = fold(y_, y_.origin + corner_.y * y_.step + row);
      load_row(place.moved(y_, at_y.index), at_z.sign * at_y.sign, passes_along_x ? line_ : rows + row * pitch_);
      if (passes_along_x) sum_row<Known::x>(line_, x_.step, taps_ + x_.first_weight, x_.taps, rows + row * pitch_);
    }
    for (int row = 0; two_passes_ && row < height_; ++row) {
      sum_row<Known::y>(rows + row * y_.step * pitch_, 1, taps_ + y_.first_weight, y_.taps, slot + row * pitch_);
    }
  }

  void write_plane(int plane, int taps) const {
    const auto place = corner_.output.moved(z_, corner_.z + plane).moved(x_, corner_.x);
    const int row_distance = two_passes_ ? pitch_ : y_.step * pitch_;
    Term* terms = line_ + tiling_.pitch;
    Sum* sums = reinterpret_cast<Sum*>(Arithmetic::renormalizes ? terms + tiling_.pitch : terms);
    for (int row = 0; row < height_; ++row) {
      sum_row<Known::final_taps()>(ring_ + row * row_distance, separable_ ? 1 : x_.step, taps_, taps, terms);
      if constexpr (Arithmetic::renormalizes) {
        const Weight total = corner_.weights[tiling_.weight_count];
        for (int i = 0; i < width_; ++i) sums[i] = Arithmetic::finish(terms[i], total);
      }
      write_row(work_.output, place.moved(y_, corner_.y + row), x_, width_, sums);
    }
  }

  const TileMap& tiling_;
  const Work& work_;
  const Corner<Work> corner_;
  Term* const ring_;
  Term* const rows_;
  Term* const line_;  ///< three rows: samples for the pass along x, sums, and either of them as a Sum
  Tap<Weight>* const taps_;

  const TileAxis& z_ = tiling_.z;
  const TileAxis& y_ = tiling_.y;
  const TileAxis& x_ = tiling_.x;
  const bool separable_ = Known::template is<Form::separable>(tiling_);
  const bool two_passes_ = separable_ && z_.filtered;  ///< before the ring
  const int height_ = lesser(y_.tile, y_.output_extent - corner_.y);
  const int width_ = lesser(x_.tile, x_.output_extent - corner_.x);
  const int padded_width_ = round_up(width_, host_row_multiple);
  const int pitch_ = separable_ ? x_.tile : tiling_.pitch;
  const int plane_size_ = pitch_ * (two_passes_ ? y_.tile : y_.span);
};

/// A team of a host space is one thread.
template <class Work, class Known>
struct HostTiles {
  static constexpr const char* label = "faltung::portable::host_tiles";

  TileMap tiling;
  Work work;

  __attribute__((noinline)) void operator()(Index tile, unsigned char* __restrict scratch) const {
    HostTile<Work, Known>(tiling, work, static_cast<unsigned>(tile), scratch).run();
  }
};

}  // namespace faltung::detail::portable
