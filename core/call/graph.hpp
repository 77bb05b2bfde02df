// One kernel's share of a call: a Problem, and where its arrays are.
#pragma once

#include <memory>
#include <optional>

#include <faltung/detail/model/problem.hpp>

namespace faltung::detail {

namespace gpu {
class Launcher;
}
struct Fourier;

/// The bytes of one element of each kind.
struct Sizes {
  Index input = 0;
  Index output = 0;
  Index sum = 0;
  Index weight = 0;
};

struct Step {
  Problem problem;
  /// In bytes, from the caller's arrays, or from the workspace where the Problem has that side staged.
  Index input_offset = 0;
  Index output_offset = 0;
  Index weight_offset = 0;
  std::shared_ptr<const gpu::Launcher> launcher;  ///< for the native engine on a GPU
  std::shared_ptr<const Fourier> fourier;         ///< if it is done by FFT
  /// In the workspace. A Step of FFT may give way to the direct Steps after it, which do nothing otherwise.
  std::optional<Index> gate_offset;
  bool on_arrays = false;  ///< other Steps see to the call's functors

  /// Keeps only the outputs [begin, end) of one axis.
  void narrow(int axis, Index begin, Index end, const Sizes& sizes);

  /// Drops the batch axes of extent 1, and joins neighbours that run on from each other. Functors can then not be used.
  void merge_batches();
};

}  // namespace faltung::detail
