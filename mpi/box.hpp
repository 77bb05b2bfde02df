// Boxes of elements, in the indices of the whole array. Across a wrap, indices *run on* beyond its ends.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include <faltung/options.hpp>
#include <faltung/tensor.hpp>

namespace faltung::detail::distributed {

inline Index length(Range range) { return range.end - range.begin; }

/// Empty if they do not meet.
inline Range intersection(Range a, Range b) {
  const Index begin = greater(a.begin, b.begin);
  return {begin, greater(begin, lesser(a.end, b.end))};
}

/// The least Range that holds both.
inline Range hull(Range a, Range b) { return {lesser(a.begin, b.begin), greater(a.end, b.end)}; }

/// A Range for each axis.
using Box = List<Range>;

Box box_of(const Indices& extents);
Indices extents_of(const Box& box);
Index volume(const Box& box);
Box intersection(Box a, const Box& b);
bool contains(const Box& outer, const Box& inner);

/// Makes `box` the least that also holds `other`.
void include(std::optional<Box>& box, const Box& other);

/// How many elements after its first an array that holds one box has the first of a `part` of it.
Index offset_of(const Box& part, const Box& held, const Indices& strides);

/// The largest box about the middle of a `block` that `fits`, if there is any. It has all of each axis that the block
/// has all of.
std::optional<Box> interior_of(const Box& block, const Indices& whole, const std::function<bool(const Box&)>& fits);

/// The rest of a block, as two boxes for each axis, which may be empty. The axes are peeled in this `order`: with the
/// slowest first, the largest rims have the longest rows.
std::vector<Box> rims_of(Box block, const std::optional<Box>& interior, const Indices& order);

/// A large interior in a few slabs along one axis, between which MPI can get a turn. Filters have this `reach` along
/// it.
std::vector<Box> slabs_of(const Box& interior, Index axis, Index reach);

}  // namespace faltung::detail::distributed
