#include "support/array.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <sstream>
#include <stdexcept>

namespace faltung::test {
namespace {

static_assert(std::numeric_limits<long double>::digits >= 64, "a Value must hold any 64-bit integer");

template <class T>
Value load(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof(T));
  return Value(value);
}

template <class T>
void store(std::byte* to, const Value& value) {
  using Limits = std::numeric_limits<T>;
  T stored{};
  if constexpr (std::is_integral_v<T>) {
    if (!std::isnan(value.real())) {
      stored = static_cast<T>(std::clamp<long double>(std::rint(value.real()), Limits::min(), Limits::max()));
    }
  } else if constexpr (std::is_floating_point_v<T>) {
    stored = static_cast<T>(value.real());
  } else {
    stored = T(value);
  }
  std::memcpy(to, &stored, sizeof(T));
}

/// A 16-bit float with `digits` bits after the point, by arithmetic and not by shifting bits.
template <int digits>
struct Narrow {
  static constexpr int one = 1 << digits;
  static constexpr int top_exponent = (1 << (15 - digits)) - 1;
  static constexpr int bias = top_exponent / 2;

  static Value load(const std::byte* from) {
    const auto bits = static_cast<int>(test::load<std::uint16_t>(from).real());
    const int exponent = bits % 32768 / one;
    const int fraction = bits % one;
    long double size = std::ldexp(exponent == 0 ? fraction : one + fraction, std::max(exponent, 1) - bias - digits);
    if (exponent == top_exponent) size = fraction == 0 ? infinity : not_a_number;
    return bits >= 32768 ? -size : size;
  }

  static void store(std::byte* to, const Value& value) {
    const auto size = static_cast<double>(std::abs(value.real()));
    int bits = top_exponent * one + (std::isnan(size) ? one / 2 : 0);
    if (std::isfinite(size)) {
      const int exponent = size == 0 ? 1 - bias : std::max(std::ilogb(size), 1 - bias);
      const auto units = static_cast<int>(std::rint(std::ldexp(size, digits - exponent)));
      bits = std::min(bits, (exponent + bias - 1) * one + units);
    }
    test::store<std::uint16_t>(to, bits + (std::signbit(value.real()) ? 32768 : 0));
  }
};

struct Codec {
  const char* name;
  Index bytes;
  Value (*load)(const std::byte*);
  void (*store)(std::byte*, const Value&);
};

template <class T>
constexpr Codec plain(const char* name) {
  return {name, sizeof(T), load<T>, store<T>};
}

const Codec& codec_of(Type type) {
  static constexpr std::array codecs{plain<std::int8_t>("int8"),
                                     plain<std::int16_t>("int16"),
                                     plain<std::int32_t>("int32"),
                                     plain<std::int64_t>("int64"),
                                     plain<std::uint8_t>("uint8"),
                                     plain<std::uint16_t>("uint16"),
                                     plain<std::uint32_t>("uint32"),
                                     plain<std::uint64_t>("uint64"),
                                     Codec{"half", 2, Narrow<10>::load, Narrow<10>::store},
                                     Codec{"bfloat16", 2, Narrow<7>::load, Narrow<7>::store},
                                     plain<float>("float"),
                                     plain<double>("double"),
                                     plain<std::complex<float>>("complex float"),
                                     plain<std::complex<double>>("complex double")};
  return codecs.at(static_cast<std::size_t>(type));
}

bool agree(long double actual, long double expected, double tolerance) {
  if (actual == expected || (std::isnan(actual) && std::isnan(expected))) return true;
  return std::isfinite(expected) && std::abs(actual - expected) <= tolerance * (1 + std::abs(expected));
}

Indices index_at(Index i, const Indices& extents) {
  Indices index = extents;
  for (std::size_t a = extents.size(); a-- > 0; i /= extents[a]) index[a] = i % extents[a];
  return index;
}

}  // namespace

