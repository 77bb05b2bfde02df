// The levels of the tiles that one block transforms.
#pragma once

#include "kernels/fft/device/outliers.hpp"

namespace faltung::detail::fft {

/// Keeps a bit for each of a thread's outputs, and goes through the levels of guard.hpp with all threads in step.
/// Ordinary samples have one level, and cost a few operations each and three barriers in all.
template <class Sum, int points, int threads>
class BlockGuard {
 public:
  using Real = RealOf<Sum>;
  using Values = Complex<Real>[points];

  /// `shared` is what the Tally leaves of the `guard_bytes`.
  FALTUNG_DEVICE BlockGuard(const Arguments& arguments, Tally& tally, unsigned char* shared)
      : arguments_(arguments), tally_(tally), exchange_(reinterpret_cast<Marks*>(shared)) {}

  FALTUNG_DEVICE void begin(const FilterTraits& traits, const Marks& outputs) {
    keeps_signs_ = !is_complex<Sum> && traits.has_negative == 0;
    has_open_ = traits.suits_transforms();
    has_direct_ = !has_open_;
    open_ = outputs;
    direct_ = has_open_ ? Marks{} : outputs;
  }

  FALTUNG_DEVICE bool has_open() const { return has_open_; }
  FALTUNG_DEVICE bool has_direct() const { return has_direct_; }
  FALTUNG_DEVICE const Marks& direct() const { return direct_; }
  FALTUNG_DEVICE float spent() const { return ledger_.spent(); }

  /// A scout has then seen enough to open the gate.
  FALTUNG_DEVICE bool has_overspent() const {
    return arguments_.rehearses && spent() > static_cast<float>(arguments_.scout_limit) + 1;
  }

  /// Those that must be added to all sums but the direct ones.
  FALTUNG_DEVICE Outliers<Sum> outliers() const {
    return {reinterpret_cast<Outlier<Sum>*>(exchange_ + 2 * threads), outliers_};
  }

  /// Whether one transform gives all outputs of the samples as they were loaded. They are then ready for it.
  FALTUNG_DEVICE bool takes_all(Values& values) {
    Tops tops;
    const bool has_negative = find_levels(values, tops) && keeps_signs_;
    if (!has_open_ || !levels_[0].is_finite() || !levels_[parts - 1].is_finite()) return false;
    if (!take_if_witnessed(louds(values), has_negative ? negatives(values) : Marks{}, has_negative)) return false;
    scale(values);
    return true;
  }

  /// Otherwise it takes the samples as they were loaded, and finds the next level that settles any output. Returns
  /// whether that needs a transform, for which the samples are then ready. It calls `write_nan(marks)` for the outputs
  /// that are NaN.
  template <class WriteNan>
  FALTUNG_DEVICE bool next(Values& values, const WriteNan& write_nan) {
    silent_ = {};
    ledger_.book(0.25F * arguments_.footprint.transform_cost);  // for the look that failed, or for the loading
    for (;;) {
      if (stage_ >= Stage::finite) silence(values);
      Tops tops;
      const bool has_negative = find_levels(values, tops) && keeps_signs_;
      const bool is_finite = levels_[0].is_finite() && levels_[parts - 1].is_finite();
      if (!is_finite && stage_ == Stage::fresh) {
        settle_nans(values, write_nan);
        continue;
      }
      const Marks loud = louds(values);
      const Marks negative = has_negative ? negatives(values) : Marks{};
      const bool is_known_to_fail = stage_ == Stage::fresh;
      if (is_finite && !is_known_to_fail && take_if_witnessed(loud, negative, has_negative)) break;
      if (stage_ < Stage::peeled && peel(values, tops)) continue;
      if (!is_finite) {
        leave_to_direct(marks_if(values, [](const Sum& x, int) { return !(loudness(x) < Level<Real>::infinity()); }));
        stage_ = Stage::finite;
        continue;
      }
      taken_ = open_ & spread(loud);
      open_ = open_ & ~taken_;
      signed_ = has_negative ? spread(negative) : Marks{};
      if (decide(values)) break;
      taken_ = {};
      if (!has_open_ || has_overspent()) return false;
    }
    scale(values);
    return true;
  }

