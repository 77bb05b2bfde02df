// The sums that a thread has under way, and the walks over the taps that add a plane to them.
#pragma once

#include "kernels/gpu/device/block.hpp"
#include "kernels/gpu/device/loop.hpp"

namespace faltung::detail::gpu {

/// A thread holds `items` runs of `columns` outputs for each of `ages` output planes. A sample that it reads from
/// shared memory serves all of these that have a tap on it. Once the loops are unrolled, every index here is a
/// constant, and the compiler drops the reads that no tap needs and those that repeat.
template <class S>
class Accumulators {
 public:
  using Arithmetic = typename S::Arithmetic;
  using Staged = typename S::Staged;
  using Sum = typename Arithmetic::Sum;
  using Weight = typename Arithmetic::Weight;
  static constexpr int ages = S::spec().ages();
  static constexpr int items = S::spec().blocking.items;
  static constexpr int columns = S::spec().blocking.columns;

  FALTUNG_DEVICE Accumulators(const StreamArguments& arguments, const Weight* weights)
      : arguments_(arguments), weights_(weights) {}

  /// Drops the oldest output plane and begins a new one. The moves merge into the first multiply-add of each sum.
  FALTUNG_DEVICE void advance() {
    FALTUNG_UNROLL
    for (int age = ages - 1; age >= 0; --age) {
      FALTUNG_UNROLL
      for (int n = 0; n < items * columns; ++n) {
        sums_[age][n / columns][n % columns] = age == 0 ? Term{} : sums_[age - 1][n / columns][n % columns];
      }
    }
  }

  /// Takes up sums that other taps have begun.
  FALTUNG_DEVICE void resume(const Sum (&sums)[items][columns]) {
    FALTUNG_UNROLL
    for (int n = 0; n < items * columns; ++n) sums_[0][n / columns][n % columns] = sums[n / columns][n % columns];
  }

  /// Adds the `phase`th plane of a step, for one combination of middle taps; a list takes all that are stacked.
  /// `corner` is this thread's place in the plane.
  template <class Sample>
  FALTUNG_DEVICE void add_plane(const Sample* corner, int phase, int middle) {
    constexpr Walk walk = S::spec().walk;
    if constexpr (walk == Walk::dense) {
      add_dense(corner, phase, middle);
    } else if constexpr (walk == Walk::separable) {
      add_separable(corner, phase, middle);
    } else if constexpr (walk == Walk::listed) {
      add_listed(corner, phase, middle, typename S::Taps{});
    } else {
      static_assert(walk == Walk::masked, "each walk needs its loop here");
      add_masked(corner, middle);
    }
  }

  /// For a kernel that shares the pass along x: does this thread's part of that, for all rows of a stage.
  FALTUNG_DEVICE void share_x_pass(const Staged* stage) const {
    constexpr Spec spec = S::spec();
    constexpr Frame frame = frame_of(spec);
    constexpr unsigned runs = frame.lines * frame.threads_x;
    FALTUNG_UNROLL
    for (unsigned first = 0; first < runs; first += frame.threads) {
      const unsigned run = first + thread_index();
      if (first + frame.threads > runs && run >= runs) break;
      Term sums[columns] = {};
      filter_row(stage + run / frame.threads_x * frame.pitch + run % frame.threads_x * columns * spec.step_x, sums);
      store_run(shared_at<Term>(frame.filtered_at) + run * columns, sums);
    }
  }

  /// The oldest output plane, which has had all its taps.
  FALTUNG_DEVICE void finish(Sum (&sums)[items][columns]) const {
    constexpr int total = Arithmetic::renormalizes ? S::spec().weights - 1 : 0;
    FALTUNG_UNROLL
    for (int n = 0; n < items * columns; ++n) {
      sums[n / columns][n % columns] = Arithmetic::finish(sums_[ages - 1][n / columns][n % columns], weights_[total]);
    }
  }

 private:
  using Term = typename Arithmetic::Term;
  static constexpr int width = S::spec().read_width();
  static constexpr int dilation = S::spec().walk == Walk::masked ? 1 : S::spec().dilation_x;

