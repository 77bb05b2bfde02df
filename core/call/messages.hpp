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

/// One phrase of a message. The conversions are out of line, so that a check costs its caller next to no code.
class FALTUNG_API Phrase {
 public:
  Phrase(const char* text);
  Phrase(std::string_view text);
  Phrase(const std::string& text);
  Phrase(const Indices& list);
  Phrase(Ordinal ordinal);
  Phrase(const GivenAxes& axes);
  Phrase(const Scalar& number);
  Phrase(ElementType type);
  Phrase(Boundary boundary);
  template <std::integral I>
  Phrase(I number) : text_(std::to_string(number)) {}

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

FALTUNG_API std::string join(std::initializer_list<Phrase> phrases);

template <class... Phrases>
[[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorCode code, const Phrases&... phrases) {
  throw Error(code, join({phrases...}));
}

/// Throws for a request that has no meaning.
template <class... Phrases>
[[noreturn]] void reject(const Phrases&... phrases) {
  fail(ErrorCode::invalid_argument, phrases...);
}

/// The state behind a user's plan.
template <class State>
State& existing(State* plan) {
  if (plan == nullptr) reject("plan: it is empty: it was default-constructed or moved from");
  return *plan;
}

}  // namespace faltung::detail
