// Arrays that are not Kokkos Views, and the form in which every array reaches the library.
#pragma once

#include <memory>
#include <type_traits>

#include <faltung/detail/element_traits.hpp>
#include <faltung/detail/list.hpp>
#include <faltung/runtime/buffer.hpp>

namespace faltung {
namespace detail {

/// An array whose rank and element type are run-time values.
struct FALTUNG_API TensorView {
  void* data = nullptr;
  ElementType type = ElementType::float32;
  int element_bytes = 4;
  bool writable = false;
  Indices extents;
  Indices strides;  ///< in elements
  MemorySpace space = MemorySpace::host;
  Device device;
  std::shared_ptr<Storage> storage;  ///< of the Buffer that holds it, if one does

  int rank() const { return static_cast<int>(extents.size()); }
  bool empty() const;

  template <class T>
  static TensorView of(T* data) {
    TensorView view;
    view.data = const_cast<std::remove_const_t<T>*>(data);
    view.type = element_type<Element<T>>();
    view.element_bytes = sizeof(T);
    view.writable = !std::is_const_v<T>;
    return view;
  }

  /// Sets the extents and strides; without strides, the array is row-major. Throws, with `name`, if they make no array.
  void shape(const Indices& given_extents, const Indices* given_strides, const char* name = "tensor");

  /// Looks up where `data` lives.
  void locate();

  /// Puts the lowest element at the start of `bytes`, and takes their location and hazards. Throws if it does not fit.
  void place_in(const Bytes& bytes);
};

/// The offsets, in elements, of the lowest and the highest element of an array that is not empty.
struct Bounds {
  Index lowest = 0;
  Index highest = 0;
};
FALTUNG_API Bounds bounds_of(const TensorView& view);

}  // namespace detail

/// Extents and strides over a Buffer, which it shares, or over memory of the caller's. `tensor` makes one.
template <class T>
class Tensor {
 public:
  using value_type = T;

  Tensor() : state_(detail::TensorView::of(static_cast<T*>(nullptr))) {}

  T* data() const { return static_cast<T*>(state_.data); }
  int rank() const { return state_.rank(); }
  Indices extents() const { return state_.extents; }
  Indices strides() const { return state_.strides; }

  /// The Buffer that it was made from; empty if it was made from a pointer.
  const Buffer<T>& buffer() const { return buffer_; }

 private:
  friend struct detail::Insider;

  Tensor(T* data, const Indices& extents, const Indices* strides) : state_(detail::TensorView::of(data)) {
    state_.shape(extents, strides);
    state_.locate();
  }
  Tensor(const Buffer<T>& buffer, const Indices& extents, const Indices* strides)
      : state_(detail::TensorView::of(buffer.data())), buffer_(buffer) {
    state_.shape(extents, strides);
    state_.place_in(detail::state_of(buffer));
  }

  detail::TensorView state_;
  Buffer<T> buffer_;
};

/// A row-major array at `data`, on the host or a GPU: the runtime looks up which.
template <class T>
Tensor<T> tensor(T* data, const Indices& extents) {
  return detail::Insider::make<Tensor<T>>(data, extents, nullptr);
}

/// An array with element 0 at `data`. Strides are in elements, and may be negative, or zero in an input.
template <class T>
Tensor<T> tensor(T* data, const Indices& extents, const Indices& strides) {
  return detail::Insider::make<Tensor<T>>(data, extents, &strides);
}

/// The same over a Buffer, whose hazards calls then track. Throws if the array does not fit. An axis with a negative
/// stride runs backwards from its far end, so that the lowest element is always the Buffer's first.
template <class T>
Tensor<T> tensor(const Buffer<T>& buffer, const Indices& extents) {
  return detail::Insider::make<Tensor<T>>(buffer, extents, nullptr);
}

template <class T>
Tensor<T> tensor(const Buffer<T>& buffer, const Indices& extents, const Indices& strides) {
  return detail::Insider::make<Tensor<T>>(buffer, extents, &strides);
}

}  // namespace faltung
