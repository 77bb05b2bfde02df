#include "mpi/box.hpp"

#include <algorithm>

namespace faltung::detail::distributed {

Box box_of(const Indices& extents) {
  Box box;
  for (const Index extent : extents) box.push_back({0, extent});
  return box;
}

Indices extents_of(const Box& box) {
  Indices extents;
  for (const Range range : box) extents.push_back(length(range));
  return extents;
}

Index volume(const Box& box) {
  Index count = 1;
  for (const Range range : box) count *= length(range);
  return count;
}

Box intersection(Box a, const Box& b) {
  for (std::size_t n = 0; n < a.size(); ++n) a[n] = intersection(a[n], b[n]);
  return a;
}

bool contains(const Box& outer, const Box& inner) { return volume(inner) == 0 || intersection(inner, outer) == inner; }

void include(std::optional<Box>& box, const Box& other) {
  if (!box) box = other;
  for (std::size_t n = 0; n < other.size(); ++n) (*box)[n] = hull((*box)[n], other[n]);
}

Index offset_of(const Box& part, const Box& held, const Indices& strides) {
  Index offset = 0;
  for (std::size_t a = 0; a < part.size(); ++a) offset += (part[a].begin - held[a].begin) * strides[a];
  return offset;
}

std::optional<Box> interior_of(const Box& block, const Indices& whole, const std::function<bool(const Box&)>& fits) {
  if (fits(block)) return block;
  Box box = block;
  for (std::size_t a = 0; a < box.size(); ++a) {
    const Index middle = block[a].begin + length(block[a]) / 2;
    if (length(block[a]) < whole[a]) box[a] = {middle, middle + 1};
  }
  if (!fits(box)) return std::nullopt;
  const auto push = [&](Index& side, Index limit) {
    for (Index good = side; good != limit; side = good) {
      const Index outward = limit > good ? 1 : -1;
      side = limit - (limit - good) / 2;
      fits(box) ? good = side : limit = side - outward;
    }
  };
  for (std::size_t a = 0; a < box.size(); ++a) {
    push(box[a].begin, block[a].begin);
    push(box[a].end, block[a].end);
  }
  return box;
}

std::vector<Box> rims_of(Box block, const std::optional<Box>& interior, const Indices& order) {
  if (!interior) return {block};
  std::vector<Box> rims;
  for (const Index a : order) {
    rims.emplace_back(block)[a].end = (*interior)[a].begin;
    rims.emplace_back(block)[a].begin = (*interior)[a].end;
    block[a] = (*interior)[a];
  }
  return rims;
}

std::vector<Box> slabs_of(const Box& interior, Index axis, Index reach) {
  constexpr Index most = 4;
  constexpr Index fewest_outputs = Index{1} << 18;
  const Range all = interior[axis];
  const Index count =
      std::clamp(lesser(volume(interior) / fewest_outputs, length(all) / (16 * reach + 1)), Index{1}, most);
  std::vector<Box> slabs(count, interior);
  for (Index n = 0; n < count; ++n)
    slabs[n][axis] = {all.begin + length(all) * n / count, all.begin + length(all) * (n + 1) / count};
  return slabs;
}

}  // namespace faltung::detail::distributed
