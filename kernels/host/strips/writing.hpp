// What the writers of a kernel's parts share.
#pragma once

#include <algorithm>
#include <cstddef>

#include "kernels/host/strips/kernel.hpp"

namespace faltung::detail::host {

/// What the general registers hold in a kernel.
namespace registers {
inline constexpr x86::Register row = x86::rax;
inline constexpr x86::Register sources = x86::rdi;
inline constexpr x86::Register source_offset = x86::rsi;
inline constexpr x86::Register targets = x86::r9;
inline constexpr x86::Register target_offset = x86::rdx;
inline constexpr x86::Register weights = x86::rcx;
inline constexpr x86::Register constants = x86::r8;
inline constexpr x86::Register count = x86::r10;
inline constexpr x86::Register strip = x86::r11;
}  // namespace registers

/// The member of the Strip at an offset.
inline x86::Address field(std::size_t offset) { return {registers::strip, static_cast<Index>(offset)}; }

/// A kernel, as far as it is written. A block's sums lie in the first vector registers, target by target.
struct Writing {
  const Stencil& stencil;
  const RowShape& row;
  std::vector<VectorBytes>& constants;
  x86::Assembler code{row.has_avx512(), row.element_bytes() == 8};

  /// Returns its offset among the constants.
  Index add_constant(const VectorBytes& bytes) {
    const Index n = std::ranges::find(constants, bytes) - constants.begin();
    if (n == std::ssize(constants)) constants.push_back(bytes);
    return n * Index{sizeof(VectorBytes)};
  }
};

/// Sums the block of some `vectors`. Returns false if that cannot be done.
bool write_sums(Writing& kernel, Stretch vectors);

/// What the stores need, once before all blocks.
void write_preparation(Writing& kernel);
void write_fetches(Writing& kernel, Stretch vectors);
void write_stores(Writing& kernel, Stretch vectors);

}  // namespace faltung::detail::host