const char* name_of(Type type) { return codec_of(type).name; }
Index bytes_of(Type type) { return codec_of(type).bytes; }
bool is_integral(Type type) { return type <= Type::uint64; }
bool is_unsigned(Type type) { return type >= Type::uint8 && type <= Type::uint64; }
bool is_complex(Type type) { return type == Type::complex64 || type == Type::complex128; }

Index product(const Indices& extents) {
  Index count = 1;
  for (const Index extent : extents) count *= extent;
  return count;
}

void advance(Indices& index, const Indices& extents) {
  for (std::size_t a = extents.size(); a-- > 0 && ++index[a] == extents[a];) index[a] = 0;
}

Indices zeros_like(const Indices& like) {
  Indices zeros = like;
  std::fill(zeros.begin(), zeros.end(), 0);
  return zeros;
}

std::string to_string(const Indices& list) {
  std::string text = "{";
  for (const Index value : list) text += (text.size() > 1 ? ", " : "") + std::to_string(value);
  return text + "}";
}

Array::Array(Type type, const Indices& extents, Value each)
    : type_(type), extents_(extents), size_(product(extents)), bytes_(size_ * bytes_of(type)) {
  if (size_ == 0) return;
  set(0, each);
  for (std::size_t done = bytes_of(type); done < bytes_.size(); done *= 2) {
    std::memcpy(data() + done, data(), std::min(done, bytes_.size() - done));
  }
}

Array Array::of(Type type, const Indices& extents, const std::vector<Value>& values) {
  if (static_cast<Index>(values.size()) != product(extents)) {
    throw std::invalid_argument(std::to_string(values.size()) + " values for the extents " + to_string(extents));
  }
  Array array(type, extents);
  for (Index i = 0; i < array.size(); ++i) array.set(i, values[i]);
  return array;
}

Array Array::line(const std::vector<Value>& values, Type type) { return of(type, values.size(), values); }

Value Array::operator[](Index i) const {
  const Codec& codec = codec_of(type_);
  return codec.load(data() + i * codec.bytes);
}

void Array::set(Index i, Value value) {
  const Codec& codec = codec_of(type_);
  codec.store(data() + i * codec.bytes, value);
}

Array Array::as(Type type) const {
  if (type == type_) return *this;
  Array converted(type, extents_);
  for (Index i = 0; i < size_; ++i) converted.set(i, (*this)[i]);
  return converted;
}

std::string difference(const Array& actual, const Array& expected, double tolerance) {
  if (actual.extents() != expected.extents()) {
    return "the extents are " + to_string(actual.extents()) + ", not " + to_string(expected.extents());
  }
  const Index bytes = bytes_of(actual.type());
  const auto same_bits = [&](Index first, Index count) {
    return actual.type() == expected.type() &&
           std::memcmp(actual.data() + first * bytes, expected.data() + first * bytes, count * bytes) == 0;
  };
  if (actual.size() == 0 || same_bits(0, actual.size())) return {};

  Index wrong = 0;
  Index first = 0;
  Index last = 0;
  for (Index i = 0; i < actual.size(); ++i) {
    if (same_bits(i, 1)) continue;
    const Value a = actual[i];
    const Value e = expected[i];
    if (agree(a.real(), e.real(), tolerance) && agree(a.imag(), e.imag(), tolerance)) continue;
    if (wrong++ == 0) first = i;
    last = i;
  }
  if (wrong == 0) return {};

  std::ostringstream text;
  text.precision(20);
  const auto print = [&](const Value& value) { value.imag() == 0 ? text << value.real() : text << value; };
  text << wrong << " of " << actual.size() << " elements are wrong, up to "
       << to_string(index_at(last, actual.extents())) << ": " << to_string(index_at(first, actual.extents())) << " is ";
  print(actual[first]);
  text << ", not ";
  print(expected[first]);
  return text.str();
}

}  // namespace faltung::test
