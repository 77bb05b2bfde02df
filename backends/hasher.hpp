#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>

namespace faltung::detail {

/// 128 bits that stand for some bytes. They guard against accidents; against people, the cache has file permissions.
using Digest = std::array<std::uint64_t, 2>;

/// Each step is a bijection of the state, so two inputs that differ in one word never collide.
class Hasher {
 public:
  /// The length goes in too, so ("ab", "c") and ("a", "bc") differ.
  Hasher& add(std::span<const std::byte> bytes) {
    add(bytes.size());
    for (std::size_t at = 0; at < bytes.size(); at += 8) {
      std::uint64_t word = 0;
      std::memcpy(&word, bytes.data() + at, std::min<std::size_t>(8, bytes.size() - at));
      add(word);
    }
    return *this;
  }

  Hasher& add(std::string_view text) { return add(std::as_bytes(std::span(text))); }

  Hasher& add(std::uint64_t word) {
    state_ = (state_ ^ word) * odd;
    state_ ^= state_ >> 64;
    return *this;
  }

  Digest digest() const {
    const Wide mixed = Hasher(*this).add(std::uint64_t{0}).add(std::uint64_t{0}).state_;
    return {static_cast<std::uint64_t>(mixed >> 64), static_cast<std::uint64_t>(mixed)};
  }

 private:
  using Wide = __uint128_t;

  /// 2^128 over the golden ratio, made odd.
  static constexpr Wide odd = Wide{0x9e3779b97f4a7c15} << 64 | 0xf39cc0605cedc835;
  Wide state_ = odd;
};

inline std::string to_hex(const Digest& digest) {
  std::string text;
  for (const std::uint64_t word : digest)
    for (int shift = 60; shift >= 0; shift -= 4) text += "0123456789abcdef"[word >> shift & 15];
  return text;
}

}  // namespace faltung::detail