  /// `load_pack` moves words. To join those into doubles takes the compiler seconds in a long list. The other walks
  /// keep to it, since a plain read may be split in two.
  FALTUNG_DEVICE static Pack<Staged, width> read_pack(const Staged* from) {
    if constexpr (S::spec().walk == Walk::listed && has_double_precision<Staged>) {
      return *reinterpret_cast<const Pack<Staged, width>*>(from);
    } else {
      return load_pack<width>(from);
    }
  }

  /// The samples of one row that `taps` neighbouring taps need for one item. `column` is that of the first tap. As a
  /// member it would be a constant too late for clang to keep the samples in registers.
  template <int taps>
  struct Window {
    static constexpr int span = S::spec().sample_of(columns - 1) + (taps - 1) * dilation + 1;
    Term terms[round_up(span + width - 1, width)];

    FALTUNG_DEVICE void read(const Staged* row, int column) {
      const int first = column % width;
      FALTUNG_UNROLL
      for (int i = 0; i < span + width - 1; i += width) {
        if (i >= first + span) continue;
        const Pack<Staged, width> pack = read_pack(row + (column - first) + i);
        FALTUNG_UNROLL
        for (int c = 0; c < width; ++c) terms[i + c] = Arithmetic::term(convert_fast<Sum>(pack.values[c]));
      }
    }

    FALTUNG_DEVICE void add(const Weight& weight, int column, int tap, Term (&sums)[columns]) const {
      constexpr Spec spec = S::spec();
      FALTUNG_UNROLL
      for (int c = 0; c < columns; ++c) {
        sums[c] = Arithmetic::add(weight, terms[column % width + spec.sample_of(c) + tap * dilation], sums[c]);
      }
    }
  };

  FALTUNG_DEVICE int item_offset() const {
    constexpr int step_x = S::spec().step_x;
    const Frame frame = frame_for<S>(arguments_);
    return frame.item_x * step_x + frame.item_y * frame.step_y * frame.pitch;
  }

  /// Adds `taps` neighbouring taps of one row of the filter to every age. `weight` is the first of them at z = 0.
  template <int taps>
  FALTUNG_DEVICE void add_run(const Staged* row, int column, int phase, int weight) {
    constexpr Spec spec = S::spec();
    Window<taps> windows[items];
    FALTUNG_UNROLL
    for (int item = 0; item < items; ++item) windows[item].read(row + item * item_offset(), column);
    FALTUNG_UNROLL
    for (int age = ages - 1; age >= 0; --age) {
      const int z = age * spec.step_z + phase;
      if (z >= spec.taps_z) continue;
      FALTUNG_UNROLL
      for (int x = 0; x < taps; ++x) {
        const Weight w = weights_[weight + z * spec.middle_taps * spec.taps_y * spec.weight_pitch + x];
        if (spec.skips_zeros && Arithmetic::skips(w)) continue;
        FALTUNG_UNROLL
        for (int item = 0; item < items; ++item) windows[item].add(w, column, x, sums_[age][item]);
      }
    }
  }

  template <int rows, int taps>
  FALTUNG_DEVICE void add_box(const Staged* corner, int phase, int weight) {
    constexpr Spec spec = S::spec();
    constexpr int pitch = frame_of(spec).pitch;
    constexpr int run = spec.taps_share_samples() ? taps : 1;
    FALTUNG_UNROLL
    for (int y = 0; y < rows; ++y) {
      FALTUNG_UNROLL
      for (int x = 0; x < taps; x += run) {
        add_run<run>(corner + y * pitch, spec.skew + x * dilation, phase, weight + y * spec.weight_pitch + x);
      }
    }
  }

