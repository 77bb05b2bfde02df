#include "kernels/host/formula/sides.hpp"

#include <cstring>

#include "kernels/model/pass.hpp"

namespace faltung::detail::host {
namespace {

template <class T>
void reflect(const Reflection& reflection, T* samples, Index count, const Word* numbers) {
  if (reflection.sign < 0) std::for_each_n(samples, count, [](T& x) { x = negate(x); });
  if (reflection.number < 0) return;
  const T value = numbers[reflection.number].as<T>();
  if (reflection.sign == 0) return static_cast<void>(std::fill_n(samples, count, value));
  const T added = multiply(static_cast<RealOf<T>>(reflection.times), value);
  std::for_each_n(samples, count, [&](T& x) { x = plus(x, added); });
}

}  // namespace

Reflection Reflection::of(const formula::Pass& pass, int axis, Index index) {
  const formula::Ghost ghost(pass, axis, index);
  return {ghost.parts[0].index, static_cast<int>(ghost.parts[0].weight), ghost.number, ghost.times};
}

void reflect(const Reflection& reflection, Byte* samples, Index count, ElementType type, const Word* numbers) {
  with_type(type, [&]<class T>(Tag<T>) {
    if constexpr (!is_exact<T> && sizeof(T) >= sizeof(float))
      reflect(reflection, reinterpret_cast<T*>(samples), count, numbers);
  });
}

/// The pads were made of the row as it was. With walls, they are made again if their turn comes after a change. Without
/// any, the fill keeps its sign.
void extend_row(const formula::Pass& pass, int x, const Coordinates& at, const RowCopy& row, ElementType type,
                const Word* numbers) {
  const Index bytes = size_of(type);
  const Index extent = pass.input_extents[x];
  const Index begin = pass.low[x] == Boundary::constant && !pass.has_walls() ? greater<Index>(row.begin, 0) : row.begin;
  const Index end = pass.high[x] == Boundary::constant && !pass.has_walls() ? lesser(row.end, extent) : row.end;
  const auto pad = [&](Index from, Index to) {
    for (Index i = from; i < to; ++i) {
      const Reflection reflection = Reflection::of(pass, x, i);
      if (reflection.sign != 0) std::memcpy(row.zero + i * bytes, row.zero + reflection.index * bytes, bytes);
      reflect(reflection, row.zero + i * bytes, 1, type, numbers);
    }
  };
  for (const int a : extended_axes(pass)) {
    if (a == x && pass.has_walls() && pass.low[x] != Boundary::wrap) {
      pad(begin, lesser<Index>(end, 0));
      pad(greater(begin, extent), end);
    } else if (a >= 0 && a != x) {
      reflect(Reflection::of(pass, a, at.at(a)), row.zero + begin * bytes, greater<Index>(end - begin, 0), type,
              numbers);
    }
  }
}

}  // namespace faltung::detail::host
