#include "step/oracle.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace faltung::test {
namespace {

using Operands = std::vector<const Evaluated*>;
using enum Pointwise;

bool fits_a_float(Type type) { return bytes_of(type) <= 2 || type == Type::float32 || type == Type::complex64; }
Type real_type(Type type) { return !is_complex(type) ? type : fits_a_float(type) ? Type::float32 : Type::float64; }

Type common_type(Pointwise op, const Operands& operands) {
  std::vector<Type> all;
  std::vector<Type> typed;
  for (const Evaluated* x : operands) {
    all.push_back(x->array.type());
    if (!x->is_plain) typed.push_back(all.back());
  }
  if (typed.empty()) typed = all;
  const bool in_float = std::all_of(typed.begin(), typed.end(), fits_a_float);
  if (!std::all_of(all.begin(), all.end(), is_integral)) {
    const bool is_narrow = in_float && !std::all_of(typed.begin(), typed.end(), is_integral);
    if (std::any_of(all.begin(), all.end(), is_complex)) return is_narrow ? Type::complex64 : Type::complex128;
    return is_narrow ? Type::float32 : Type::float64;
  }
  const bool has_uint64 = std::count(all.begin(), all.end(), Type::uint64) > 0;
  if (op == divide || (has_uint64 && !std::all_of(typed.begin(), typed.end(), is_unsigned))) return Type::float64;
  if (op == Pointwise::sqrt) return in_float ? Type::float32 : Type::float64;
  return has_uint64 ? Type::uint64 : Type::int64;
}

/// A long double holds every result that does not saturate.
long double of_integers(Pointwise op, long double a, long double b, long double c) {
  if (op == Pointwise::fma) return std::fma(a, b, c);
  if (op != Pointwise::remainder) return op == add ? a + b : op == subtract ? a - b : a * b;
  const long double rest = b == 0 ? 0 : std::fmod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

template <class T>
Value of_floats(Pointwise op, const Value& first, const Value& second, const Value& third) {
  const std::complex<T> a(first);
  const std::complex<T> b(second);
  switch (op) {
    case add: return a + b;
    case subtract: return a - b;
    case multiply: return a.real() * b.real();
    case divide: return a.real() / b.real();
    case Pointwise::sqrt: return std::sqrt(a.real());
    case Pointwise::fma: return std::fma(a.real(), b.real(), static_cast<T>(third.real()));
    default: break;
  }
  const T rest = std::fmod(a.real(), b.real());
  return rest == 0 ? std::copysign(T{0}, b.real()) : (rest < 0) != (b.real() < 0) ? rest + b.real() : rest;
}

template <class T>
Value complex_product(const Value& a, const Value& b) {
  // A volatile keeps the compiler from joining a product with a sum.
  const auto times = [](long double x, long double y) {
    const volatile T product = static_cast<T>(x) * static_cast<T>(y);
    return product;
  };
  return {times(a.real(), b.real()) - times(a.imag(), b.imag()), times(a.real(), b.imag()) + times(a.imag(), b.real())};
}

Value element(Pointwise op, Type type, const Value& a, const Value& b, const Value& c) {
  const auto truth = [](bool holds) { return Value(holds ? 1 : 0); };
  switch (op) {
    case negate: return -a;
    case Pointwise::abs: return std::abs(a.real());
    case Pointwise::floor: return std::floor(a.real());
    case Pointwise::conj: return std::conj(a);
    case Pointwise::real: return a.real();
    case Pointwise::imag: return is_complex(type) ? a.imag() : 0;
    case Pointwise::isnan: return truth(std::isnan(a.real()) || std::isnan(a.imag()));
    case logical_not: return truth(a == Value());
    case min: return std::isnan(b.real()) || b.real() < a.real() ? b : a;
    case max: return std::isnan(b.real()) || b.real() > a.real() ? b : a;
    case less: return truth(a.real() < b.real());
    case less_equal: return truth(a.real() <= b.real());
    case greater: return truth(a.real() > b.real());
    case greater_equal: return truth(a.real() >= b.real());
    case equal: return truth(a == b);
    case not_equal: return truth(a != b);
    case logical_and: return truth(a != Value() && b != Value());
    case logical_or: return truth(a != Value() || b != Value());
    case where: return a != Value() ? b : c;
    default: break;
  }
  if (is_integral(type)) return of_integers(op, a.real(), b.real(), c.real());
  if (is_complex(type) && op == multiply)
    return (fits_a_float(type) ? complex_product<float> : complex_product<double>)(a, b);
  return (fits_a_float(type) ? of_floats<float> : of_floats<double>)(op, a, b, c);
}

std::optional<Indices> common_extents(const Operands& operands) {
  std::vector<Index> extents;
  for (const Evaluated* x : operands) {
    const Indices& own = x->array.extents();
    if (own.size() > extents.size()) extents.insert(extents.begin(), own.size() - extents.size(), 1);
    auto extent = extents.end() - std::ssize(own);
    for (const Index n : own) {
      if (*extent == 1) *extent = n;
      if (n != *extent++ && n != 1) return std::nullopt;
    }
  }
  return Indices(extents);
}

}  // namespace

Array broadcast_to(const Array& array, const Indices& extents) {
  if (array.extents() == extents) return array;
  Layout layout{zeros_like(extents)};
  const Indices own = layout_right(array.extents()).strides;
  for (std::size_t a = 0; a < own.size(); ++a)
    layout.strides[extents.size() - own.size() + a] = array.extents()[a] == 1 ? 0 : own[a];
  return gather(array, layout, extents);
}

Indices compact_like(const Indices& extents, const Indices& like) {
  std::vector<std::size_t> axes(extents.size());
  std::iota(axes.rbegin(), axes.rend(), 0);
  if (like.size() == extents.size())
    std::stable_sort(axes.begin(), axes.end(),
                     [&](std::size_t a, std::size_t b) { return std::abs(like[a]) < std::abs(like[b]); });
  Indices strides = extents;
  Index count = 1;
  for (const std::size_t a : axes) strides[a] = std::exchange(count, count * std::max<Index>(extents[a], 1));
  return strides;
}

std::optional<Evaluated> evaluated(Pointwise op, const Operands& operands) {
  const bool is_logical = op == logical_and || op == logical_or;
  const Operands values(operands.begin() + (op == where ? 1 : 0), operands.end());
  const Type type = common_type(op, values);
  const bool orders = (op >= divide && op <= greater_equal) || (op >= Pointwise::abs && op <= Pointwise::floor);
  const auto extents = common_extents(operands);
  if (!extents || (is_complex(type) && (orders || op == Pointwise::fma))) return std::nullopt;
  const bool changes_nothing = op == Pointwise::floor
                                   ? is_integral(type)
                                   : !is_complex(type) && (op == Pointwise::conj || op == Pointwise::real);
  if (changes_nothing) return *operands[0];

  std::vector<Array> arrays;
  for (const Evaluated* x : operands) {
    const bool is_condition = is_logical || (op == where && arrays.empty());
    if (!is_condition && type == Type::uint64 && x->is_plain && x->array[0].real() < 0) return std::nullopt;
    arrays.push_back(broadcast_to(is_condition ? x->array : x->array.as(type), *extents));
  }
  const bool gives_mask = (op >= less && op <= logical_or) || op == Pointwise::isnan || op == logical_not;
  Evaluated result{{gives_mask                                       ? Type::uint8
                    : op == Pointwise::real || op == Pointwise::imag ? real_type(type)
                                                                     : type,
                    *extents}};
  for (Index i = 0; i < result.array.size(); ++i)
    result.array.set(i, element(op, type, arrays[0][i], arrays[1 % arrays.size()][i], arrays.back()[i]));
  const auto like = std::find_if(operands.begin(), operands.end(),
                                 [&](const Evaluated* x) { return x->array.extents() == *extents; });
  result.strides = compact_like(*extents, like == operands.end() ? Indices() : (*like)->strides);
  return result;
}

}  // namespace faltung::test
