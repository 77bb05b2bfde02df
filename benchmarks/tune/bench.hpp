// What the tuner and the timer of tiles share.
#pragma once

#include <vector>

#include "core/call/weights.hpp"
#include "kernels/gpu/compile/source.hpp"
#include "kernels/model/engine.hpp"

namespace faltung::tune {

using detail::gpu::Choice;

/// The stream and the two arrays that all kernels are timed on.
struct Bench {
  static constexpr Index array_bytes = Index{1026} << 20;

  explicit Bench(Device device);

  /// The median of three times of a warm kernel.
  double seconds(const detail::PreparedKernel& kernel, const detail::Problem& problem,
                 const detail::Operands& operands) const;

  Stream stream;
  Buffer<std::byte> input;
  Buffer<std::byte> output;
};

/// An array of unsigned bytes, halves, floats or doubles. It is compact unless it has strides.
detail::TensorView view_of(void* data, int bytes, const Indices& extents, const Indices* strides = nullptr);

/// Leaves the kernels for the first GPU in the disk cache.
void compile_all(const std::vector<Source>& sources);

}  // namespace faltung::tune
