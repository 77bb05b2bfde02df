// The levels of the tiles that one block transforms.
#pragma once

#include <faltung/kernels/fft/device/arguments.hpp>
#include <faltung/kernels/fft/device/marks.hpp>
#include <faltung/kernels/fft/device/tally.hpp>

namespace faltung::detail::fft {

/// Keeps a bit for each of a thread's outputs, and goes through the levels of guard.hpp with all threads in step.
/// Ordinary samples have one level, and cost a few operations each and a few barriers in all.
template <class Sum, int points, int threads>
class BlockGuard {
 public:
  using Real = RealOf<Sum>;
  using Values = Complex<Real>[points];

  /// `exchange` is shared memory for two Marks a thread. It is used only within `next`, which ends in a barrier.
  FALTUNG_DEVICE BlockGuard(const Arguments& arguments, const FilterTraits& traits, const Marks& outputs, Tally& tally,
                            Marks* exchange)
      : arguments_(arguments),
        tally_(tally),
        exchange_(exchange),
        open_(traits.suits_transforms() ? outputs : Marks{}),
        direct_(traits.suits_transforms() ? Marks{} : outputs),
        keeps_signs_(!is_complex<Sum> && traits.has_negative == 0),
        has_open_(traits.suits_transforms()),
        has_direct_(!traits.suits_transforms()) {}

  FALTUNG_DEVICE bool has_open() const { return has_open_; }
  FALTUNG_DEVICE bool has_direct() const { return has_direct_; }
  FALTUNG_DEVICE const Marks& direct() const { return direct_; }

  /// Takes the samples as they were loaded, and finds the next level that is worth a transform. Returns false if there
  /// is none. On the way it calls `write(marks, sum)` for outputs whose sum is plain to see.
  template <class Write>
  FALTUNG_DEVICE bool next(Values& values, const Write& write) {
    while (has_open_) {
      if (!is_first_) silence(values);
      const bool has_negative = find_levels(values);
      if (!levels_[0].is_finite() || !levels_[parts - 1].is_finite()) {
        settle_not_finite(values, write);
        continue;
      }
      taken_ = open_ & spread(~marks_where(
                           values, [&](const Sum& x, int part) { return loudness(x) - levels_[part].floor(); }));
      open_ = open_ & ~taken_;
      signed_ = keeps_signs_ && has_negative ? spread(negatives(values)) : Marks{};
      if (decide(values, write)) {
        for_each_sample<Sum>(values, [&](Sum& x, int part, int) { x = multiply(levels_[part].per_unit(), x); });
        return true;
      }
    }
    return false;
  }

  /// Turns what the transform gave into sums, and returns those of them that are right.
  FALTUNG_DEVICE Marks finish(Values& values) const {
    for_each_sample<Sum>(values, [&](Sum& x, int part, int) { x = multiply(levels_[part].unit(), x); });
    if constexpr (!is_complex<Sum>) {
      if (keeps_signs_ && !signed_.any()) {
        for_each_sample<Sum>(values, [&](Sum& x, int, int) { x = gpu::at_least_zero(x); });
      } else if (keeps_signs_ && (taken_ & ~signed_).any()) {
        for_each_sample<Sum>(values, [&](Sum& x, int part, int j) {
          x = (signed_.words[part] >> j & 1) != 0 ? x : gpu::at_least_zero(x);
        });
      }
    }
    return taken_;
  }

 private:
  static constexpr int parts = tiles_per_transform<Sum>;
  static constexpr unsigned all_points = ~0U >> (32 - points);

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
    return marks_where(values, [&](const Sum& x, int) { return holds(x) ? -1.0F : 1.0F; });
  }

  FALTUNG_DEVICE static Marks negatives(Values& values) {
    return marks_where(values, [](const Sum& x, int) { return convert<Real>(x) + 0; });  // which -0 is not
  }

