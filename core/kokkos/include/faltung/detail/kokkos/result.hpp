// Allocates the View that a call returns.
#pragma once

#include <faltung/detail/kokkos/views.hpp>
#include <faltung/detail/result.hpp>

namespace faltung::detail {

template <std::floating_point Real>
struct OtherComplex<Real> : Tag<Kokkos::complex<Real>> {};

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

}  // namespace faltung::detail
