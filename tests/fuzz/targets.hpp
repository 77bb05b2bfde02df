// What the fuzzers try. Each takes any bytes, and throws if the library does anything wrong.
#pragma once

#include <cstdint>
#include <span>

namespace faltung::test {

enum class Outcome {
  refused,   ///< with a clean error
  compared,  ///< with the reference
  survived,  ///< it ran, but the reference cannot hold its halo or has no single answer
};

/// A call or a plan through the C interface, whose descriptors and options come from the bytes.
Outcome try_c_call(std::span<const std::uint8_t> bytes);

/// A graph on the C builder, evaluated once and through a plan, which must agree.
Outcome try_c_step(std::span<const std::uint8_t> bytes);

/// Reads an entry of the kernel cache that the bytes have written or damaged.
Outcome try_cache_entry(std::span<const std::uint8_t> bytes);

}  // namespace faltung::test