  /// A large filter is a loop over boxes of taps, which bounds the code. A box is whole rows, or a part of one.
  FALTUNG_DEVICE void add_dense(const Staged* corner, int phase, int middle) {
    constexpr Spec spec = S::spec();
    constexpr int pitch = frame_of(spec).pitch;
    constexpr int rows = spec.blocking.unrolled_y;
    constexpr int taps = spec.blocking.unrolled_x;
    static_assert(taps == spec.taps_x || (rows == 1 && taps * dilation % width == 0));
    int weight = middle * spec.taps_y * spec.weight_pitch;
    FALTUNG_NO_UNROLL
    for (int y = 0; y < spec.taps_y / rows; ++y, corner += rows * pitch, weight += rows * spec.weight_pitch) {
      FALTUNG_NO_UNROLL
      for (int x = 0; x < spec.taps_x / taps; ++x)
        add_box<rows, taps>(corner + x * taps * dilation, phase, weight + x * taps);
      constexpr int rest = spec.taps_x % taps;
      if constexpr (rest > 0)
        add_box<1, rest>(corner + (spec.taps_x - rest) * dilation, phase, weight + spec.taps_x - rest);
    }
    if constexpr (spec.taps_y % rows > 0) add_box<spec.taps_y % rows, taps>(corner, phase, weight);
  }

  /// Adds `taps` of the factor along x, from tap `begin` on. `row` starts that many taps in.
  template <int taps>
  FALTUNG_DEVICE void filter_part(const Staged* row, int begin, Term (&sums)[columns]) const {
    constexpr Spec spec = S::spec();
    constexpr int run = spec.taps_share_samples() ? taps : 1;
    FALTUNG_UNROLL
    for (int first = 0; first < taps; first += run) {
      Window<run> window;
      const int column = spec.skew + first * dilation;
      window.read(row, column);
      FALTUNG_UNROLL
      for (int x = 0; x < run; ++x) {
        if constexpr (spec.factor_x >= 0) window.add(weights_[spec.factor_x + begin + first + x], column, x, sums);
      }
      FALTUNG_UNROLL
      for (int c = 0; c < columns; ++c) sums[c] = spec.factor_x < 0 ? window.terms[column % width + c] : sums[c];
    }
  }

  /// One row of samples, filtered along x.
  FALTUNG_DEVICE void filter_row(const Staged* row, Term (&sums)[columns]) const {
    constexpr int taps = S::spec().taps_x;
    constexpr int part = S::spec().blocking.unrolled_x;
    constexpr int whole = taps / part * part;
    if constexpr (part == taps) {
      filter_part<taps>(row, 0, sums);
    } else {
      static_assert(part * dilation % width == 0);
      FALTUNG_NO_UNROLL
      for (int x = 0; x < whole; x += part) filter_part<part>(row + x * dilation, x, sums);
      if constexpr (whole < taps) filter_part<taps - whole>(row + whole * dilation, whole, sums);
    }
  }

  /// One tap of a pass after that along x; along an axis that is not filtered, the values pass through.
  FALTUNG_DEVICE void add_tap(int factor, int tap, const Term (&values)[columns], Term (&sums)[columns]) const {
    FALTUNG_UNROLL
    for (int c = 0; c < columns; ++c) {
      sums[c] = factor < 0 ? values[c] : Arithmetic::add(weights_[factor + tap], values[c], sums[c]);
    }
  }

  /// The passes along x and y, for one of this thread's rows.
  template <class Sample>
  FALTUNG_DEVICE void add_row(const Sample* corner, int row, Term (&plane)[items][columns]) const {
    constexpr Spec spec = S::spec();
    constexpr bool along_x = spec.blocking.along_x;
    constexpr Frame frame = frame_of(spec);
    constexpr int step = along_x ? 1 : spec.step_y;
    static_assert(!along_x || spec.taps_y == 1);
    Term filtered[columns] = {};
    if constexpr (spec.shares_x_pass) {
      load_run(corner + row * frame.outputs_x, filtered);
    } else {
      filter_row(corner + row * (along_x ? frame.item_x * spec.step_x : frame.pitch), filtered);
    }
    FALTUNG_UNROLL
    for (int item = 0; item < items; ++item) {
      const int y = row - item * step;
      if (y >= 0 && y < spec.taps_y) add_tap(spec.factor_y, y, filtered, plane[item]);
    }
  }

