// Plain loops outside the SIMD kernels, with the wider vectors of the CPU that runs them.
#pragma once

#include "kernels/host/instruction_set.hpp"

namespace faltung::detail::host {

#if defined(__x86_64__)
template <class Function>
[[gnu::target("avx2"), gnu::flatten]] auto with_avx2(const Function& function) {
  return function();
}
#endif

/// Returns `function()`, compiled once more for AVX2 with all that it can inline. The bits are the same either way.
template <class Function>
auto vectorized(const Function& function) {
#if defined(__x86_64__)
  if (instruction_set().vector_bytes >= 32) return with_avx2(function);
#endif
  return function();
}

}  // namespace faltung::detail::host
