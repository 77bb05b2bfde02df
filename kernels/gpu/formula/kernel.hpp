#pragma once

#include <faltung/runtime/module.hpp>

#include "kernels/gpu/formula/code.hpp"

namespace faltung::detail::gpu {

class GeneratedKernel final : public formula::Kernel {
 public:
  /// Compiles the code, unless the KernelCache has it.
  GeneratedKernel(Device device, const formula::Formula& formula, const FormulaBlocking& blocking, FormulaCode code);

  void run(const formula::Values& values, const Site& site) const override;
  std::string describe() const override;
  Index parts() const override { return blocks_; }
  std::size_t spills() const { return kernels_[0].attributes().local_bytes; }

 private:
  FormulaBlocking blocking_;
  FormulaCode code_;
  std::vector<RawKernel> kernels_;
  Index blocks_;
};

/// A generated kernel where the Conditions allow one, and otherwise the interpreter.
formula::Offer fused(const formula::Formula& formula, const Conditions& conditions);

/// See ComputeEngine::picoseconds.
double picoseconds_fused(const formula::Formula& formula, const Conditions& conditions);

/// A filter with some walls, or with weights that vary along a filtered axis, as a Formula of its own. It is null
/// unless that is faster than what else the planner or the engine would do.
std::shared_ptr<const PreparedKernel> prepare_as_formula(const Problem& problem, std::span<const Walls> walls,
                                                         const Conditions& conditions);

}  // namespace faltung::detail::gpu
