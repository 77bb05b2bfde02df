// Arrays of any element type on the host, for tests to fill, compute with and compare.
#pragma once

#include <array>
#include <complex>
#include <cstddef>
#include <string>
#include <vector>

#include <faltung/detail/list.hpp>
#include <faltung/detail/model/element.hpp>

namespace faltung::test {

/// Only the names of the types are the library's. Their sizes and conversions are written anew here.
using Type = detail::ElementType;

inline constexpr std::array all_types{Type::int8,    Type::int16,   Type::int32,     Type::int64,     Type::uint8,
                                      Type::uint16,  Type::uint32,  Type::uint64,    Type::half,      Type::bfloat16,
                                      Type::float32, Type::float64, Type::complex64, Type::complex128};

const char* name_of(Type type);
Index bytes_of(Type type);
bool is_integral(Type type);
bool is_unsigned(Type type);
bool is_complex(Type type);

/// Holds any element of any type exactly.
using Value = std::complex<long double>;

inline constexpr long double not_a_number = __builtin_nanl("");
inline constexpr long double infinity = __builtin_infl();

Index product(const Indices& extents);

/// Steps `index` to the next one within `extents`, the last axis fastest. After the last, it is 0 again.
void advance(Indices& index, const Indices& extents);

/// As many zeros as `like` has entries.
Indices zeros_like(const Indices& like);

std::string to_string(const Indices& list);

/// Elements in row-major order.
class Array {
 public:
  Array() = default;
  Array(Type type, const Indices& extents, Value each = 0);

  /// `values` must have an entry for each element.
  static Array of(Type type, const Indices& extents, const std::vector<Value>& values);

  /// An array of one axis.
  static Array line(const std::vector<Value>& values, Type type = Type::float32);

  Type type() const { return type_; }
  const Indices& extents() const { return extents_; }
  Index size() const { return size_; }
  std::byte* data() { return bytes_.data(); }
  const std::byte* data() const { return bytes_.data(); }

  Value operator[](Index i) const;

  /// Rounds to nearest with ties to even. Integers saturate, and take NaN as 0.
  void set(Index i, Value value);

  Array as(Type type) const;

 private:
  Type type_ = Type::float32;
  Indices extents_ = 0;
  Index size_ = 0;
  std::vector<std::byte> bytes_;
};

/// How `actual` differs from `expected`, or nothing. They are compared as numbers: -0 is 0, and NaN matches NaN.
/// Finite values may be off by `tolerance * (1 + |expected|)`.
std::string difference(const Array& actual, const Array& expected, double tolerance = 0);

}  // namespace faltung::test
