// Every loop here runs over a whole tile without branches, so that it vectorises.
#include <faltung/kernels/fft/host_guard.hpp>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace faltung::detail::fft {
namespace {

enum Mark : unsigned char { not_zero = 1, loud = 2, negative = 4, not_finite = 8, nan = 16 };

template <class Real>
int leading_size(Real x) {
  return static_cast<int>(leading_bits(x) & 0x7fffffffU);
}

/// The leading bits of a sample's magnitude, or of that of its larger part.
template <class Sum>
int loudness(const Sum& x) {
  if constexpr (is_complex<Sum>) {
    return std::max(leading_size(x.real), leading_size(x.imag));
  } else {
    return leading_size(x);
  }
}

/// In place, since a point takes only from those after it.
void widen(unsigned char* marks, Index count, Index distance) {
  using Bytes [[gnu::vector_size(32)]] = unsigned char;
  for (Index n = 0; n + distance < count; n += Index{sizeof(Bytes)}) {
    Bytes own;
    Bytes other;
    std::memcpy(&own, marks + n, sizeof(Bytes));
    std::memcpy(&other, marks + n + distance, sizeof(Bytes));
    own |= other;
    std::memcpy(marks + n, &own, sizeof(Bytes));
  }
}

}  // namespace

template <class Sum>
HostGuard<Sum>::HostGuard(const Problem& problem, const Footprint& footprint, const FilterTraits& traits, Index points,
                          void* memory)
    : footprint_(footprint),
      points_(points),
      pitch_(guard_bytes_for(points) / 4),
      verdicts_(static_cast<Verdict*>(memory)),
      marks_(static_cast<unsigned char*>(memory) + parts * pitch_),
      suits_(traits.suits_transforms()),
      keeps_signs_(!is_complex<Sum> && traits.has_negative == 0),
      nan_settles_(nan_settles(problem)) {
  std::fill_n(ceilings_, parts, Level<Real>::infinity());
  std::fill_n(verdicts_, parts * pitch_, Verdict::none);
  for (int part = 0; part < parts; ++part) std::fill(marks_ + part * pitch_ + points, marks_ + (part + 1) * pitch_, 0);
}

template <class Sum>
bool HostGuard<Sum>::next(Sum* samples) {
  using enum Verdict;
  if (!suits_) {
    revise([](Verdict verdict, unsigned char) { return verdict == open ? direct : verdict; });
    return has_open_ = false;
  }
  if (!is_first_) {
    revise([](Verdict verdict, unsigned char) { return verdict > direct ? none : verdict; });
    silence(samples);
  }
  find_levels(samples);
  const bool is_finite = levels_[0].is_finite() && levels_[parts - 1].is_finite();
  if (!is_finite) settle_not_finite(samples);
  mark_and_scale(samples);
  spread();
  const Verdict unsigned_sum = keeps_signs_ ? transform_at_least_zero : transform;
  revise([=](Verdict verdict, unsigned char marks) {
    const Verdict taken = (marks & negative) != 0 ? transform : unsigned_sum;
    const Verdict left = (marks & not_zero) != 0 ? open : zero;
    const Verdict settled = (marks & loud) != 0 ? taken : left;
    return verdict == open ? settled : verdict;
  });

  const unsigned taken = count(transform, transform_at_least_zero);
  const unsigned left = count(open, open);
  if (is_first_) ledger_ = Ledger(footprint_.transform_cost, taken + left);
  const bool transforms = is_first_ && left == 0 && is_finite ? taken > 0 : ledger_.affords(taken);
  is_first_ = false;
  has_open_ = left > 0 && (levels_[0].exponent > 0 || levels_[parts - 1].exponent > 0) && !ledger_.is_spent(left);
  for (int part = 0; part < parts; ++part) ceilings_[part] = std::min(ceilings_[part], levels_[part].floor());
  if (!transforms)
    revise([](Verdict verdict, unsigned char) {
      return verdict == transform || verdict == transform_at_least_zero ? direct : verdict;
    });
  if (!has_open_ && left > 0) revise([](Verdict verdict, unsigned char) { return verdict == open ? direct : verdict; });
  return transforms;
}

template <class Sum>
void HostGuard<Sum>::silence(Sum* samples) const {
  const int ceilings[2] = {leading_size(ceilings_[0]), leading_size(ceilings_[parts - 1])};
  for (Index n = 0, end = points_; n < end; ++n) {
    for (int part = 0; part < parts; ++part) {
      Sum& x = samples[n * parts + part];
      x = loudness(x) < ceilings[part] ? x : Sum{};
    }
  }
}