  /// Turns the values into sums, and returns those of them that the level has settled.
  FALTUNG_DEVICE Marks finish(Values& values) const {
    if (is_scaled())
      for_each_sample<Sum>(values, [&](Sum& x, int part, int) { x = multiply(levels_[part].unit(), x); });
    if constexpr (!is_complex<Sum>) {
      if (keeps_signs_ && !signed_.any()) {
        for_each_sample<Sum>(values, [&](Sum& x, int, int) { x = gpu::at_least_zero(x); });
      } else if (keeps_signs_ && (taken_ & ~signed_).any()) {
        for_each_sample<Sum>(values,
                             [&](Sum& x, int part, int j) { x = signed_.has(part, j) ? x : gpu::at_least_zero(x); });
      }
    }
    if (silent_.any())
      for_each_sample<Sum>(values, [&](Sum& x, int part, int j) { x = silent_.has(part, j) ? Sum{} : x; });
    return taken_ | silent_;
  }

 private:
  static constexpr int parts = tiles_per_transform<Sum>;
  static constexpr unsigned all_points = ~0U >> (32 - points);

  /// What has been seen to: the NaNs, the outliers, the infinities, and at last the footprints of zeros.
  enum class Stage : unsigned char { fresh, numbers, peeled, finite, levels };

  /// The exponent of a thread's largest sample in each tile.
  struct Tops {
    int of[2];
  };

  struct Threads {
    FALTUNG_DEVICE static unsigned take_from(unsigned& n) {
      const unsigned thread = n % threads;
      n /= threads;
      return thread;
    }
  };

  /// Marks the points for which `number(sample, part)` has its sign set, which takes one instruction to note.
  template <class Number>
  FALTUNG_DEVICE static Marks marks_where(Values& values, const Number& number) {
    Marks marks;
    for_each_sample<Sum>(values, [&](Sum& x, int part, int) {
      marks.words[part] = gpu::shift_in(marks.words[part], leading_bits(number(x, part)));
    });
    return marks;
  }

  template <class Predicate>
  FALTUNG_DEVICE static Marks marks_if(Values& values, const Predicate& holds) {
    return marks_where(values, [&](const Sum& x, int part) { return holds(x, part) ? -1.0F : 1.0F; });
  }

  /// Of adding them to the sums of one level, in transforms.
  FALTUNG_DEVICE float outliers_cost() const { return 0.025F * static_cast<float>(outliers_); }

  /// Tiles of the same ordinary level can be transformed as they are.
  FALTUNG_DEVICE bool is_scaled() const {
    return levels_[0].exponent != levels_[parts - 1].exponent ||
           magnitude(levels_[0].exponent - Level<Real>::not_finite / 2) > 24;
  }

  FALTUNG_DEVICE void scale(Values& values) const {
    if (is_scaled())
      for_each_sample<Sum>(values, [&](Sum& x, int part, int) { x = multiply(levels_[part].per_unit(), x); });
  }

  FALTUNG_DEVICE Marks louds(Values& values) const {
    const int floors[2] = {leading_size(levels_[0].floor()), leading_size(levels_[parts - 1].floor())};
    return ~marks_where(values, [&](const Sum& x, int part) {
      if constexpr (is_same<Sum, float>) {
        return loudness(x) - bit_cast<float>(floors[part]);  // which spares an integer operation
      } else {
        return bit_cast<float>(leading_size(x) - floors[part]);
      }
    });
  }

  FALTUNG_DEVICE static Marks negatives(Values& values) {
    return marks_where(values, [](const Sum& x, int) { return convert<Real>(x) + 0; });  // which turns -0 into 0
  }

  /// Takes all open outputs, if a few taps of each find a loud sample, and a negative one where the tile has any.
  FALTUNG_DEVICE bool take_if_witnessed(const Marks& loud, const Marks& negative, bool has_negative) {
    const unsigned thread = gpu::thread_index();
    exchange_[thread] = loud & Marks{{all_points, all_points}};
    exchange_[threads + thread] = negative;
    gpu::sync_block();
    bool lacks = without_witness<1>(open_, exchange_, thread, Threads{}, arguments_.footprint).any();
    if (has_negative && !lacks)
      lacks = without_witness<1>(open_, exchange_ + threads, thread, Threads{}, arguments_.footprint).any();
    if (gpu::any_in_block(lacks)) return false;
    taken_ = open_;
    signed_ = has_negative ? open_ : Marks{};
    has_open_ = false;
    ledger_.book(arguments_.footprint.transform_cost);
    return true;
  }

