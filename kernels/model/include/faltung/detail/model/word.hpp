// A value whose type is known at run time, and the operations on such.
#pragma once

#include <faltung/detail/model/operations.hpp>

namespace faltung::detail {

/// An element of any type, in its first bytes.
struct alignas(16) Word {
  UInt64 bits[2] = {};

  template <class T>
  FALTUNG_INLINE static Word of(const T& value) {
    Filled<T> filled{};
    filled.values[0] = value;
    return bit_cast<Word>(filled);
  }

  template <class T>
  FALTUNG_INLINE T as() const {
    return bit_cast<Filled<T>>(*this).values[0];
  }

 private:
  template <class T>
  struct Filled {
    T values[16 / sizeof(T)];
  };
};

/// It goes through a type that holds the value, which takes far less code than all pairs of types.
FALTUNG_OUTLINE Word converted(Word word, ElementType from, ElementType to) {
  const auto narrowed = [&](const auto& wide) {
    return with_type(to, [&](auto tag) { return Word::of(convert<typename decltype(tag)::Type>(wide)); });
  };
  const auto widened = [&](auto wide) {
    return with_type(from, [&](auto tag) { return convert<decltype(wide)>(word.as<typename decltype(tag)::Type>()); });
  };
  if (from == ElementType::uint64) return narrowed(word.as<UInt64>());
  return holds_integers(from) ? narrowed(widened(Int64{})) : narrowed(widened(Complex<double>{}));
}

/// The result of a Pointwise operation on operands of `type`.
FALTUNG_OUTLINE Word operated(Op op, ElementType type, Word a, Word b, Word c) {
  Word result;
  with_pointwise(op, type, [&](auto operation) {
    using P = decltype(operation);
    result = Word::of(P::of(a.as<typename P::First>(), b.as<typename P::Other>(), c.as<typename P::Other>()));
  });
  return result;
}

}  // namespace faltung::detail
