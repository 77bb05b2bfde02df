// The structs of the C interface, drawn from a fuzzer's bytes: mostly valid, with any value in any field at times.
#pragma once

#include <faltung/faltung.h>

#include <stdexcept>

#include "fuzz/choices.hpp"
#include "support/case.hpp"

namespace faltung::test {

/// A descriptor, and exactly the memory that it describes. If that is too much, its `data` is null.
struct Described {
  faltung_tensor tensor = {};
  Layout layout;
  Indices extents;
  Array memory;

  Described() = default;
  Described(Choices& choices, const Indices& shape, int type);
  Described(Described&&) = default;
  Described& operator=(Described&&) = default;

  Array elements() const { return gather(memory, layout, extents); }
};

/// All of a call but its output.
struct Drawn {
  explicit Drawn(Choices& choices);

  /// The call as the reference takes it, without its arrays. The library must have accepted it.
  Case outline() const;

  bool convolves = false;
  bool is_plain = true;  ///< it has no option that `outline` leaves out
  Described input;
  std::vector<Described> weights;
  std::vector<faltung_tensor> tensors;
  faltung_filter filter = {};
  faltung_options options = faltung_default_options();
};

/// Throws unless it holds, with the message of the latest C call.
inline void require(bool holds, const std::string& what) {
  if (!holds) throw std::runtime_error(what + "; the library's message is: " + faltung_error_message());
}

/// Mostly `usual`.
int draw_type(Choices& choices, int usual);

void draw_window(Choices& choices, const Indices& extents, faltung_options& options);

}  // namespace faltung::test