  /// The points whose footprints hold a marked one.
  FALTUNG_DEVICE Marks spread(Marks marks) {
    ledger_.book(0.1F * arguments_.footprint.transform_cost);
    marks = marks & Marks{{all_points, all_points}};
    const unsigned thread = gpu::thread_index();
    FALTUNG_NO_UNROLL
    for (int n = 0; n < arguments_.footprint.steps; ++n) {
      Marks* const all = exchange_ + n % 2 * threads;
      all[thread] = marks;
      gpu::sync_block();
      marks = widened<1>(marks, all, thread, Threads{}, arguments_.footprint.widenings[n]);
    }
    gpu::sync_block();
    return marks;
  }

  /// Keeps only the samples below those of earlier levels.
  FALTUNG_DEVICE void silence(Values& values) const {
    for_each_sample<Sum>(values, [&](Sum& x, int part, int) { x = loudness(x) < ceilings_[part] ? x : Sum{}; });
  }

  /// Returns whether any sample is negative. As unsigned, the greatest bits are those of the lowest sample, if so.
  FALTUNG_DEVICE bool find_levels(Values& values, Tops& tops) {
    int highest[2] = {};
    unsigned lowest[2] = {};
    FALTUNG_UNROLL
    for (int n = 0; n < 2 * points; ++n) {
      const unsigned bits = leading_bits(part_of<Real>(values[n / 2], n % 2));
      highest[n % parts] = greater(highest[n % parts], static_cast<int>(bits));
      lowest[n % parts] = greater(lowest[n % parts], bits);
    }
    const auto top = [&](int part) {
      return greater(static_cast<unsigned>(highest[part]), lowest[part] & 0x7fffffffU);
    };
    const Tally::Numbers all = tally_.maxima({{top(0), top(1), greater(lowest[0], lowest[1])}});
    tops = {{Level<Real>::of(top(0)).exponent, Level<Real>::of(top(1)).exponent}};
    FALTUNG_UNROLL
    for (int part = 0; part < parts; ++part) levels_[part] = Level<Real>::of(all.at[part]);
    return all.at[2] >> 31 != 0;
  }

  template <class WriteNan>
  FALTUNG_DEVICE void settle_nans(Values& values, const WriteNan& write_nan) {
    stage_ = Stage::numbers;
    if (is_complex<Sum> && !arguments_.problem.renormalize) return;
    const Marks nans = marks_if(values, [](const Sum& x, int) { return is_nan(x); });
    for_each_sample<Sum>(values, [&](Sum& x, int, int) { x = is_nan(x) ? Sum{} : x; });
    if (arguments_.problem.renormalize) return leave_to_direct(nans);
    const Marks spoilt = open_ & spread(nans);
    write_nan(spoilt);
    open_ = open_ & ~spoilt;
  }

  FALTUNG_DEVICE void leave_to_direct(const Marks& samples) {
    direct_ = direct_ | (open_ & spread(samples));
    open_ = open_ & ~direct_;
    has_direct_ = gpu::any_in_block(direct_.any());
  }

