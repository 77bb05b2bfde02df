// Canonical Problems for the kernels that run on the CPU.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "kernels/gpu/choose/design.hpp"
#include "kernels/gpu/gather/code.hpp"

namespace faltung::testing {

struct Example {
  detail::Problem problem;
  std::vector<std::byte> weights;  ///< packed
  bool weights_on_device = false;
  int misalignment = 0;  ///< that the kernel is designed for

  detail::gpu::Hints hints() const {
    return detail::gpu::hints_for(problem, weights_on_device ? nullptr : weights.data(), misalignment);
  }
};

/// Row-major floats or doubles with the `same` extent. An axis with 0 taps is not filtered.
Example plain_example(detail::ElementType type, detail::Form form, const std::vector<Index>& extents,
                      const std::vector<Index>& taps, Boundary boundary = Boundary::nearest);

/// With this dilation along each filtered axis.
Example dilated(Example example, Index dilation);

/// With an input and an output of `type`, whose sums must have the type of the weights.
Example with_samples_of(detail::ElementType type, Example example);

/// Any form, boundaries, strides, window, bank and scaling, on an array that spans a few tiles. Without `any_types`, it
/// is all floats or all doubles.
Example random_example(unsigned seed, bool any_types);

/// A dense or sparse filter of 100 to 1,000 taps along all axes of a large array, with a constant or an odd boundary.
Example large_example(unsigned seed);

/// An Example with the specialised kernel for it.
struct Specialisation {
  Example example;
  detail::gpu::Design design;
};

/// One of each kind of problem that has a tuned path, for each vendor in turn, then `random` more, and a third as
/// many each that have short axes and that are taken in pieces.
std::vector<Specialisation> specialisations(int random);

/// An Example with one of the kernels that gather for it.
struct Gathered {
  Example example;
  detail::gpu::GatherCode code;
};

/// Random ones, of which some are copies, are cut, have axes that are shorter than their filters, or have outputs in
/// another layout.
std::vector<Gathered> gathered_examples(int count);

}  // namespace faltung::testing
