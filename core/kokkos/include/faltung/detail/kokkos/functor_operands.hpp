// Sources, sinks and arrays of unusual types as the inputs and outputs of the portable kernels.
#pragma once

#include <utility>

#include <faltung/detail/kokkos/unusual.hpp>
#include <faltung/detail/kokkos/views.hpp>
#include <faltung/detail/portable/arrays.hpp>

namespace faltung::detail::portable {

/// Whether the first index of an operand is known to run fastest in memory.
template <class Operand>
constexpr bool is_layout_left() {
  if constexpr (is_source<Operand> || is_sink<Operand>) {
    return is_layout_left<decltype(Operand::view)>();
  } else if constexpr (KokkosView<Operand>) {
    return is_same<typename Operand::array_layout, Kokkos::LayoutLeft>;
  } else {
    return false;
  }
}

template <class View>
using IndicesOf = UserIndices<int{View::rank}, is_layout_left<View>() ? 0 : greater(int{View::rank} - 1, 0)>;

template <class View>
using AxesOf = std::make_index_sequence<View::rank>;

template <class Functor, class Place, std::size_t... axes, class... Rest>
FALTUNG_INLINE decltype(auto) call_at(const Functor& functor, const Place& place, std::index_sequence<axes...> /*axes*/,
                                      const Rest&... rest) {
  return functor(Index{place.index[axes]}..., Rest(rest)...);
}

template <class Functor, class Value, std::size_t... axes>
constexpr bool takes_value(std::index_sequence<axes...> /*axes*/) {
  return std::is_invocable_v<const Functor&, IndexAt<axes>..., Value>;
}

template <class Sum, class View, class Functor>
struct SourceInput {
  using Place = IndicesOf<View>;

  Functor functor;
  Place origin;

  FALTUNG_INLINE Sum load(const Place& place) const {
    return made_from<Sum, SourceValue<View, Functor>>(call_at(functor, place, AxesOf<View>{}));
  }

  template <class Function>
  FALTUNG_INLINE void visit(const Function& function) const {
    function(*this);
  }
};

/// An array whose elements or sums are unusual, for the general kernel.
template <class Sum, class T>
struct UnusualInput {
  using Place = Offset<Side::input>;

  const T* data;
  Place origin = {};

  FALTUNG_INLINE Sum load(const Place& place) const { return made_from<Sum>(data[place.offset]); }

  template <class Function>
  FALTUNG_INLINE void visit(const Function& function) const {
    function(*this);
  }
};

/// The functor gets the scaled sum as a Value.
template <class Sum, class Value, class Scale, class View, class Functor>
struct SinkOutput {
  using Place = IndicesOf<View>;

  Functor functor;
  Scale scale;
  Place origin;

  FALTUNG_INLINE void store(const Place& place, const Sum& sum) const {
    call_at(functor, place, AxesOf<View>{}, made_from<Value>(scale.scaled(sum)));
  }
  FALTUNG_INLINE void store_quad(const Place& place, const Quad<Sum>& sums) const { store_each(*this, place, sums); }
};

/// Writes to `output`, or else raw sums to the workspace `sums` if that is not null. One kernel serves both, which
/// halves the time that a fused call takes to compile.
template <class Sum, class Output>
struct StageableOutput {
  struct Place {
    typename Output::Place direct;
    Offset<Side::output> staged;

    template <class Along>
    FALTUNG_INLINE Place moved(const Along& axis, Index i) const {
      return {direct.moved(axis, i), staged.moved(axis, i)};
    }
    FALTUNG_INLINE Place narrowed() const { return {direct.narrowed(), staged}; }
  };

  /// The two halves as outputs of their own.
  struct Direct {
    const Output& output;
    FALTUNG_INLINE void store(const Place& place, const Sum& sum) const { output.store(place.direct, sum); }
  };
  struct Staged {
    using Place = StageableOutput::Place;
    Sum* sums;
    FALTUNG_INLINE void store(const Place& place, const Sum& sum) const { new (sums + place.staged.offset) Sum(sum); }
  };

  Output output;
  Sum* sums;
  Place origin = {output.origin, {}};

  template <class Along>
  FALTUNG_INLINE bool is_unit(const Along& axis) const {
    return sums == nullptr ? Output::Place::is_unit(axis) : Offset<Side::output>::is_unit(axis);
  }

  template <class Function>
  FALTUNG_INLINE void visit(const Function& function) const {
    sums == nullptr ? function(Direct{output}) : function(Staged{sums});
  }

  FALTUNG_INLINE void store(const Place& place, const Sum& sum) const {
    sums == nullptr ? output.store(place.direct, sum) : Staged{sums}.store(place, sum);
  }
  FALTUNG_INLINE void store_quad(const Place& place, const Quad<Sum>& quad) const {
    sums == nullptr ? output.store_quad(place.direct, quad) : store_each(Staged{sums}, place, quad);
  }
};

template <class Sum, class... Sink>
inline constexpr bool stores_singly<StageableOutput<Sum, SinkOutput<Sum, Sink...>>> = true;

}  // namespace faltung::detail::portable
