// The one interface between the planner and the engines.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include <faltung/detail/model/problem.hpp>
#include <faltung/detail/model/threads.hpp>
#include <faltung/runtime/error.hpp>
#include <faltung/runtime/stream.hpp>

#include "kernels/model/compilation.hpp"

namespace faltung::detail {

class Functors;
struct Walls;

namespace formula {

struct Formula;
class Kernel;

/// A kernel, or else the reason why an engine declines. None declines a single operation or copy.
struct Offer {
  std::shared_ptr<const Kernel> kernel;
  std::string reason = {};
};

}  // namespace formula

/// Where kernels are prepared or run.
struct Site {
  const StreamRef* stream = nullptr;  ///< null on a Kokkos space that the runtime does not know
  host::Threads threads = {};         ///< which do a host kernel's work at once
  /// The portable functors of a Kokkos space: the library's, and those that the caller's file has compiled.
  const Functors* standard = nullptr;
  const Functors* fused = nullptr;
};

/// What a kernel runs with, besides its operands.
struct LaunchContext {
  Site site;
  void* workspace = nullptr;  ///< `workspace_bytes()` of its own
  Index first_filter = 0;     ///< of a bank, where the Problem is a block of the one that the kernel was prepared for
  void* gate = nullptr;       ///< `gate_bytes` of workspace, if gated launches follow
};

inline constexpr Index gate_bytes = 256;

/// The first address from `memory` on that is a multiple of `alignment`.
inline std::byte* aligned(void* memory, std::size_t alignment) {
  return static_cast<std::byte*>(memory) + -reinterpret_cast<std::uintptr_t>(memory) % alignment;
}

/// A kernel that is loaded and tiled. Any number of threads may run it at once.
class PreparedKernel {
 public:
  PreparedKernel() = default;
  PreparedKernel(const PreparedKernel&) = delete;
  PreparedKernel& operator=(const PreparedKernel&) = delete;
  virtual ~PreparedKernel() = default;

  /// Does the Problem that it was prepared for: at once on the host, and otherwise in the order of the Site.
  virtual void run(const Problem& problem, const Operands& operands, const LaunchContext& context) const = 0;

  /// What Kokkos tools are told. It is empty if Kokkos tells them itself.
  virtual std::string name() const = 0;

  /// The `kernel` and `tile` lines of a plan's description.
  virtual std::string describe() const = 0;

  virtual Index workspace_bytes() const { return 0; }

  /// Whether it reads `operands.weights`. Otherwise `operands.host_weights` travel as kernel parameters.
  virtual bool needs_weights_in_memory() const { return true; }

  /// Whether it serves the same Problem with other weights, at other addresses.
  virtual bool serves_any_operands() const { return false; }

  /// The memory of what it works out from the weights, such as their spectra, if there is any. `prime` fills that,
  /// once and before any `run`.
  virtual Storage* primed_memory() const { return nullptr; }
  virtual void prime(const Problem& /*problem*/, const void* /*weights*/, const LaunchContext& /*context*/) const {}

  /// Whether `run` can find that direct sums would be faster for the samples. It then opens the gate of the
  /// LaunchContext, and leaves the outputs undefined, or as they were if `beta` is not 0.
  virtual bool may_give_way() const { return false; }
};

/// For a Problem that has a Weighing.
struct WeighingKernel : PreparedKernel {
  std::string name() const override { return "weigh"; }
  std::string describe() const final { return "kernel: weigh\ntile: none\n"; }
};

/// For a Problem that has a Chore, or that upsamples.
class ChoreKernel : public PreparedKernel {
 public:
  explicit ChoreKernel(const Problem& problem) : chore_(problem.chore) {}

  std::string name() const override { return word(); }
  std::string describe() const final { return "kernel: " + word() + "\ntile: none\n"; }
  bool needs_weights_in_memory() const final { return chore_ != Chore::extend && chore_ != Chore::fold_back; }

 private:
  std::string word() const {
    if (chore_ == Chore::none) return "upsample";
    return chore_ == Chore::extend ? "extend" : chore_ == Chore::fold_back ? "fold_back" : "gradient";
  }

  Chore chore_;
};

/// Why a plan does not run the way that was tried first.
class Fallbacks {
 public:
  /// Keeps the start of `reason`, which may be a compiler's log, on one line. An empty or a repeated one adds nothing.
  void add(std::string_view outcome, std::string_view reason);

  /// The `fallback` lines of a plan's description.
  const std::string& lines() const { return lines_; }