/// An exponent is within the upper 16 bits, and every vector unit has a maximum of those.
template <class Sum>
void HostGuard<Sum>::find_levels(const Sum* samples) {
  using Shorts [[gnu::vector_size(16)]] = short;
  constexpr Index lanes = sizeof(Shorts) / sizeof(Real);
  const auto* const numbers = reinterpret_cast<const Real*>(samples);
  const Index count = 2 * points_;
  Shorts tops{};
  for (Index n = 0; n + lanes <= count; n += lanes) {
    Shorts bits;
    std::memcpy(&bits, numbers + n, sizeof(bits));
    bits &= 0x7fff;
    tops = bits > tops ? bits : tops;
  }
  Real candidates[lanes + 2];
  std::memcpy(candidates, &tops, sizeof(tops));
  std::copy_n(numbers + count - 2, 2, candidates + lanes);
  std::fill_n(levels_, parts, Level<Real>{});
  for (Index n = 0; n < lanes + 2; ++n) {
    int& exponent = levels_[n % parts].exponent;
    exponent = std::max(exponent, Level<Real>::of(leading_bits(candidates[n])).exponent);
  }
}

template <class Sum>
void HostGuard<Sum>::settle_not_finite(Sum* samples) {
  const int infinity = leading_size(Level<Real>::infinity());
  const unsigned char for_nan = nan_settles_ ? nan : not_finite;
  unsigned char* __restrict const marks = marks_;
  for (Index n = 0, end = points_, pitch = pitch_; n < end; ++n) {
    for (int part = 0; part < parts; ++part) {
      const Sum x = samples[n * parts + part];
      marks[part * pitch + n] = (is_nan(x) ? for_nan : 0) | (loudness(x) >= infinity ? not_finite : 0);
    }
  }
  spread();
  revise([](Verdict verdict, unsigned char found) {
    const Verdict spoilt = (found & nan) != 0 ? Verdict::not_a_number : Verdict::direct;
    return verdict == Verdict::open && found != 0 ? spoilt : verdict;
  });
  silence(samples);
  find_levels(samples);
}

template <class Sum>
void HostGuard<Sum>::mark_and_scale(Sum* __restrict samples) const {
  const int floors[2] = {leading_size(levels_[0].floor()), leading_size(levels_[parts - 1].floor())};
  const Real scales[2] = {levels_[0].per_unit(), levels_[parts - 1].per_unit()};
  unsigned char* __restrict const marks = marks_;
  for (Index n = 0, end = points_, pitch = pitch_; n < end; ++n) {
    for (int part = 0; part < parts; ++part) {
      const Sum x = samples[n * parts + part];
      const int mark = (is_zero(x) ? 0 : not_zero) | (loudness(x) >= floors[part] ? loud : 0) |
                       (std::isless(convert<Real>(x), Real{0}) ? negative : 0);
      marks[part * pitch + n] = static_cast<unsigned char>(mark);
      samples[n * parts + part] = multiply<false>(scales[part], x);
    }
  }
}

template <class Sum>
void HostGuard<Sum>::spread() const {
  for (int part = 0; part < parts; ++part) {
    for (int n = 0; n < footprint_.steps; ++n) {
      // Each pass doubles what a point has taken on, up to the step's last distance.
      const Widening& step = footprint_.widenings[n];
      for (Index done = 0; done < step.last;) {
        const Index distance = std::min<Index>(done + step.stride, step.last - done);
        widen(marks_ + part * pitch_, points_, distance);
        done += distance;
      }
    }
  }
}

/// Sets each Verdict to `function(verdict, marks)`.
template <class Sum>
template <class Function>
void HostGuard<Sum>::revise(const Function& function) const {
  Verdict* __restrict const verdicts = verdicts_;
  const unsigned char* __restrict const marks = marks_;
  for (Index n = 0, end = parts * pitch_; n < end; ++n) verdicts[n] = function(verdicts[n], marks[n]);
}

template <class Sum>
unsigned HostGuard<Sum>::count(Verdict first, Verdict last) const {
  constexpr Index lanes = 16;
  unsigned total = 0;
  for (Index begin = 0; begin < parts * pitch_; begin += 255 * lanes) {
    unsigned char counts[lanes] = {};
    for (Index n = begin, end = std::min(begin + 255 * lanes, parts * pitch_); n < end; n += lanes) {
      for (Index lane = 0; lane < lanes; ++lane)
        counts[lane] += static_cast<unsigned char>((verdicts_[n + lane] >= first) & (verdicts_[n + lane] <= last));
    }
    for (const unsigned char some : counts) total += some;
  }
  return total;
}

template class HostGuard<float>;
template class HostGuard<double>;
template class HostGuard<Complex<float>>;
template class HostGuard<Complex<double>>;

}  // namespace faltung::detail::fft
