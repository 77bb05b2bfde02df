#include <faltung/core/messages.hpp>

#include <array>
#include <sstream>

namespace faltung::detail {

Piece::Piece(const char* text) : text_(text) {}
Piece::Piece(std::string_view text) : text_(text) {}
Piece::Piece(const std::string& text) : Piece(std::string_view(text)) {}

Piece::Piece(const Indices& list) : text_("{") {
  for (const Index value : list) text_ += (text_.size() > 1 ? ", " : "") + std::to_string(value);
  text_ += '}';
}

Piece::Piece(const Scalar& number) {
  std::ostringstream out;
  out.precision(15);
  out << number.real();
  if (number.imag() != 0) out << std::showpos << number.imag() << 'i';
  text_ = number.is_integer() ? std::to_string(number.integer()) : out.str();
}

Piece::Piece(ElementType type) {
  constexpr std::array names{"int8",   "int16",  "int32",         "int64",          "uint8",
                             "uint16", "uint32", "uint64",        "half",           "bfloat16",
                             "float",  "double", "complex float", "complex double", "a user's type"};
  text_ = names.at(static_cast<std::size_t>(type));
}

Piece::Piece(Boundary boundary) {
  constexpr std::array names{"constant", "nearest", "reflect", "mirror", "odd_reflect", "odd_mirror", "wrap", "ghost"};
  text_ = names.at(static_cast<std::size_t>(boundary));
}

std::string join(std::initializer_list<Piece> pieces) {
  std::string text;
  for (const Piece& piece : pieces) text += piece.text();
  return text;
}

}  // namespace faltung::detail
