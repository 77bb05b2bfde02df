// The memory in which the host kernels keep their tiles and tables.
#pragma once

#include "kernels/host/instruction_set.hpp"

namespace faltung::detail::host {

/// Borrows the calling thread's block, which grows to the largest size asked for and is freed when the thread ends. A
/// call that nests inside another finds none, and gets its own.
class Scratch {
 public:
  static constexpr Index alignment = 4096;

  /// Throws an Error if there is not that much memory. It borrows nothing if the memory is `given`.
  explicit Scratch(Index bytes, Byte* given = nullptr);
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  Byte* data() const { return given_ != nullptr ? given_ : block_.data; }

 private:
  Byte* given_;
  Table<Byte> block_;
};

/// Hands out consecutive parts of a block, each aligned to a cache line. Without a block it only counts.
class Arena {
 public:
  explicit Arena(Byte* block = nullptr) : block_(block) {}

  template <class T>
  T* take(Index count) {
    Byte* const part = block_ == nullptr ? nullptr : block_ + used_;
    used_ += round_up<Index>(count * static_cast<Index>(sizeof(T)), cache_line);
    return reinterpret_cast<T*>(part);
  }

  Index used() const { return used_; }

 private:
  Byte* block_;
  Index used_ = 0;
};

}  // namespace faltung::detail::host
