// What the generated kernels that gather are written in.
#pragma once

#include <faltung/detail/model/chains.hpp>

#include "kernels/gpu/device/arguments.hpp"
#include "kernels/gpu/device/pack.hpp"

namespace faltung::detail::gpu {

/// `fold` for an index that is at most one fold beyond a side, as far as it may be beyond either.
template <Boundary low, Boundary high, bool may_be_low, bool may_be_high, Index n, class I>
FALTUNG_DEVICE Folded<I> fold_once(I i) {
  constexpr auto below = Edge<Index>::of(low, false, n);
  constexpr auto above = Edge<Index>::of(high, true, n);
  const bool is_low = may_be_low && i < 0;
  const bool is_high = may_be_high && i >= n;
  return {is_low    ? I{below.base} + below.slope * i
          : is_high ? I{above.base} + above.slope * i
                    : i,
          is_low    ? below.sign
          : is_high ? above.sign
                    : 1};
}

/// `fold` for any index from `least` to `most`. It has no branch, since no load can be moved ahead across one.
template <Boundary low, Boundary high, Index n, Index least, Index most, class I>
FALTUNG_DEVICE Folded<I> fold_often(I i) {
  if constexpr (low != Boundary::wrap && !(turns_back(low) && turns_back(high))) {
    const Folded<I> first = fold_once<low, high, turns_back(low), turns_back(high), n>(i);
    const Folded<I> second = fold_once<low, high, !turns_back(low), !turns_back(high), n>(first.index);
    return {second.index, first.sign * second.sign};
  } else {
    constexpr Index low_gap = gap_of(low, n);
    constexpr Index high_gap = gap_of(high, n);
    constexpr Index period = low == Boundary::wrap ? n : 2 * n - low_gap - high_gap;
    constexpr Index shift = round_up(greater<Index>(-least, 0), 2 * period);
    constexpr bool is_narrow = shift + greater<Index>(most, 0) + period < Index{1} << 32;
    using Unsigned = Conditional<is_narrow, unsigned, UInt64>;
    const Unsigned shifted = static_cast<Unsigned>(i) + Unsigned{shift};
    const Unsigned within = shifted % Unsigned{period};
    // How often it has turned at each side. A mirror's own sample comes before the turn.
    const Unsigned lows = (shifted - (i > 0 ? Unsigned{low_gap} : 0)) / Unsigned{period};
    const Unsigned highs = (shifted + Unsigned{period - n} + (i < 0 ? Unsigned{high_gap} : 0)) / Unsigned{period};
    return {static_cast<I>(low == Boundary::wrap ? within : lesser(within, Unsigned{2 * n - 1 - high_gap} - within)),
            ((is_odd(low) ? lows : 0) + (is_odd(high) ? highs : 0)) % 2 == 0 ? 1 : -1};
  }
}

template <bool scales, bool accumulates, class Output, class Sum>
FALTUNG_DEVICE void put(const GatherArguments& arguments, Output& output, const Sum& sum) {
  if constexpr (accumulates) {
    output = Scaling<Sum>{arguments.alpha.as<Sum>(), arguments.beta.as<Sum>(), scales, true}.accumulated(sum, output);
  } else if constexpr (scales) {
    output = convert_fast<Output>(multiply(arguments.alpha.as<Sum>(), sum));
  } else {
    output = convert_fast<Output>(sum);
  }
}

}  // namespace faltung::detail::gpu
