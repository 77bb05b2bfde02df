// Reads a fuzzer's bytes as choices. Bytes that are missing are 0, which is the plainest choice.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>

namespace faltung::test {

class Choices {
 public:
  explicit Choices(std::span<const std::uint8_t> bytes) : rest_(bytes) {}

  std::span<const std::uint8_t> rest() const { return rest_; }

  int byte() {
    if (rest_.empty()) return 0;
    const int first = rest_.front();
    rest_ = rest_.subspan(1);
    return first;
  }

  bool one_in(int n) { return byte() % n == n - 1; }
  std::int64_t between(std::int64_t low, std::int64_t high) { return low + byte() % (high - low + 1); }

  template <class T>
  T one_of(std::initializer_list<T> values) {
    return values.begin()[byte() % values.size()];
  }

  /// Nearly always `value`; otherwise one beside it, beside a power of two, or at an end of the range.
  std::int64_t mostly(std::int64_t value) {
    if (byte() != 255) return value;
    const std::uint64_t near = one_of<std::uint64_t>({static_cast<std::uint64_t>(value), 1ULL << byte() % 64, 0});
    const std::uint64_t wild = near + static_cast<std::uint64_t>(between(-1, 1));
    return static_cast<std::int64_t>(one_in(4) ? -wild : wild);
  }

 private:
  std::span<const std::uint8_t> rest_;
};

}  // namespace faltung::test
