// The copy of one pack of a tile from global to shared memory.
#pragma once

#include "kernels/gpu/device/pack.hpp"

namespace faltung::detail::gpu {

/// Copies Spec::load_bytes if `wide`, and otherwise one sample, provided that `position < limit`. Where the hardware
/// cannot do that by itself, `start` loads into registers and `finish` stores, so that a batch of loads can be in
/// flight at once.
template <class S, bool wide>
class Transfer {
 public:
  using Input = typename S::Input;
  using Staged = typename S::Staged;
  static constexpr int samples = wide ? S::spec().load_width() : 1;

  FALTUNG_DEVICE void start(Staged* to, const Input* from, int position, int limit) {
    if constexpr (is_async) {
      FALTUNG_UNROLL
      for (unsigned byte = 0; byte < sizeof(Bits); byte += alignof(Bits)) {
        copy_async<alignof(Bits), S::spec().caches_loads>(reinterpret_cast<char*>(to) + byte,
                                                          reinterpret_cast<const char*>(from) + byte, position, limit);
      }
    } else if (position < limit) {
      bits_ = *reinterpret_cast<const Bits*>(from);
    }
  }

  FALTUNG_DEVICE void finish(Staged* to, int position, int limit) const {
    if (is_async || position >= limit) return;
    if constexpr (wide) {
      *reinterpret_cast<Bits*>(to) = bits_;
    } else {
      *to = convert_fast<Staged>(bits_);
    }
  }

 private:
  using Bits = Conditional<wide, Words<greater(S::spec().load_bytes, 4)>, Input>;
  static constexpr bool is_async = has_async_copies<S::spec().warp> && is_same<Input, Staged> && alignof(Bits) >= 4;

  Bits bits_{};
};

template <class S, bool wide>
FALTUNG_DEVICE void copy(typename S::Staged* to, const typename S::Input* from, int position = 0, int limit = 1) {
  Transfer<S, wide> transfer;
  transfer.start(to, from, position, limit);
  transfer.finish(to, position, limit);
}

}  // namespace faltung::detail::gpu
