// Views, and the sources and sinks over them, as operands.
#pragma once

#include <utility>

#include <faltung/detail/kokkos/compat.hpp>
#include <faltung/detail/operand.hpp>

namespace faltung::detail {

template <class T>
concept KokkosView = Kokkos::is_view<T>::value;

/// The extents that the data type `T**[a][b]` of a View fixes, which are its last.
template <class Data, std::size_t rank, std::size_t... fixed>
constexpr std::array<Index, rank> fixed_extents(std::index_sequence<fixed...> /*axes*/) {
  std::array<Index, rank> extents{};
  ((extents[rank - sizeof...(fixed) + fixed] = std::extent_v<Data, fixed>), ...);
  return extents;
}

template <KokkosView View>
struct Operand<View> {
  static constexpr bool valid = true;
  using Value = typename View::value_type;
  template <class Space>
  static constexpr bool reachable = Kokkos::SpaceAccessibility<Space, typename View::memory_space>::accessible;
  static constexpr bool host_reaches = reachable<Kokkos::HostSpace>;
  static constexpr auto static_extents = fixed_extents<typename View::data_type, View::rank>(
      std::make_index_sequence<std::rank_v<typename View::data_type>>{});

  static TensorView erase(const View& view) {
    TensorView erased = TensorView::of(view.data());
    Indices extents;
    Indices strides;
    for (int a = 0; a < static_cast<int>(View::rank); ++a) {
      extents.push_back(static_cast<Index>(view.extent(a)));
      strides.push_back(static_cast<Index>(view.stride(a)));
    }
    erased.shape(extents, &strides, "View");
    if (!is_same<typename View::memory_space, Kokkos::HostSpace>) erased.locate();
    if (!host_reaches) erased.space = MemorySpace::device;
    return erased;
  }
};

/// Goes through a class, since nvcc resolves a plain alias before it expands a pack of them.
template <std::size_t>
struct IndexType {
  using Type = Index;
};
template <std::size_t axis>
using IndexAt = typename IndexType<axis>::Type;

template <class Functor, std::size_t... axes>
auto value_at(std::index_sequence<axes...>) -> std::invoke_result_t<const Functor&, IndexAt<axes>...>;

/// The type of `functor(i, j, ...)` with an index for each axis of View. It may be a device function, so this is the
/// only way in which the host looks at it.
template <class View, class Functor>
using SourceValue = std::remove_cvref_t<decltype(value_at<Functor>(std::make_index_sequence<View::rank>{}))>;

template <class Functor, std::size_t... axes>
constexpr bool takes_indices(std::index_sequence<axes...> /*axes*/) {
  return std::is_invocable_v<const Functor&, IndexAt<axes>...>;
}

/// Whether there is a SourceValue. nvcc finds a requires-expression that asks this false.
template <class View, class Functor>
inline constexpr bool gives_values = takes_indices<Functor>(std::make_index_sequence<View::rank>{});

template <KokkosView View, class Functor>
requires gives_values<View, Functor>
struct Operand<FusedSource<View, Functor>> : Operand<View> {
  using Value = const SourceValue<View, Functor>;
  template <class Space>
  static constexpr bool reachable = true;
  static constexpr bool host_reaches = true;

  static TensorView erase(const FusedSource<View, Functor>& source) {
    TensorView erased = Operand<View>::erase(source.view);
    erased.type = element_type<Element<Value>>();
    return erased;
  }
};

template <KokkosView View, class Functor>
struct Operand<FusedSink<View, Functor>> : Operand<View> {
  template <class Space>
  static constexpr bool reachable = true;

  static TensorView erase(const FusedSink<View, Functor>& sink) { return Operand<View>::erase(sink.view); }
};

}  // namespace faltung::detail
