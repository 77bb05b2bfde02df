#include "core/call/messages.hpp"

#include <array>
#include <limits>
#include <sstream>

namespace faltung::detail {
namespace {

thread_local int first_ordinal = 0;

Index as_counted(Index position) {
  return position < std::numeric_limits<Index>::max() ? position + first_ordinal : position;
}

Indices as_counted(Indices axes) {
  for (Index& axis : axes) axis = axis < 0 ? axis : as_counted(axis);
  return axes;
}

}  // namespace

void count_ordinals_from(int first) noexcept { first_ordinal = first; }

Phrase::Phrase(const char* text) : text_(text) {}
Phrase::Phrase(std::string_view text) : text_(text) {}
Phrase::Phrase(const std::string& text) : Phrase(std::string_view(text)) {}

Phrase::Phrase(const Indices& list) : text_("{") {
  for (const Index value : list) text_ += (text_.size() > 1 ? ", " : "") + std::to_string(value);
  text_ += '}';
}

Phrase::Phrase(Ordinal ordinal) : Phrase(as_counted(ordinal.value)) {}
Phrase::Phrase(const GivenAxes& axes) : Phrase(as_counted(axes.values)) {}

Phrase::Phrase(const Scalar& number) {
  std::ostringstream out;
  out.precision(15);
  out << number.real();
  if (number.imag() != 0) out << std::showpos << number.imag() << 'i';
  text_ = out.str();
  if (!number.is_integer()) return;
  text_ = number.real() < 0 ? std::to_string(number.integer()) : std::to_string(static_cast<UInt64>(number.integer()));
}

Phrase::Phrase(ElementType type) {
  constexpr std::array names{"int8",          "int16",          "int32",  "int64",    "uint8",        "uint16",
                             "uint32",        "uint64",         "half",   "bfloat16", "float",        "double",
                             "complex float", "complex double", "int128", "int1024",  "a user's type"};
  text_ = names.at(static_cast<std::size_t>(type));
}

Phrase::Phrase(Boundary boundary) {
  constexpr std::array names{"constant", "nearest", "reflect", "mirror", "odd_reflect", "odd_mirror", "wrap", "ghost"};
  text_ = names.at(static_cast<std::size_t>(boundary));
}

std::string join(std::initializer_list<Phrase> phrases) {
  std::string text;
  for (const Phrase& phrase : phrases) text += phrase.text();
  return text;
}

}  // namespace faltung::detail
