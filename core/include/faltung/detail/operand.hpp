// What the library knows of an operand's type, and how the operand becomes a TensorView.
#pragma once

#include <array>
#include <type_traits>

#include <faltung/functors.hpp>
#include <faltung/tensor.hpp>

namespace faltung::detail {

/// `Value` is the type of the operand's values, const if they cannot be written, or void if only the run time knows it.
/// `reachable<Space>` is false if its type tells that the execution space cannot reach it, and `host_reaches` likewise.
/// `static_extents` has an entry for each axis if the type tells the rank, which is 0 where it does not tell the
/// extent.
template <class T>
struct Operand {
  static constexpr bool valid = false;
};

struct RunTimeOperand {
  static constexpr bool valid = true;
  template <class Space>
  static constexpr bool reachable = true;
  static constexpr bool host_reaches = true;
  static constexpr std::array<Index, 0> static_extents{};
};

template <>
struct Operand<TensorView> : RunTimeOperand {
  using Value = void;
  static const TensorView& erase(const TensorView& view) { return view; }
};

template <class T>
struct Operand<Tensor<T>> : RunTimeOperand {
  using Value = T;
  static const TensorView& erase(const Tensor<T>& tensor) { return state_of(tensor); }
};

template <class T>
using ValueOf = std::remove_const_t<typename Operand<T>::Value>;

template <class T>
decltype(auto) erase(const T& operand) {
  return Operand<T>::erase(operand);
}

}  // namespace faltung::detail
