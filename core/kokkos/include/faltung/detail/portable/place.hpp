// How a kernel names an element of an operand: by its offset in an array, or by the caller's indices for a functor.
//
// Both kinds of place move along anything that has the strides and the `user_axis` of an Axis, so a kernel is written
// once for arrays and functors.
#pragma once

#include <faltung/detail/model/problem.hpp>

namespace faltung::detail::portable {

enum class Side { input, output };

/// Stands in for an axis that a place `is_unit` for, so that the compiler sees neighbours as neighbours.
struct UnitAxis {};

template <Side side>
struct Offset {
  Index offset = 0;

  template <class Along>
  FALTUNG_INLINE static auto stride(const Along& axis) {
    return side == Side::input ? axis.input_stride : axis.output_stride;
  }
  template <class Along>
  FALTUNG_INLINE static bool is_unit(const Along& axis) {
    return stride(axis) == 1;
  }

  template <class Along>
  FALTUNG_INLINE Offset moved(const Along& axis, Index i) const {
    return {offset + i * stride(axis)};
  }
  FALTUNG_INLINE Offset moved(UnitAxis /*axis*/, Index i) const { return {offset + i}; }
  FALTUNG_INLINE Offset narrowed() const { return *this; }

  /// A move within a plane, which a GPU thread keeps in as few registers as it can. It must fit in an Integer.
  template <class Integer>
  struct Shift {
    Integer distance;

    template <class Along>
    FALTUNG_INLINE static Shift by(const Along& rows, int y, const Along& columns, int x) {
      return {static_cast<Integer>(y) * stride(rows) + static_cast<Integer>(x) * stride(columns)};
    }
    /// On to sample number `n` of a tile, which is in `row`.
    template <class Along>
    FALTUNG_INLINE Shift further(const Along& rows, const Along& columns, int n, int row, int pitch) const {
      const auto along = static_cast<Integer>(stride(columns));
      return {distance + n * along + row * (static_cast<Integer>(stride(rows)) - pitch * along)};
    }
    template <class Input, class Along>
    FALTUNG_INLINE auto load(const Input& input, const Offset& plane, const Along& /*rows*/,
                             const Along& /*columns*/) const {
      return input.load(plane, distance);
    }
  };
};

/// `unit` is the axis along which the functor's View is expected to be contiguous.
template <int rank, int unit>
struct UserIndices {
  Index index[greater(rank, 1)] = {};

  /// The caller's indices of element 0 of the Problem.
  static UserIndices origin(const Problem& problem, Side side) {
    UserIndices place;
    for (int a = 0; a < problem.rank; ++a) {
      const Axis& axis = problem.axes[a];
      if (side == Side::output || !axis.filtered) place = place.moved(axis, axis.first_index);
    }
    return place;
  }

  template <class Along>
  FALTUNG_INLINE static bool is_unit(const Along& axis) {
    return axis.user_axis == unit;
  }

  // Every index is touched, since a run-time subscript would move them all out of a GPU's registers.
  template <class Along>
  FALTUNG_INLINE UserIndices moved(const Along& axis, Index i) const {
    UserIndices place = *this;
    FALTUNG_UNROLL
    for (int a = 0; a < rank; ++a) place.index[a] += a == axis.user_axis ? i : 0;
    return place;
  }
  FALTUNG_INLINE UserIndices moved(UnitAxis /*axis*/, Index i) const {
    UserIndices place = *this;
    place.index[unit] += i;
    return place;
  }

  /// The same place, in a tile. The compiler learns that the indices fit in 32 bits, which halves a GPU's work on them.
  FALTUNG_INLINE UserIndices narrowed() const {
    UserIndices place;
    FALTUNG_UNROLL
    for (int a = 0; a < rank; ++a) place.index[a] = static_cast<unsigned>(index[a]);
    return place;
  }

  template <class Integer>
  struct Shift {
    int y;
    int x;

    template <class Along>
    FALTUNG_INLINE static Shift by(const Along& /*rows*/, int y, const Along& /*columns*/, int x) {
      return {y, x};
    }
    template <class Along>
    FALTUNG_INLINE Shift further(const Along& /*rows*/, const Along& /*columns*/, int n, int row, int pitch) const {
      return {y + row, x + n - row * pitch};
    }
    template <class Input, class Along>
    FALTUNG_INLINE auto load(const Input& input, const UserIndices& plane, const Along& rows,
                             const Along& columns) const {
      return input.load(plane.moved(rows, y).moved(columns, x).narrowed());
    }
  };
};

/// Four neighbours along a row, which a GPU thread loads or stores in accesses of 16 bytes.
template <class T>
struct alignas(greater<int>(16, alignof(T))) Quad {
  T at[4];
};

}  // namespace faltung::detail::portable