  /// Takes out the samples that only a few threads have the like of, and lists them. Returns whether there are any.
  FALTUNG_DEVICE bool peel(Values& values, const Tops& tops) {
    stage_ = Stage::peeled;
    const auto is_near_top = [&](int part) { return tops.of[part] + 2 >= levels_[part % parts].exponent ? 1U : 0U; };
    const Tally::Numbers near = tally_.sums({{is_near_top(0), is_near_top(1), 0}});
    const auto is_even = [&](int part) { return near.at[part] > threads / 8 && levels_[part].is_finite(); };
    if (is_even(0) && is_even(parts - 1)) return false;
    // By bisection, the lowest exponent that all but a few threads keep to.
    int bulk[2] = {};
    FALTUNG_NO_UNROLL
    for (int bit = (Level<Real>::not_finite + 1) / 2; bit > 0; bit /= 2) {
      const Tally::Numbers above = tally_.sums({{tops.of[0] >= bulk[0] + bit, tops.of[1] >= bulk[1] + bit, 0}});
      bulk[0] += above.at[0] > threads / 8 ? bit : 0;
      bulk[1] += above.at[1] > threads / 8 ? bit : 0;
    }
    Real ceilings[2];
    bool peels[2];
    FALTUNG_UNROLL
    for (int part = 0; part < 2; ++part) {
      peels[part] = part < parts && levels_[part % parts].has_outliers_above(bulk[part]);
      ceilings[part] = Level<Real>::around(bulk[part]).ceiling();
    }
    if (!peels[0] && !peels[1]) return false;
    const auto has_above = [&](int part) {
      return peels[part] &&
             (tops.of[part] > bulk[part] + 1 || bulk[part] == 0 || !Level<Real>{tops.of[part]}.is_finite());
    };
    const bool has_any = has_above(0) || has_above(1);
    const Marks marks = !has_any ? Marks{} : marks_if(values, [&](const Sum& x, int part) {
      return peels[part] && !(loudness(x) < ceilings[part]) && !is_zero(x);
    });
    unsigned place = 0;
    const unsigned count = tally_.reserve(marks.count(), place);
    if (count > threads / 2) return false;
    outliers_ = count;
    Outlier<Sum>* const list = outliers().list;
    if (marks.any())
      for_each_sample<Sum>(values, [&](Sum& x, int part, int j) {
        if (!marks.has(part, j)) return;
        list[place++] = {x, (part * points + j) * threads + gpu::thread_index()};
        x = {};
      });
    FALTUNG_UNROLL
    for (int part = 0; part < parts; ++part) ceilings_[part] = peels[part] ? ceilings[part] : ceilings_[part];
    gpu::sync_block();
    sort<threads, 1>(outliers());
    ledger_.book(arguments_.footprint.transform_cost * (0.6F + outliers_cost()));
    return true;
  }

  /// Settles the footprints of zeros, and returns whether `taken_` is worth a transform. If not, it is summed directly.
  FALTUNG_DEVICE bool decide(Values& values) {
    const bool is_first = stage_ < Stage::levels;
    if (is_first && gpu::any_in_block(open_.any())) {
      silent_ = open_ & ~spread(marks_if(values, [](const Sum& x, int) { return !is_zero(x); }));
      open_ = open_ & ~silent_;
    }
    const Tally::Numbers counts = tally_.sums({{taken_.count(), open_.count(), 0}});
    const unsigned taken = counts.at[0];
    const unsigned open = counts.at[1];
    const float cost = arguments_.footprint.transform_cost * (1 + (is_first ? 0 : outliers_cost()));
    if (is_first) ledger_.open(taken + open);
    const bool transforms = ledger_.affords(cost, taken, is_first && open == 0 && !has_direct_);
    stage_ = Stage::levels;
    FALTUNG_UNROLL
    for (int part = 0; part < parts; ++part) ceilings_[part] = lesser(ceilings_[part], levels_[part].floor());
    has_open_ =
        open > 0 && (levels_[0].exponent > 0 || levels_[parts - 1].exponent > 0) && !ledger_.is_spent(cost, open);
    direct_ = direct_ | (transforms ? Marks{} : taken_) | (has_open_ ? Marks{} : open_);
    has_direct_ = has_direct_ || (!transforms && taken > 0) || (!has_open_ && open > 0);
    return transforms;
  }

  const Arguments& arguments_;
  Tally& tally_;
  Marks* exchange_;  ///< two for each thread, and then the list of outliers
  Marks open_;       ///< the outputs that no level has settled
  Marks direct_;     ///< those that are left to direct sums
  Marks taken_;      ///< those that this level's transform gives
  Marks signed_;     ///< those of them that may be negative
  Marks silent_;     ///< those that this level found to be 0
  Level<Real> levels_[parts];
  Real ceilings_[2] = {Level<Real>::infinity(), Level<Real>::infinity()};
  unsigned outliers_ = 0;
  Ledger ledger_;
  Stage stage_ = Stage::fresh;
  bool keeps_signs_ = false;
  bool has_open_ = true;
  bool has_direct_ = false;
};

}  // namespace faltung::detail::fft
