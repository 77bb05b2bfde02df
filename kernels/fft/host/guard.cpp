// Every loop here runs over a whole tile without branches, so that it vectorises.
#include "kernels/fft/host/guard.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "kernels/host/vectorized.hpp"

namespace faltung::detail::fft {
namespace {

enum Mark : unsigned char {
  not_zero = 1,
  loud = 2,
  negative = 4,
};

/// The numbers of a tile are looked at in groups, which have every few of a run of this many.
constexpr Index run_length = 256;

using Shorts [[gnu::vector_size(16), gnu::aligned(1), gnu::may_alias]] = short;

Shorts greater_sizes(Shorts sizes, const void* numbers) {
  const Shorts others = *static_cast<const Shorts*>(numbers) & 0x7fff;
  return sizes > others ? sizes : others;
}

/// Writes the top of each group of `count` numbers, of which only the exponent is right, and returns how many there
/// are. An exponent is within the upper 16 bits, and every vector unit has a maximum of those.
template <class Real>
Index find_tops(const Real* __restrict numbers, Index count, Real* __restrict tops) {
  constexpr Index lanes = 32 / sizeof(Real);
  Index groups = 0;
  for (Index first = 0; first + lanes <= count; first += run_length, groups += lanes) {
    Shorts most[2] = {};
    for (Index n = first, end = std::min(first + run_length, count); n + lanes <= end; n += lanes) {
      most[0] = greater_sizes(most[0], numbers + n);
      most[1] = greater_sizes(most[1], numbers + n + lanes / 2);
    }
    *reinterpret_cast<Shorts*>(tops + groups) = most[0];
    *reinterpret_cast<Shorts*>(tops + groups + lanes / 2) = most[1];
  }
  return std::copy(numbers + count / lanes * lanes, numbers + count, tops + groups) - tops;
}

template <class Real>
int exponent_of(Real x) {
  return Level<Real>::of(leading_bits(x)).exponent;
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
      renormalizes_(problem.renormalize) {
  std::fill_n(ceilings_, parts, Level<Real>::infinity());
  std::fill_n(verdicts_, parts * pitch_, Verdict::none);
}

template <class Sum>
bool HostGuard<Sum>::next(Sum* samples, Sum* points) {
  return host::vectorized([&] { return look(samples, points); });
}

template <class Sum>
float HostGuard<Sum>::cost(float slowness) const {
  return ledger_.spent() +
         (is_first_ && suits_ ? 0 : slowness * static_cast<float>(count(Verdict::direct, Verdict::direct)));
}

template <class Sum>
bool HostGuard<Sum>::look(Sum* samples, Sum* __restrict points) {
  if (!suits_) {
    revise([](Verdict verdict, unsigned char) { return verdict == Verdict::open ? Verdict::direct : verdict; });
    return has_open_ = false;
  }
  if (is_first_) {
    begin(samples);
  } else {
    revise([](Verdict verdict, unsigned char) { return verdict > Verdict::direct ? Verdict::none : verdict; });
    ledger_.book(0.25F * footprint_.transform_cost);  // for loading again, and for rows that are stored in parts
  }
  do {
    if (!is_first_) {
      silence(samples);
      find_levels(samples);
    }
    mark(samples);
    spread();
    if (!decide()) continue;
    const Real scales[2] = {levels_[0].per_unit(), levels_[parts - 1].per_unit()};
    for (Index n = 0, end = points_; n < end; ++n) {
      for (int part = 0; part < parts; ++part)
        points[n * parts + part] = multiply<false>(scales[part], samples[part * end + n]);
    }
    return true;
  } while (has_open_);
  return false;
}

/// Sees to the NaNs, the outliers and the infinities, and finds the first levels.
template <class Sum>
void HostGuard<Sum>::begin(Sum* samples) {
  const auto is_finite = [&] { return levels_[0].is_finite() && levels_[parts - 1].is_finite(); };
  bool is_even = find_levels(samples);
  if (!is_finite() && (!is_complex<Sum> || renormalizes_)) {
    settle_not_finite(samples, false);
    is_even = find_levels(samples);
  }
  if (is_even && is_finite()) return;
  bool has_peeled = false;
  for (int part = 0; part < parts; ++part) has_peeled = peel(samples + part * points_, part) || has_peeled;
  if (has_peeled) find_levels(samples);
  if (is_finite()) return;
  settle_not_finite(samples, true);
  find_levels(samples);
}

template <class Sum>
void HostGuard<Sum>::silence(Sum* samples) const {
  for (int part = 0; part < parts; ++part) {
    const Real ceiling = ceilings_[part];
    std::transform(samples + part * points_, samples + (part + 1) * points_, samples + part * points_,
                   [=](const Sum& x) { return leading_size(x) < leading_size(ceiling) ? x : Sum{}; });
  }
}

/// Returns whether many groups of each tile have a loud sample. The marks are lost.
template <class Sum>
bool HostGuard<Sum>::find_levels(const Sum* samples) {
  bool is_even = true;
  auto* const tops = reinterpret_cast<Real*>(marks_);
  for (int part = 0; part < parts; ++part) {
    const Index groups = find_tops(reinterpret_cast<const Real*>(samples + part * points_), 2 * points_ / parts, tops);
    int top = 0;
    for (Index n = 0; n < groups; ++n) top = std::max(top, exponent_of(tops[n]));
    levels_[part] = {top};
    const auto is_loud = [&](Real x) { return exponent_of(x) > top - Level<Real>::octaves + 1; };
    is_even = is_even && std::count_if(tops, tops + groups, is_loud) > groups / 8;
  }
  return is_even;
}

/// Sets the NaNs to 0, and the `infinities` too, and gives a Verdict to the outputs that they reach.
template <class Sum>
void HostGuard<Sum>::settle_not_finite(Sum* samples, bool infinities) {
  const int infinity = leading_size(Level<Real>::infinity());
  bool has_any = false;
  for (int part = 0; part < parts; ++part) {
    Sum* __restrict const tile = samples + part * points_;
    unsigned char* __restrict const marks = marks_ + part * pitch_;
    for (Index n = 0, end = points_; n < end; ++n) {
      const bool is_found = (infinities & (leading_size(tile[n]) >= infinity)) | is_nan(tile[n]);
      marks[n] = is_found ? 1 : 0;
      tile[n] = is_found ? Sum{} : tile[n];
    }
    has_any = has_any || std::memchr(marks, 1, static_cast<unsigned>(points_)) != nullptr;
  }
  if (!has_any) return;
  ledger_.book(0.3F * footprint_.transform_cost);
  spread();
  const Verdict spoilt = infinities || renormalizes_ ? Verdict::direct : Verdict::not_a_number;
  revise([=](Verdict verdict, unsigned char found) {
    return (verdict == Verdict::open) & (found != 0) ? spoilt : verdict;
  });
}

/// Takes out the samples that only a few groups of a tile have the like of, if they are few. Returns whether it did.
template <class Sum>
bool HostGuard<Sum>::peel(Sum* samples, int part) {
  auto* const tops = reinterpret_cast<Real*>(marks_);
  const Index groups = find_tops(reinterpret_cast<const Real*>(samples), 2 * points_ / parts, tops);
  std::nth_element(tops, tops + groups / 8, tops + groups,
                   [](Real a, Real b) { return exponent_of(a) > exponent_of(b); });
  const int bulk = exponent_of(tops[groups / 8]);
  if (!levels_[part].has_outliers_above(bulk)) return false;

  const Real ceiling = Level<Real>::around(bulk).ceiling();
  unsigned char* __restrict const marks = marks_;
  Index count = 0;
  for (Index n = 0, end = points_; n < end; ++n)
    marks[n] = (leading_size(samples[n]) >= leading_size(ceiling)) & !is_zero(samples[n]) ? 1 : 0;
  const auto next_after = [&](Index n) {
    const void* found =
        n + 1 < points_ ? std::memchr(marks + n + 1, 1, static_cast<unsigned>(points_ - n - 1)) : nullptr;
    return found == nullptr ? points_ : static_cast<const unsigned char*>(found) - marks;
  };
  const Index most = std::min<Index>(points_ / 256, 1024);
  for (Index n = next_after(-1); n < points_ && count <= most; n = next_after(n)) ++count;
  if (count > most) return false;
  for (Index n = next_after(-1); n < points_; n = next_after(n)) {
    outliers_.push_back({std::exchange(samples[n], Sum{}), static_cast<unsigned>(part * points_ + n)});
  }
  ceilings_[part] = ceiling;
  ledger_.book(0.15F * footprint_.transform_cost);
  return true;
}

template <class Sum>
void HostGuard<Sum>::mark(const Sum* samples) const {
  for (int part = 0; part < parts; ++part) {
    const int floor = leading_size(levels_[part].floor());
    const Sum* __restrict const tile = samples + part * points_;
    unsigned char* __restrict const marks = marks_ + part * pitch_;
    for (Index n = 0, end = points_; n < end; ++n) {
      const Sum x = tile[n];
      marks[n] = static_cast<unsigned char>((is_zero(x) ? 0 : not_zero) | (leading_size(x) >= floor ? loud : 0) |
                                            (convert<Real>(x) < 0 ? negative : 0));
    }
  }
}

/// Settles what the marks allow, and returns whether that is worth a transform. If not, it is summed directly.
template <class Sum>
bool HostGuard<Sum>::decide() {
  using enum Verdict;
  const Verdict unsigned_sum = keeps_signs_ ? transform_at_least_zero : transform;
  revise([=](Verdict verdict, unsigned char marks) {
    const Verdict taken = (marks & negative) != 0 ? transform : unsigned_sum;
    const Verdict left = (marks & not_zero) != 0 ? open : zero;
    const Verdict settled = (marks & loud) != 0 ? taken : left;
    return verdict == open ? settled : verdict;
  });
  const auto has = [&](Verdict verdict) {
    return std::memchr(verdicts_, static_cast<int>(verdict),
                       static_cast<std::size_t>(parts) * static_cast<unsigned>(pitch_)) != nullptr;
  };
  if (is_first_ && !has(open) && !has(direct)) {
    has_open_ = false;
    ledger_.book(footprint_.transform_cost);
    return has(unsigned_sum) || has(transform);
  }

  const unsigned taken = count(transform, transform_at_least_zero);
  const unsigned left = count(open, open);
  if (std::exchange(is_first_, false)) ledger_.open(taken + left);
  const bool transforms = ledger_.affords(footprint_.transform_cost, taken, false);
  has_open_ = left > 0 && (levels_[0].exponent > 0 || levels_[parts - 1].exponent > 0) &&
              !ledger_.is_spent(footprint_.transform_cost, left);
  for (int part = 0; part < parts; ++part) ceilings_[part] = std::min(ceilings_[part], levels_[part].floor());
  revise([refused = !transforms, closed = !has_open_](Verdict verdict, unsigned char) {
    const bool is_taken = (verdict == transform) | (verdict == transform_at_least_zero);
    return (refused & is_taken) | (closed & (verdict == open)) ? direct : verdict;
  });
  return transforms;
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
