// Builds error messages and descriptions. For the library's own source files.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>

#include <faltung/options.hpp>
#include <faltung/runtime/error.hpp>

namespace faltung::detail {

/// The number of an axis, a tap or an output, which a message counts as the caller does.
struct Ordinal {
  Index value;
};

/// Axes as the caller gave them: a negative one counts from the end in every language.
struct GivenAxes {
  Indices values;
};

/// Sets what this thread's messages call the first Ordinal. That is 0, except during a call from Fortran.
FALTUNG_API void count_ordinals_from(int first) noexcept;

/// One piece of a message. The conversions are out of line, so that a check costs its caller next to no code.
class FALTUNG_API Piece {
 public:
  Piece(const char* text);
  Piece(std::string_view text);
  Piece(const std::string& text);
  Piece(const Indices& list);
  Piece(Ordinal ordinal);
  Piece(const GivenAxes& axes);
  Piece(const Scalar& number);
  Piece(ElementType type);
  Piece(Boundary boundary);
  template <std::integral I>
  Piece(I number) : text_(std::to_string(number)) {}

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

FALTUNG_API std::string join(std::initializer_list<Piece> pieces);

template <class... Pieces>
[[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorCode code, const Pieces&... pieces) {
  throw Error(code, join({pieces...}));
}

/// Throws for a request that has no meaning.
template <class... Pieces>
[[noreturn]] void reject(const Pieces&... pieces) {
  fail(ErrorCode::invalid_argument, pieces...);
}

}  // namespace faltung::detail
