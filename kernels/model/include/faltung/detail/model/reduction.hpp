// What a reduction computes, written once for the host and the GPUs.
#pragma once

#include <faltung/detail/model/arithmetic.hpp>

namespace faltung {

enum class Reduction {
  sum,
  min,
  max,
  norm2,  ///< the square root of the sum of the squared magnitudes
};

namespace detail::reduction {

/// A reduction in canonical form: the axes are sorted, the fastest first, merged where they can be, and none runs
/// backwards. There is at least one, and only the first can be empty.
struct Job {
  Reduction operation = Reduction::sum;
  ElementType type = ElementType::float32;
  ElementType result_type = ElementType::float32;
  int rank = 0;
  const void* data = nullptr;
  void* result = nullptr;
  Index extents[max_rank] = {};
  Index strides[max_rank] = {};

  /// A row is a run along axis 0.
  FALTUNG_INLINE Index rows() const {
    Index count = 1;
    for (int a = 1; a < rank; ++a) count *= extents[a];
    return count;
  }

  FALTUNG_INLINE Index size() const { return rows() * extents[0]; }

  FALTUNG_INLINE Index row_offset(Index row) const {
    Index offset = 0;
    for (int a = 1; a < rank; row /= extents[a++]) offset += row % extents[a] * strides[a];
    return offset;
  }
};

/// A type that holds every value of T.
template <class T>
using Wide =
    Conditional<is_integer<T>, Conditional<is_same<T, UInt64>, UInt64, Conditional<sizeof(T) <= 2, int, Int64>>,
                Conditional<is_complex<T>, Complex<double>, double>>;

/// Room for any Fold's Value.
using AnyValue = Complex<double>;

FALTUNG_OUTLINE void store_result(void* result, ElementType type, Complex<double> value) {
  with_type(type, [&](auto tag) {
    using To = typename decltype(tag)::Type;
    *static_cast<To*>(result) = convert<To>(value);
  });
}

template <class Integer>
FALTUNG_OUTLINE void store_integer_result(void* result, ElementType type, Integer value) {
  with_type(type, [&](auto tag) {
    using To = typename decltype(tag)::Type;
    *static_cast<To*>(result) = convert<To>(value);
  });
}

/// One operation on samples of the wide type W.
template <class W, Reduction operation>
struct Fold {
  /// A sum of integers is exact.
  using Sum = Conditional<is_integer<W>, Conditional<is_same<W, int>, Int64, Int128>, W>;
  using Value = Conditional<operation == Reduction::norm2, double, Conditional<operation == Reduction::sum, Sum, W>>;
  static constexpr bool orders = operation == Reduction::min || operation == Reduction::max;

  FALTUNG_INLINE static Value identity() {
    if constexpr (!orders) {
      return {};
    } else if constexpr (is_integer<W>) {
      return operation == Reduction::min ? highest_integer<W> : lowest_integer<W>;
    } else {
      return bit_cast<double>(UInt64{operation == Reduction::min ? 0x7ff : 0xfff} << 52);  // an infinity
    }
  }

  FALTUNG_INLINE static Value merge(const Value& a, const Value& b) {
    if constexpr (orders) {
      return (operation == Reduction::min ? b < a : b > a) || is_nan(b) ? b : a;
    } else {
      return plus(a, b);
    }
  }

  template <class T>
  FALTUNG_INLINE static Value add(const Value& value, const T& sample) {
    if constexpr (is_integer<T>) {
      return add_wide(value, static_cast<W>(sample));
    } else {
      return add_wide(value, convert<W>(sample));
    }
  }

  FALTUNG_INLINE static void finish(const Job& job, const Value& value) {
    if constexpr (operation == Reduction::norm2) {
      store_result(job.result, job.result_type, {FALTUNG_SQRT(value), 0});
    } else if constexpr (is_exact<Value>) {
      store_integer_result(job.result, job.result_type, value);
    } else {
      store_result(job.result, job.result_type, convert<Complex<double>>(value));
    }
  }

 private:
  FALTUNG_INLINE static Value add_wide(const Value& value, const W& x) {
    if constexpr (is_same<Value, Int64>) {
      return merge(value, x);
    } else if constexpr (operation != Reduction::norm2) {
      return merge(value, convert<Value>(x));
    } else if constexpr (is_complex<W>) {
      return value + (x.real * x.real + x.imag * x.imag);
    } else {
      return value + static_cast<double>(x) * static_cast<double>(x);
    }
  }
};

/// Calls `function(Fold<W, operation>{})`. Complex numbers have no order, which validation has seen to.
#if defined(__NVCC__)
#pragma nv_exec_check_disable
#endif
template <class W, class Function>
FALTUNG_INLINE void with_fold(Reduction operation, const Function& function) {
  if (operation == Reduction::sum) return function(Fold<W, Reduction::sum>{});
  if (operation == Reduction::norm2) return function(Fold<W, Reduction::norm2>{});
  if constexpr (!is_complex<W>) {
    if (operation == Reduction::min) return function(Fold<W, Reduction::min>{});
    return function(Fold<W, Reduction::max>{});
  }
}

}  // namespace detail::reduction
}  // namespace faltung
