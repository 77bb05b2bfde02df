// Writes one step of a thread that exchanges values: a plane of every Term, and the stores.
#pragma once

#include "kernels/gpu/formula/coordinates.hpp"
#include "kernels/gpu/formula/exchange/stencil.hpp"

namespace faltung::detail::gpu {

/// What the steps of one function share.
struct ExchangeFrame {
  const Stencil& stencil;
  Parameter& parameter;
  FormulaCode& code;
  bool packs;
  Statements invariants{"u"};                                ///< which come before the first step
  std::map<std::pair<int, Spot>, std::string> carried = {};  ///< the values of earlier planes
  /// The bytes of shared memory for rows of earlier planes, and for those of the newest. There are two of each, which
  /// take turns, so that one barrier is enough.
  int old_bytes = 0;
  int new_bytes = 0;
};

/// The statements of a step. One that `is_inner` meets no side along z. It must come after one that may, which has
/// found all that they carry.
std::string write_step(ExchangeFrame& frame, bool is_inner);

}  // namespace faltung::detail::gpu
