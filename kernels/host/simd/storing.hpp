// From a slice of sums to the output, where a sweep cannot write there itself.
#pragma once

#include "kernels/host/simd/staging.hpp"

namespace faltung::detail::host {
namespace {

template <class Set, class Sum, class Weight>
FALTUNG_OUTLINE void renormalize_row(const Storing& storing, Byte* row, Index count) {
  using Arithmetic = Renormalized<Sum, Weight, Set::with_fma>;
  auto* __restrict const sums = reinterpret_cast<Sum*>(row);
  const auto* __restrict const present = reinterpret_cast<const Sum*>(row + storing.layer_pitch);
  const auto* __restrict const absent = reinterpret_cast<const Sum*>(row + 2 * storing.layer_pitch);
  const auto* __restrict const totals = reinterpret_cast<const Weight*>(storing.totals);
  for (Index n = 0; n < count; ++n) {
    sums[n] = Arithmetic::finish({sums[n], convert<Weight>(present[n]), is_zero(absent[n]) ? 0U : 1U}, totals[n]);
  }
}

template <class Set, class Sum>
FALTUNG_OUTLINE void scale_row(const Scaling<Sum, Set::with_fma> scaling, Sum* sums, Index count) {
  for (Index n = 0; n < count; ++n) sums[n] = multiply<Set::with_fma>(scaling.alpha, sums[n]);
}

template <class Set, class Sum>
FALTUNG_OUTLINE void accumulate_row(const Scaling<Sum, Set::with_fma> scaling, Byte* __restrict old,
                                    const Sum* __restrict sums, Index count) {
  for (Index n = 0; n < count; ++n) {
    store(old + n * sizeof(Sum), scaling.accumulated(sums[n], load<Sum>(old + n * sizeof(Sum))));
  }
}

template <class Set, class Sum>
FALTUNG_INLINE void store_row(const RowFormat& format, Byte* array, const Byte* row, Index pixels) {
  const Index count = pixels * format.channels;
  if (format.from_sum != nullptr) {
    format.from_sum(format.dense ? array : format.bounce, row, count);
    if (!format.dense) scatter(format, array, format.bounce, pixels);
  } else if (format.dense) {
    copy_row<Set>(array, row, count * static_cast<Index>(sizeof(Sum)));
  } else {
    scatter(format, array, row, pixels);
  }
}

template <class Set, class Sum>
void store_slice(const Storing& storing, Byte* output, Byte* slice, [[maybe_unused]] bool any_absent) {
  const RowFormat& format = storing.format;
  const auto scaling = Scaling<Sum, Set::with_fma>::of(storing.problem->alpha, storing.problem->beta);
  const Index count = storing.pixels * format.channels;
  for (const Place& place : storing.rows) {
    Byte* const array = output + place.in_array;
    Byte* const row = slice + place.in_slice;
    auto* const sums = reinterpret_cast<Sum*>(row);
    if constexpr (!is_integer<Sum>) {
      if (any_absent && holds_complex(storing.problem->weight_type)) {
        renormalize_row<Set, Sum, Sum>(storing, row, count);
      } else if (any_absent) {
        renormalize_row<Set, Sum, RealOf<Sum>>(storing, row, count);
      }
    }
    if (!scaling.accumulates) {
      if (scaling.scales) scale_row<Set>(scaling, sums, count);
      store_row<Set, Sum>(format, array, row, storing.pixels);
    } else if (storing.accumulate_wide != nullptr) {
      storing.accumulate_wide(storing, array, row);
    } else if (format.dense && format.from_sum == nullptr) {
      accumulate_row<Set>(scaling, array, sums, count);
    } else {
      load_row<Set, Sum>(format, storing.old_row, array, storing.pixels);
      accumulate_row<Set>(scaling, storing.old_row, sums, count);
      store_row<Set, Sum>(format, array, storing.old_row, storing.pixels);
    }
  }
}

}  // namespace
}  // namespace faltung::detail::host
