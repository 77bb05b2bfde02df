#pragma once

#include <cstddef>
#include <iterator>
#include <span>
#include <type_traits>

#include <faltung/runtime/linkage.hpp>

namespace faltung {

template <class T>
class Buffer;

/// What a piece of work does to a Buffer. `write` includes reading.
enum class Access { read, write };

namespace detail {

using faltung::Access;

/// The untyped state that the copies and slices of a Buffer share: its memory, and its last reads and write.
class Storage;

/// Bytes, and the Storage that they belong to if they are a Buffer's.
struct Region {
  const void* data = nullptr;
  std::size_t bytes = 0;
  Storage* storage = nullptr;
};

template <class T>
inline constexpr bool is_buffer = false;
template <class T>
inline constexpr bool is_buffer<Buffer<T>> = true;

template <class T>
inline constexpr bool is_span = false;
template <class T, std::size_t N>
inline constexpr bool is_span<std::span<T, N>> = true;

/// `data()` and `size()` alone would also take a strided Kokkos View, and a GrowingBuffer without its hazards.
template <class R>
concept Contiguous = std::contiguous_iterator<decltype(std::begin(std::declval<R&>()))>;

/// A Buffer, a span or a named container: a temporary container would be gone before the stream came to it.
template <class R>
concept Memory = is_buffer<std::remove_cvref_t<R>> || is_span<std::remove_cvref_t<R>> ||
    (std::is_lvalue_reference_v<R>&& Contiguous<R>);

template <class R>
using element_t = std::remove_pointer_t<decltype(std::data(std::declval<R&>()))>;

/// `To` can be written and has the element type of `From`.
template <class To, class From>
concept Copyable = Memory<To> && Memory<From> && std::is_same_v<element_t<To>, std::remove_const_t<element_t<From>>> &&
    std::is_trivially_copyable_v<element_t<To>>;

template <class R>
Region region_of(const R& range) {
  Region region{std::data(range), std::size(range) * sizeof(element_t<const R>), nullptr};
  if constexpr (is_buffer<R>) region.storage = state_of(range).storage.get();
  return region;
}

}  // namespace detail
}  // namespace faltung
