// Several elements that move as one.
#pragma once

#include "kernels/gpu/device/spec.hpp"

#include "primitives.hpp"

namespace faltung::detail::gpu {

template <class T, int count>
struct alignas(lesser<int>(sizeof(T) * count, 16)) Pack {
  T values[count];
};

/// `from` must be aligned as the Pack is.
template <int count, class T>
FALTUNG_DEVICE Pack<T, count> load_pack(const T* from) {
  constexpr int bytes = sizeof(T) * count;
  if constexpr (bytes >= 4 && bytes <= 16) {
    return bit_cast<Pack<T, count>>(Words<bytes>(*reinterpret_cast<const Words<bytes>*>(from)));
  } else {
    return *reinterpret_cast<const Pack<T, count>*>(from);
  }
}

template <class T, int count>
FALTUNG_DEVICE void store_pack(T* to, const Pack<T, count>& pack) {
  constexpr int bytes = sizeof(T) * count;
  if constexpr (bytes >= 4 && bytes <= 16) {
    *reinterpret_cast<Words<bytes>*>(to) = bit_cast<Words<bytes>>(pack);
  } else {
    *reinterpret_cast<Pack<T, count>*>(to) = pack;
  }
}

/// A run of elements moves in the widest Packs that divide it.
template <class T, int length>
FALTUNG_DEVICE void load_run(const T* from, T (&run)[length]) {
  constexpr int count = Spec::pack_width(length, sizeof(T));
  FALTUNG_UNROLL
  for (int n = 0; n < length; ++n) run[n] = load_pack<count>(from + n / count * count).values[n % count];
}

template <int count, class T, int length>
FALTUNG_DEVICE Pack<T, count> pack_of(const T (&run)[length], int first) {
  Pack<T, count> pack;
  FALTUNG_UNROLL
  for (int n = 0; n < count; ++n) pack.values[n] = run[first + n];
  return pack;
}

template <class T, int length>
FALTUNG_DEVICE void store_run(T* to, const T (&run)[length]) {
  constexpr int count = Spec::pack_width(length, sizeof(T));
  FALTUNG_UNROLL
  for (int n = 0; n < length; n += count) store_pack(to + n, pack_of<count>(run, n));
}

template <class T>
FALTUNG_DEVICE T* shared_at(int offset) {
  return reinterpret_cast<T*>(shared_memory() + offset);
}

}  // namespace faltung::detail::gpu
