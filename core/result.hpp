// Allocates the output of a call that was given none.
#pragma once

#include <complex>
#include <cstdint>
#include <utility>

#include <faltung/core/checks.hpp>

namespace faltung::detail {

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
      return Tag<Conditional<from_std, std::complex<Real>, Kokkos::complex<Real>>>{};
    } else {
      return Tag<Conditional<is_same<Sum, UInt64>, std::uint64_t, Conditional<is_integer<Sum>, std::int64_t, Sum>>>{};
    }
  }
}

template <class T, std::size_t rank>
struct Pointers {
  using Type = typename Pointers<T*, rank - 1>::Type;
};
template <class T>
struct Pointers<T, 0> {
  using Type = T;
};

/// A View in the input's memory space and layout, or that space's own layout for a strided input.
template <class Value, class Exec, KokkosView Input>
auto allocate_like(const Exec& exec, const Input& /*input*/, const Indices& extents, bool zeroed) {
  using Memory = typename Input::memory_space;
  using Layout = Conditional<is_same<typename Input::array_layout, Kokkos::LayoutStride>,
                             typename Memory::execution_space::array_layout, typename Input::array_layout>;
  constexpr std::size_t rank = Input::rank;
  using Result = Kokkos::View<typename Pointers<Value, rank>::Type, Layout, Memory>;
  const auto make = [&]<std::size_t... axes>(const auto& properties, std::index_sequence<axes...>) {
    return Result(properties, static_cast<std::size_t>(extents[axes])...);
  };
  const std::string label = "faltung::result";
  const std::make_index_sequence<rank> axes;
  Result result;
  host::with_live_threads([&] {
    if constexpr (ExecutionSpace<Exec>) {
      result = zeroed || !is_standard<Value> ? make(Kokkos::view_alloc(exec, label), axes)
                                             : make(Kokkos::view_alloc(exec, Kokkos::WithoutInitializing, label), axes);
    } else {
      result = make(label, axes);
    }
  });
  return result;
}

/// A source's View only gives the shape: its memory may be elsewhere.
template <class Value, class Exec, class View, class Functor>
auto allocate_like(const Exec& exec, const FusedSource<View, Functor>& /*input*/, const Indices& extents, bool zeroed) {
  using Memory = Conditional<reaches<Exec, View>(), typename View::memory_space, typename Exec::memory_space>;
  using Like = Kokkos::View<typename View::data_type, typename View::array_layout, Memory>;
  return allocate_like<Value>(exec, Like(), extents, zeroed);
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
