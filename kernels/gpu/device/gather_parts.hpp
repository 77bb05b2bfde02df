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
