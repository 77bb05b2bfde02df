// Arrays in a target's memory, guarded against stray reads and writes.
#pragma once

#include <faltung/runtime/buffer.hpp>

#include "support/target.hpp"

#if defined(__SANITIZE_ADDRESS__)
#define FALTUNG_TEST_ASAN 1
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define FALTUNG_TEST_ASAN 1
#endif
#endif

namespace faltung::test {

#ifdef FALTUNG_TEST_ASAN
inline constexpr bool sanitized = true;
#else
inline constexpr bool sanitized = false;
#endif

/// Decides the memory and the canaries. Those of an input are NaN, so that a stray read spoils a result. Those of an
/// output are finite, so that a stray write of that NaN shows too.
enum class Role { input, output, host_input };

/// An array with canaries around and between its elements. Under AddressSanitizer, even reading one is an error.
class Placed {
 public:
  Placed(Target& target, const Array& array, const Layout& layout = {}, Role role = Role::input);

  /// Waits for the target if its memory is the host's.
  ~Placed();
  Placed(const Placed&) = delete;
  Placed& operator=(const Placed&) = delete;

  View view() const { return view(layout_, extents_); }

  /// Another array in the same memory.
  View view(const Layout& layout, const Indices& extents) const;

  /// Replaces the elements: at once on the host, and in the order of the target's stream on a GPU.
  void write(const Array& array);

  /// Waits for the target, and returns the elements. Throws if a canary has changed.
  Array read() const;

 private:
  /// All of the memory as it should be, with `array` among the canaries.
  Array image_of(const Array& array) const;
  void guard(bool on) const;

  Target& target_;
  Type type_;
  Indices extents_;
  Layout layout_;
  Role role_;
  Index margin_;  ///< the canaries at each end, in elements
  Index size_;    ///< all elements and canaries
  Buffer<std::byte> on_gpu_;
  std::vector<std::byte> on_host_;
  std::byte* data_ = nullptr;
};

}  // namespace faltung::test