  /// The points whose footprints hold a marked one.
  FALTUNG_DEVICE Marks spread(Marks marks) {
    marks = marks & Marks{{all_points, all_points}};
    const unsigned thread = gpu::thread_index();
    FALTUNG_NO_UNROLL
    for (int n = 0; n < arguments_.footprint.steps; ++n) {
      turn_ = threads - turn_;
      exchange_[turn_ + thread] = marks;
      gpu::sync_block();
      marks = widened<1>(marks, exchange_ + turn_, thread, Threads{}, arguments_.footprint.widenings[n]);
    }
    return marks;
  }

  /// Sets the samples of earlier levels to 0, and those that are not finite.
  FALTUNG_DEVICE void silence(Values& values) const {
    for_each_sample<Sum>(values, [&](Sum& x, int part, int) { x = loudness(x) < ceilings_[part] ? x : Sum{}; });
  }

  /// Returns whether any sample is negative. As unsigned, the greatest bits are those of the lowest sample, if so.
  FALTUNG_DEVICE bool find_levels(Values& values) {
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
    FALTUNG_UNROLL
    for (int part = 0; part < parts; ++part) levels_[part] = Level<Real>::of(all.at[part]);
    return all.at[2] >> 31 != 0;
  }

  template <class Write>
  FALTUNG_DEVICE void settle_not_finite(Values& values, const Write& write) {
    if (nan_settles(arguments_.problem)) {
      const Marks spoilt = open_ & spread(marks_if(values, [](const Sum& x) { return is_nan(x); }));
      write(spoilt, convert<Sum>(Level<Real>::not_a_number()));
      open_ = open_ & ~spoilt;
    }
    direct_ = open_ & spread(marks_if(values, [](const Sum& x) { return !(loudness(x) < Level<Real>::infinity()); }));
    open_ = open_ & ~direct_;
    has_direct_ = tally_.sums({{direct_.count(), 0, 0}}).at[0] > 0;
    silence(values);
  }

  /// Settles the footprints of zeros, and returns whether `taken_` is worth a transform. If not, it is summed directly.
  template <class Write>
  FALTUNG_DEVICE bool decide(Values& values, const Write& write) {
    Tally::Numbers counts = tally_.sums({{taken_.count(), open_.count(), 0}});
    if (is_first_ && counts.at[1] > 0) {
      const Marks silent = open_ & ~spread(marks_if(values, [](const Sum& x) { return !is_zero(x); }));
      write(silent, Sum{});
      open_ = open_ & ~silent;
      counts = tally_.sums({{taken_.count(), open_.count(), 0}});
    }
    const unsigned taken = counts.at[0];
    const unsigned open = counts.at[1];
    if (is_first_) ledger_ = Ledger(arguments_.footprint.transform_cost, taken + open);
    const bool transforms = is_first_ && open == 0 && !has_direct_ ? taken > 0 : ledger_.affords(taken);
    const bool is_last = levels_[0].exponent == 0 && levels_[parts - 1].exponent == 0;
    is_first_ = false;
    FALTUNG_UNROLL
    for (int part = 0; part < parts; ++part) ceilings_[part] = lesser(ceilings_[part], levels_[part].floor());
    has_open_ = open > 0 && !is_last && !ledger_.is_spent(open);
    direct_ = direct_ | (transforms ? Marks{} : taken_) | (has_open_ ? Marks{} : open_);
    has_direct_ = has_direct_ || (!transforms && taken > 0) || (!has_open_ && open > 0);
    return transforms;
  }

  const Arguments& arguments_;
  Tally& tally_;
  Marks* exchange_;
  int turn_ = 0;
  Marks open_;    ///< the outputs that no level has settled
  Marks direct_;  ///< those that are left to direct sums
  Marks taken_;   ///< those of this level
  Marks signed_;  ///< those that may be negative
  Level<Real> levels_[parts];
  Real ceilings_[2] = {Level<Real>::infinity(), Level<Real>::infinity()};
  Ledger ledger_;
  bool keeps_signs_;
  bool has_open_;
  bool has_direct_;
  bool is_first_ = true;
};

}  // namespace faltung::detail::fft
