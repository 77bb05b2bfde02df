// What crosses the library's edge, and what does not.
#pragma once

#include <utility>

/// Marks what a shared library exports; all else is hidden. That is the interface, and whatever in `detail` is called
/// by its templates or by another of the project's libraries.
#define FALTUNG_API __attribute__((visibility("default")))

namespace faltung::detail {

/// The types of `detail` whose values users hold. They have a namespace with no functions, so that argument-dependent
/// lookup does not bring all of `detail` into a user's unqualified calls.
namespace exposed {}
using namespace exposed;

/// The friend through which the library reaches the private parts of its public classes.
struct Insider {
  template <class T, class... Arguments>
  static T make(Arguments&&... arguments) {
    return T(std::forward<Arguments>(arguments)...);
  }

  template <class T>
  static const auto& state(const T& object) noexcept {
    return object.state_;
  }
};

/// What a public object holds: a Device's DeviceState, a Buffer's Bytes, a Tensor's TensorView and so on.
template <class T>
const auto& state_of(const T& object) noexcept {
  return Insider::state(object);
}

}  // namespace faltung::detail