 private:
  std::string lines_;
};

/// What an engine is told besides the Problem.
struct Conditions {
  Site site;
  const void* host_weights = nullptr;  ///< packed; null unless the host has their values
  std::uintptr_t input_address = 0;    ///< as far as its alignment goes. Any other is served too, if more slowly
  /// The workspace that a kernel should keep to if any tile does, and that which it must keep to.
  Index wanted_bytes = 0;
  Index most_bytes = 0;
  Compilation compilation = Compilation::never;
  /// Whether the planner knows another way, so that a Problem which no fast kernel takes is better declined.
  bool may_decline = false;
  Fallbacks* fallbacks = nullptr;  ///< of a plan; null for a one-shot call, which is never described
  Index runs = 1;                  ///< of the kernel in one call

  bool is_for_plan() const { return fallbacks != nullptr; }
  void note(std::string_view outcome, std::string_view reason) const {
    if (is_for_plan()) fallbacks->add(outcome, reason);
  }
};

/// A kernel, or else the reason why an engine declines.
struct Offer {
  std::shared_ptr<const PreparedKernel> kernel;
  std::string reason = {};
  ErrorCode code = ErrorCode::unsupported;  ///< of the Error, if there is no other way

  static Offer declined(std::string why, ErrorCode kind = ErrorCode::unsupported) {
    return {nullptr, std::move(why), kind};
  }
};

/// One of some Problems with the same input, whose outputs interleave. The offsets are in elements, from the operands
/// of the first.
struct JoinedPhase {
  Problem problem;
  Index output = 0;
  Index weights = 0;
};

inline constexpr double unbounded_cost = std::numeric_limits<double>::infinity();

/// Picoseconds, on the hardware that an engine was measured on.
struct Cost {
  double each = unbounded_cost;  ///< of one output of a large array
  double latency = 0;            ///< of a call, however few its outputs are

  double of(Index outputs) const { return latency + each * static_cast<double>(outputs); }
};

/// The host, a GPU, FFT or the portable functors. It has no state of its own.
class ComputeEngine {
 public:
  /// The call fails if its engine of direct sums declines where the Conditions do not allow it. So one that takes only
  /// some Problems passes the others on to another engine. What goes wrong on the device is thrown.
  virtual Offer prepare(const Problem& problem, const Conditions& conditions) const = 0;

  /// Whether it would take a separable or renormalized filter that it may decline, as far as it can tell without
  /// compiling.
  virtual bool fuses(const Problem& /*problem*/, bool /*on_host*/) const { return false; }

  /// A kernel that also knows the walls of the last axis, which the Problem's Border has. Rims along that axis would
  /// touch a cache line for each output. It extends that axis before any other.
  virtual Offer prepare_walled(const Problem& /*problem*/, const Conditions& /*conditions*/) const { return {}; }

  /// One kernel for all phases of an upsampled Problem, if that is faster than one each. It is run as that of the
  /// first.
  virtual Offer join(std::span<const JoinedPhase> /*phases*/, const Conditions& /*conditions*/) const { return {}; }

  /// One kernel for a Problem that has some walls, or else upsamples between sides that have none.
  virtual Offer prepare_compound(const Problem& /*problem*/, std::span<const Walls> /*walls*/,
                                 const Conditions& /*conditions*/) const {
    return {};
  }

  /// `prepare` for a part of an expression. If the engine declines, the planner cuts that into smaller ones.
  virtual formula::Offer fuse(const formula::Formula& /*formula*/, const Conditions& /*conditions*/) const {
    return {nullptr, "the engine takes no expressions"};
  }

  /// The time of one run of what `fuse` would give. It compiles nothing, and is unbounded if no kernel is likely, or
  /// worth the wait for one that does several steps of a loop.
  virtual double picoseconds(const formula::Formula& /*formula*/, const Conditions& /*conditions*/) const {
    return unbounded_cost;
  }

  /// It compiles nothing and does not look at the extents, so that all parts of an array get the same answer.
  virtual Cost cost(const Problem& /*problem*/, Device /*device*/) const { return {}; }

 protected:
  ~ComputeEngine() = default;
};

/// The cost of one output's direct sum, for the picoseconds of a tap in float.
inline double cost_of_taps(const Problem& problem, double in_float) {
  const double tap = in_float * size_of(problem.sum_type) / 4 * (holds_complex(problem.weight_type) ? 2 : 1);
  return tap * static_cast<double>(problem.weight_count());
}

}  // namespace faltung::detail
