// The short lists that options and tensors are made of.
#pragma once

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <iterator>

#include <faltung/detail/model/basics.hpp>
#include <faltung/runtime/linkage.hpp>

namespace faltung {
namespace detail {

[[noreturn]] FALTUNG_API void throw_list_too_long();

namespace exposed {

/// Takes any integer, so that a braced list may mix `int` and `size_t` without narrowing errors.
struct AnyIndex {
  template <std::integral I>
  constexpr AnyIndex(I i) : value(static_cast<Index>(i)) {}
  constexpr operator Index() const { return value; }
  Index value;
};

/// At most max_rank values of T, held in place. It is made from one value, a braced list or a container of whatever
/// converts to `Given`.
template <class T, class Given = T>
class List {
 public:
  using value_type = T;

  constexpr List() = default;

  template <std::convertible_to<Given> U>
  constexpr List(const U& value) {
    push_back(Given(value));
  }

  constexpr List(std::initializer_list<Given> values) {
    for (const Given& value : values) push_back(value);
  }

  template <class Container>
  requires requires(const Container& values) {
    { *std::begin(values) } -> std::convertible_to<Given>;
  }
  constexpr List(const Container& values) {
    for (const auto& value : values) push_back(Given(value));
  }

  constexpr void push_back(const T& value) {
    if (size_ == max_rank) throw_list_too_long();
    values_[size_++] = value;
  }

  constexpr std::size_t size() const { return size_; }
  constexpr bool empty() const { return size_ == 0; }
  constexpr T& operator[](std::size_t i) { return values_[i]; }
  constexpr const T& operator[](std::size_t i) const { return values_[i]; }
  constexpr T* begin() { return values_; }
  constexpr T* end() { return values_ + size_; }
  constexpr const T* begin() const { return values_; }
  constexpr const T* end() const { return values_ + size_; }

  friend constexpr bool operator==(const List& a, const List& b) {
    bool equal = a.size_ == b.size_;
    for (std::size_t i = 0; equal && i < a.size_; ++i) equal = a[i] == b[i];
    return equal;
  }

 private:
  T values_[max_rank] = {};
  std::size_t size_ = 0;
};

}  // namespace exposed
}  // namespace detail

/// Up to eight integers, such as extents, strides or axes: `3`, `{h, w}` or a container, of any integer types.
using Indices = detail::List<Index, detail::AnyIndex>;

}  // namespace faltung
