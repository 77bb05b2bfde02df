// Arrays as the inputs and outputs of the portable kernels.
//
// An input has an `origin` and `load(place)`; `visit(function)` hands out an input that loads without asking for the
// element type again. An output has an `origin`, `store(place, sum)`, `store_quad` for four neighbours along an axis
// that it `is_unit` for, and `visit` as well.
#pragma once

#include <cstdint>
#include <optional>

#include <faltung/detail/portable/place.hpp>

namespace faltung::detail::portable {

/// An array of a standard type T, read as Sum.
template <class Sum, class T>
struct ArrayInput {
  using Place = Offset<Side::input>;

  const T* data;
  Place origin = {};

  FALTUNG_INLINE Sum load(const Place& place) const { return convert<Sum>(data[place.offset]); }

  /// `distance` elements after `place`. Counted in bytes as an Integer, it goes straight into a GPU's load instruction.
  template <class Integer>
  FALTUNG_INLINE Sum load(const Place& place, Integer distance) const {
    const char* first = reinterpret_cast<const char*>(data + place.offset);
    return convert<Sum>(*reinterpret_cast<const T*>(first + distance * Integer{sizeof(T)}));
  }

  template <class Function>
  FALTUNG_INLINE void visit(const Function& function) const {
    function(*this);
  }
};

/// An array whose type only the run time knows. Sum holds its values.
template <class Sum>
struct AnyInput {
  using Place = Offset<Side::input>;

  const void* data;
  ElementType type;
  Place origin = {};

  FALTUNG_INLINE Sum load(const Place& place) const {
    if (type == element_type<Sum>()) return static_cast<const Sum*>(data)[place.offset];
    return converted(data, type, place.offset);
  }

  template <class Function>
  FALTUNG_INLINE void visit(const Function& function) const {
    if (type == element_type<Sum>()) return function(ArrayInput<Sum, Sum>{static_cast<const Sum*>(data)});
    with_type(type, [&](auto tag) {
      using T = typename decltype(tag)::Type;
      if constexpr (!is_same<T, Sum> && (is_long<Sum> ? is_integer<T> : is_same<CommonOf<T, Sum>, Sum>)) {
        function(ArrayInput<Sum, T>{static_cast<const T*>(data)});
      }
    });
  }

  FALTUNG_OUTLINE static Sum converted(const void* data, ElementType type, Index offset) {
    return load_as<Sum>(data, type, offset);
  }
};

/// Stores four sums one at a time.
template <class Output, class Sum>
FALTUNG_INLINE void store_each(const Output& output, const typename Output::Place& place, const Quad<Sum>& sums) {
  FALTUNG_UNROLL
  for (int v = 0; v < 4; ++v) output.store(place.moved(UnitAxis{}, v), sums.at[v]);
}

/// Whether an output can store only one sum at a time.
template <class Output>
inline constexpr bool stores_singly = false;

/// An array of T, which `Scale` writes.
template <class Sum, class T, class Scale>
struct ArrayOutput {
  using Place = Offset<Side::output>;

  T* data;
  Scale scale;
  Place origin = {};

  template <class Along>
  FALTUNG_INLINE bool is_unit(const Along& axis) const {
    return Place::is_unit(axis);
  }

  FALTUNG_INLINE void store(const Place& place, const Sum& sum) const { scale.store(data[place.offset], sum); }

  FALTUNG_INLINE void store_quad(const Place& place, const Quad<Sum>& sums) const {
    if constexpr (is_same<T, Sum>) {
      if (!scale.accumulates && reinterpret_cast<std::uintptr_t>(data + place.offset) % alignof(Quad<T>) == 0) {
        Quad<T> values;
        FALTUNG_UNROLL
        for (int v = 0; v < 4; ++v) values.at[v] = scale.scaled(sums.at[v]);
        *reinterpret_cast<Quad<T>*>(data + place.offset) = values;
        return;
      }
    }
    store_each(*this, place, sums);
  }

  template <class Function>
  FALTUNG_INLINE void visit(const Function& function) const {
    function(*this);
  }
};

/// An array whose type only the run time knows.
template <class Sum, bool with_fma>
struct AnyOutput {
  using Place = Offset<Side::output>;
  using Scale = Scaling<Sum, with_fma>;

  void* data;
  ElementType type;
  Scale scale;
  Place origin = {};

  template <class T>
  FALTUNG_INLINE ArrayOutput<Sum, T, Scale> as() const {
    return {static_cast<T*>(data), scale};
  }

  template <class Along>
  FALTUNG_INLINE bool is_unit(const Along& axis) const {
    return Place::is_unit(axis);
  }

  FALTUNG_INLINE void store(const Place& place, const Sum& sum) const {
    if (type == element_type<Sum>()) return as<Sum>().store(place, sum);
    convert_into(data, type, place.offset, scale, sum);
  }

  FALTUNG_INLINE void store_quad(const Place& place, const Quad<Sum>& sums) const {
    if (type == element_type<Sum>()) return as<Sum>().store_quad(place, sums);
    store_each(*this, place, sums);
  }

  /// Only the commonest outputs get loops of their own, since each costs compile time.
  template <class Function>
  FALTUNG_INLINE void visit(const Function& function) const {
    if (type == element_type<Sum>()) return function(as<Sum>());
    if constexpr (is_same<Sum, float>) {
      if (type == ElementType::uint8) return function(as<unsigned char>());
      if (type == ElementType::uint16) return function(as<unsigned short>());
    }
    function(*this);
  }

  FALTUNG_OUTLINE static void convert_into(void* data, ElementType type, Index offset, Scale scale, Sum sum) {
    scale.store_as(data, type, offset, sum);
  }
};

/// What a kernel works on.
template <class ArithmeticType, class InputType, class OutputType>
struct Work {
  using Arithmetic = ArithmeticType;
  using Input = InputType;
  using Output = OutputType;

  Input input;
  Output output;
  const typename Arithmetic::Weight* weights;
  typename Arithmetic::Sum fill;
};

/// A Work that has no element type left to look up, if `work` has only one; a stream cannot afford that in every turn.
template <class Work>
std::optional<Work> with_fixed_types(const Work& work) {
  return work;
}

template <class Arithmetic, class Sum, bool with_fma>
auto with_fixed_types(const Work<Arithmetic, AnyInput<Sum>, AnyOutput<Sum, with_fma>>& work) {
  using Fixed = Work<Arithmetic, ArrayInput<Sum, Sum>, ArrayOutput<Sum, Sum, Scaling<Sum, with_fma>>>;
  std::optional<Fixed> fixed;
  if (work.input.type == element_type<Sum>() && work.output.type == element_type<Sum>()) {
    fixed = Fixed{{static_cast<const Sum*>(work.input.data)}, work.output.template as<Sum>(), work.weights, work.fill};
  }
  return fixed;
}

/// The Work on arrays of any standard types.
template <class Arithmetic, bool with_fma>
auto standard_work(const Problem& problem, const Operands& operands) {
  using Sum = typename Arithmetic::Sum;
  return Work<Arithmetic, AnyInput<Sum>, AnyOutput<Sum, with_fma>>{
      {operands.input, problem.input_type},
      {operands.output, problem.output_type, Scaling<Sum, with_fma>::of(problem.alpha, problem.beta)},
      static_cast<const typename Arithmetic::Weight*>(operands.weights),
      problem.fill.as<Sum>()};
}

}  // namespace faltung::detail::portable
