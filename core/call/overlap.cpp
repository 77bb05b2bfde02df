#include "core/call/overlap.hpp"

#include <cstdint>
#include <numeric>

namespace faltung::detail {
namespace {

Index address_of(const void* data) { return static_cast<Index>(reinterpret_cast<std::intptr_t>(data)); }

/// The bytes of an array, with every stride made positive.
struct Coverage {
  Index start = 0;
  Index element_bytes = 0;
  int rank = 0;
  Index strides[max_rank] = {};
  Index extents[max_rank] = {};

  void add_axis(Index extent, Index stride) {
    if (extent < 2 || stride == 0) return;
    start += lesser<Index>((extent - 1) * stride * element_bytes, 0);
    strides[rank] = magnitude(stride) * element_bytes;
    extents[rank++] = extent;
  }

  /// The bytes from `start` that it covers, leaving out the axes whose stride is a multiple of `period`, if not 0.
  Index length(Index period) const {
    Index bytes = element_bytes;
    for (int a = 0; a < rank; ++a) bytes += period != 0 && strides[a] % period == 0 ? 0 : (extents[a] - 1) * strides[a];
    return bytes;
  }

  /// The same without the axes whose stride is a multiple of `period`, from another start.
  Coverage row(Index period, Index row_start) const {
    Coverage result{row_start, element_bytes};
    for (int a = 0; a < rank; ++a) {
      if (strides[a] % period != 0) result.add_axis(extents[a], strides[a] / element_bytes);
    }
    return result;
  }
};

Coverage coverage_of(const TensorView& view) {
  Coverage coverage{address_of(view.data), view.element_bytes};
  for (int a = 0; a < view.rank(); ++a) coverage.add_axis(view.extents[a], view.strides[a]);
  return coverage;
}

/// Whether the two cover different arcs when addresses are taken modulo `period`.
bool apart_modulo(const Coverage& a, const Coverage& b, Index period) {
  const Index gap = floor_mod(b.start - a.start, period);
  return gap >= a.length(period) && period - gap >= b.length(period);
}

bool may_overlap(const Coverage& a, const Coverage& b) {
  if (b.start - a.start >= a.length(0) || a.start - b.start >= b.length(0)) return false;
  Index common = 0;
  Index pitch = 0;
  for (const Coverage* coverage : {&a, &b}) {
    for (int axis = 0; axis < coverage->rank; ++axis) {
      if (apart_modulo(a, b, coverage->strides[axis])) return false;
      common = std::gcd(common, coverage->strides[axis]);
      pitch = greater(pitch, coverage->strides[axis]);
    }
  }
  if (common == 0) return true;
  if (apart_modulo(a, b, common)) return false;

  // Components may interleave within padded rows, where a row of one can meet only two rows of the other.
  if (a.length(pitch) > pitch || b.length(pitch) > pitch) return true;
  const Index gap = floor_mod(b.start - a.start, pitch);
  return may_overlap(a.row(pitch, 0), b.row(pitch, gap)) || may_overlap(a.row(pitch, 0), b.row(pitch, gap - pitch));
}

}  // namespace

bool may_overlap(const TensorView& a, const TensorView& b) {
  return !a.empty() && !b.empty() && may_overlap(coverage_of(a), coverage_of(b));
}

bool may_overlap(const Node& node, const Arrays& arrays) {
  if (node.input.array != Array::input || node.output.array != Array::output) return false;
  // The View of a functor may be a bare shape.
  if (arrays.input.data == nullptr || arrays.output.data == nullptr) return false;
  Coverage input{address_of(arrays.input.data) + node.input.offset, arrays.input.element_bytes};
  Coverage output{address_of(arrays.output.data) + node.output.offset, arrays.output.element_bytes};
  for (int a = 0; a < node.problem.rank; ++a) {
    const Axis& axis = node.problem.axes[a];
    input.add_axis(axis.input_extent, axis.input_stride);
    output.add_axis(axis.output_extent, axis.output_stride);
  }
  return may_overlap(input, output);
}

bool are_the_same(const TensorView& a, const TensorView& b) {
  bool is_same = a.data == b.data && a.element_bytes == b.element_bytes && a.extents == b.extents;
  for (int n = 0; is_same && n < a.rank(); ++n) is_same = a.extents[n] == 1 || a.strides[n] == b.strides[n];
  return is_same;
}

Index distance_between(const Arrays& arrays) { return address_of(arrays.output.data) - address_of(arrays.input.data); }

}  // namespace faltung::detail
