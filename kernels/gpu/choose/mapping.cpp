#include "kernels/gpu/choose/mapping.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include <faltung/detail/model/chains.hpp>

namespace faltung::detail::gpu {
namespace {

/// Below this, the offsets inside a tile fit in an int.
constexpr Index largest_reach = 1 << 16;
constexpr Index largest_group = 16;
/// An unfiltered axis shorter than this would leave most of a warp idle.
constexpr Index shortest_row = 8;

bool suits_a_tile(const Axis& axis) {
  return axis.reach() < largest_reach && axis.step < largest_reach && axis.step * axis.dilation < largest_reach &&
         (axis.folds_once() || magnitude(axis.origin) < largest_reach);
}

/// One tap of a box that lies on its own sample makes an axis a batch.
bool acts_as_batch(const Problem& problem, const Axis& axis) {
  return !problem.has_factors() && axis.taps == 1 && axis.step == 1 && axis.origin == 0 &&
         axis.input_extent == axis.output_extent;
}

bool forms_group(const Axis& outer, const Axis& inner) {
  return outer.filtered && inner.output_extent <= largest_group && inner.bank_stride == 0 && inner.input_stride == 1 &&
         inner.output_stride == 1 && outer.input_stride == inner.output_extent &&
         outer.output_stride == inner.output_extent;
}

/// Moves the fastest axis that `suits` out of `axes`, if there is one.
template <class Predicate>
bool take_fastest(std::vector<Axis>& axes, Axis& part, Predicate suits) {
  const auto found = std::find_if(axes.begin(), axes.end(), suits);
  if (found == axes.end()) return false;
  part = *found;
  axes.erase(found);
  return true;
}

bool is_filtered(const Axis& axis) { return axis.filtered; }

bool take_x(std::vector<Axis>& axes, Mapping& mapping) {
  const Axis fastest = axes.front();
  const bool is_short = fastest.output_extent < shortest_row && axes.size() > 1 && axes[1].filtered;
  if (!fastest.filtered && axes.size() > 1 && forms_group(axes[1], fastest)) {
    mapping.group = static_cast<int>(fastest.output_extent);
    mapping.x = axes[1];
    mapping.x.input_stride = mapping.x.output_stride = 1;
    axes.erase(axes.begin(), axes.begin() + 2);
    return true;
  }
  if (!fastest.filtered && is_short) return take_fastest(axes, mapping.x, is_filtered);
  mapping.x = fastest;
  axes.erase(axes.begin());
  return fastest.bank_stride == 0;
}

int row_alignment(const Mapping& mapping, Index Axis::*extent, Index Axis::*stride, int element_bytes) {
  Index bytes = sector_bytes;
  const auto limit = [&](const Axis& axis) {
    bytes = axis.*extent == 1 ? bytes : std::gcd(bytes, axis.*stride * element_bytes);
  };
  limit(mapping.y);
  limit(mapping.z);
  std::for_each(mapping.outer.begin(), mapping.outer.end(), limit);
  return mapping.x.*stride == 1 ? static_cast<int>(bytes) : 0;
}

int widest_access(int alignment) { return alignment >= 4 ? lesser(alignment, 16) : 0; }

/// Without a filtered axis to stream along, long rows still gain from following each other through one block.
void take_z(std::vector<Axis>& axes, Mapping& mapping) {
  std::reverse(axes.begin(), axes.end());
  const bool filtered = take_fastest(axes, mapping.z, is_filtered);
  std::reverse(axes.begin(), axes.end());
  if (filtered || mapping.width() < 4096) return;
  take_fastest(axes, mapping.z, [](const Axis& axis) { return axis.bank_stride == 0 && axis.output_extent >= 16; });
}

}  // namespace

int Mapping::input_alignment(int element_bytes) const {
  return row_alignment(*this, &Axis::input_extent, &Axis::input_stride, element_bytes);
}

int Mapping::widest_load(int element_bytes) const { return widest_access(input_alignment(element_bytes)); }

int Mapping::widest_store(int element_bytes) const {
  return widest_access(row_alignment(*this, &Axis::output_extent, &Axis::output_stride, element_bytes));
}

bool Mapping::has_gaps() const {
  const auto adjoins = [&](const Axis& axis) {
    return axis.output_extent > 1 && std::abs(axis.output_stride) == width();
  };
  const auto repeats = [](const Axis& axis) { return axis.output_extent > 1; };
  const auto any = [&](const auto& holds) {
    return holds(y) || holds(z) || std::any_of(outer.begin(), outer.end(), holds);
  };
  return x.output_stride == 1 && any(repeats) && !any(adjoins);
}

Index phases_of(const Axis& axis) {
  return std::min(axis.dilation / std::gcd(axis.step, axis.dilation), axis.output_extent);
}

int phase_step(const Axis& axis) { return static_cast<int>(axis.step / std::gcd(axis.step, axis.dilation)); }

std::optional<Mapping> map_axes(const Problem& problem, bool streams) {
  if (problem.form == Form::copy || defies_tiles(problem)) return std::nullopt;
  Mapping mapping;
  std::vector<Axis>& axes = mapping.outer;
  for (int a = problem.rank - 1; a >= 0; --a) {
    if (!suits_a_tile(problem.axes[a])) return std::nullopt;
    axes.push_back(problem.axes[a]);
    if (acts_as_batch(problem, axes.back())) axes.back().filtered = false;
    if (axes.back().filtered && axes.back().bank_stride != 0) return std::nullopt;
  }
  if (!take_x(axes, mapping)) return std::nullopt;
  if (streams) take_z(axes, mapping);
  if (!take_fastest(axes, mapping.y, is_filtered)) {
    take_fastest(axes, mapping.y, [](const Axis& axis) { return axis.bank_stride == 0; });
  }
  if (axes.size() > max_outer_axes) return std::nullopt;
  return mapping;
}

}  // namespace faltung::detail::gpu
