// Allocates the output of a call that was given none.
#pragma once

#include <complex>
#include <cstdint>
#include <utility>

#include <faltung/detail/checks.hpp>

namespace faltung::detail {

/// The result of a call whose complex numbers are not the standard library's. With Kokkos, it is Kokkos's.
template <class Real>
struct OtherComplex : Tag<std::complex<Real>> {};

/// The type of the sums, as a user would name it. Complex sums are of the input's kind, or else of the weights'.
template <class Sample, class Weight>
constexpr auto result_value() {
  static_assert(!std::is_void_v<Sample> && !std::is_void_v<Weight>);
  if constexpr (!is_standard<Sample> || !is_standard<Weight>) {
    return Tag<std::remove_cvref_t<decltype(std::declval<Weight>() * std::declval<Sample>())>>{};
  } else {
    using Sum = ResultOf<Element<Sample>, Element<Weight>>;
    using Given = Conditional<ComplexNumber<Sample>, Sample, Weight>;
    using Real = RealOf<Sum>;
    constexpr bool from_std = is_same<Given, std::complex<float>> || is_same<Given, std::complex<double>>;
    if constexpr (is_complex<Sum>) {
      return Tag<Conditional<from_std, std::complex<Real>, typename OtherComplex<Real>::Type>>{};
    } else {
      return Tag<Conditional<is_same<Sum, UInt64>, std::uint64_t, Conditional<is_integer<Sum>, std::int64_t, Sum>>>{};
    }
  }
}

/// A row-major Tensor with a Buffer of its own.
template <class Value, class Exec, class T>
Tensor<Value> allocate_like(const Exec& exec, const Tensor<T>& /*input*/, const Indices& extents, bool zeroed) {
  const StreamRef stream = SpaceOf<Exec>(exec).executor().require_stream("a Tensor result");
  std::size_t count = 1;
  for (const Index extent : extents) count = checked_bytes(count, extent);
  return tensor(zeroed ? Buffer<Value>::zeroed(stream, count) : Buffer<Value>(stream, count), extents);
}

}  // namespace faltung::detail
