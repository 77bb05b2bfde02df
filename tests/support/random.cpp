#include "support/random.hpp"

#include <algorithm>

namespace faltung::test {

Indices Random::permutation(Index n) {
  Indices order;
  for (Index i = 0; i < n; ++i) {
    order.push_back(i);
    std::swap(order[i], order[between(0, i)]);
  }
  return order;
}

Array Random::integers(Type type, const Indices& extents, Index low, Index high, double unit) {
  if (is_unsigned(type)) low = std::max<Index>(low, 0);
  const auto draw = [&] { return unit * static_cast<double>(between(low, high)); };
  const bool complex = is_complex(type);
  Array array(type, extents);
  for (Index i = 0; i < array.size(); ++i) array.set(i, Value{draw(), complex ? draw() : 0});
  return array;
}

Array Random::reals(Type type, const Indices& extents) {
  Array array(type, extents);
  for (Index i = 0; i < array.size(); ++i) array.set(i, Value{2 * fraction() - 1, 2 * fraction() - 1});
  return array;
}

void Random::sprinkle(Array& array, double share, Value value) {
  if (array.size() == 0) return;
  const auto count = static_cast<Index>(share * static_cast<double>(array.size())) + 1;
  for (Index i = 0; i < count; ++i) array.set(between(0, array.size() - 1), value);
}

Layout Random::padded_layout(const Indices& extents, const Indices& order) {
  Layout layout{extents, chance(0.3) ? between(1, 5) : 0};
  const bool padded = chance(0.4);
  Index stride = 1;
  for (std::size_t i = order.size(); i-- > 0;) {
    layout.strides[order[i]] = stride;
    stride = stride * std::max<Index>(extents[order[i]], 1) + (padded ? one_of({0, 1, 3, 4}) : 0);
  }
  return layout;
}

Layout Random::any_layout(const Indices& extents, const Indices& order) {
  Layout layout = padded_layout(extents, order);
  const Index step = one_of({1, 1, 2, 3});
  for (Index& stride : layout.strides) stride *= chance(0.3) ? -step : step;
  return layout;
}

}  // namespace faltung::test