  /// The pass along z.
  FALTUNG_DEVICE void add_filtered(const Term (&plane)[items][columns], int phase) {
    constexpr Spec spec = S::spec();
    FALTUNG_UNROLL
    for (int item = 0; item < items; ++item) {
      FALTUNG_UNROLL
      for (int age = ages - 1; age >= 0; --age) {
        const int z = age * spec.step_z + phase;
        if (z < spec.taps_z) add_tap(spec.factor_z, z, plane[item], sums_[age][item]);
      }
    }
  }

  template <class Sample>
  FALTUNG_DEVICE void add_separable(const Sample* corner, int phase, int middle) {
    constexpr Spec spec = S::spec();
    constexpr int rows = spec.rows_a_thread();
    Term plane[items][columns] = {};
    repeat<spec.blocking.unrolled_y == rows>(rows, 1, [&](int row) { add_row(corner, row, plane); });
    if constexpr (spec.has_middle) {
      FALTUNG_UNROLL
      for (int item = 0; item < items; ++item) add_tap(spec.factor_middle, middle, plane[item], middle_sums_[item]);
      if (middle + 1 < spec.middle_taps) return;
      add_filtered(middle_sums_, phase);
      FALTUNG_UNROLL
      for (int n = 0; n < items * columns; ++n) middle_sums_[n / columns][n % columns] = Term{};
    } else {
      add_filtered(plane, phase);
    }
  }

  template <int tile, int y, int first, int length, int... z, int... x, int... weight>
  FALTUNG_DEVICE void add_listed_run(const Staged* corner, int phase, int middle,
                                     TapRun<tile, y, first, length, Tap<z, x, weight>...> /*run*/) {
    constexpr Frame frame = frame_of(S::spec());
    constexpr bool has_all_tiles = frame.middle_taps == 1;
    if (!has_all_tiles && middle != tile) return;
    constexpr int step = S::spec().step_z;
    constexpr int row = ((has_all_tiles ? tile * frame.rows : 0) + y) * frame.pitch;
    constexpr int column = S::spec().skew + first * dilation;
    FALTUNG_UNROLL
    for (int item = 0; item < items; ++item) {
      Window<length> window;
      window.read(corner + row + item * item_offset(), column);
      ((z % step == phase ? window.add(weights_[weight], column, x - first, sums_[z / step][item]) : void()), ...);
    }
  }

  template <class... Runs>
  FALTUNG_DEVICE void add_listed([[maybe_unused]] const Staged* corner, [[maybe_unused]] int phase,
                                 [[maybe_unused]] int middle, TapList<Runs...> /*runs*/) {
    (add_listed_run(corner, phase, middle, Runs{}), ...);
  }

  /// The weights lie in shared memory as the samples do, with holes for the skew, the dilation and absent taps.
  FALTUNG_DEVICE void add_masked(const Staged* corner, int middle) {
    const Frame frame = frame_for<S>(arguments_);
    const auto* masks = shared_at<UInt64>(frame.masks_at);
    int n = middle * frame.taps_y * frame.masks_x;
    FALTUNG_NO_UNROLL
    for (int y = 0; y < frame.taps_y; ++y, corner += frame.pitch) {
      FALTUNG_NO_UNROLL
      for (int x = 0; x < frame.masks_x; ++x, ++n) {
        const UInt64 mask = masks[n];  // a byte for each tap
        if (mask == 0) continue;
        Window<mask_width> windows[items];
        FALTUNG_UNROLL
        for (int item = 0; item < items; ++item) windows[item].read(corner + x * mask_width + item * item_offset(), 0);
        const Pack<Weight, mask_width> weights = load_pack<mask_width>(weights_ + n * mask_width);
        FALTUNG_UNROLL
        for (int tap = 0; tap < mask_width; ++tap) {
          if ((static_cast<unsigned>(mask >> tap / 4 * 32) & 1U << tap % 4 * 8) == 0) continue;
          FALTUNG_UNROLL
          for (int item = 0; item < items; ++item) windows[item].add(weights.values[tap], 0, tap, sums_[0][item]);
        }
      }
    }
  }

  const StreamArguments& arguments_;
  const Weight* weights_;
  Term sums_[ages][items][columns] = {};
  Term middle_sums_[items][columns] = {};  ///< of a separable filter's pass along the middle axis
};

}  // namespace faltung::detail::gpu
