// What the planner makes of a Graph, and an execution enqueues.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/call/weights.hpp"
#include "kernels/model/engine.hpp"

namespace faltung::detail {

/// A node, and the kernel that takes it.
struct Launch {
  explicit Launch(const Node& taken, std::shared_ptr<const PreparedKernel> taker = nullptr)
      : node(taken), kernel(std::move(taker)) {}

  Node node;
  std::shared_ptr<const PreparedKernel> kernel;
  Index own_workspace = 0;  ///< where the kernel's begins
  Index first_filter = 0;   ///< see LaunchContext
  /// In the workspace. A launch may give way to the gated ones after it, which do nothing otherwise.
  std::optional<Index> gate;
};

/// All that running needs besides the arrays. Work that waits on a host stream keeps it alive.
struct Program {
  std::vector<Launch> launches;  ///< none if the call has no outputs
  std::vector<Launch> primers;   ///< one for each kernel that must be primed, with every filter of a bank
  Weights weights;
  std::vector<Packing> packings;  ///< by which those are derived from the call's, if they are
  Index workspace_bytes = 0;
  bool needs_kokkos = false;
  bool serves_any_overlap = false;

  bool needs_weights_in_memory() const;

  /// What the address of the workspace must be a multiple of, for sums of `type`.
  int alignment(ElementType type) const;
};

/// Why a plan's Program is as it is.
struct Reasons {
  std::string engine;  ///< the `engine`, `why` and `device` lines
  std::string cuts;    ///< the `cut` lines
  Fallbacks fallbacks;
};

/// The lines of Plan::describe.
std::string describe(const Program& program, const Reasons& reasons);

/// Primes the kernels that need it, in order on `executor`. It comes once before `execute`.
void prime(const Executor& executor, const std::shared_ptr<const Program>& program, const Allocation& workspace);

/// Runs the launches on the calling thread, or enqueues them on a device. It knows of no Buffers.
void launch_all(const Executor& executor, const Program& program, void* input, void* output, void* workspace);

/// Runs the launches in order on `executor`, after the work on Buffers that they must wait for. With a `gate`,
/// which its nodes must have been planned for, they do nothing unless that is open.
void execute(const Executor& executor, const std::shared_ptr<const Program>& program, const Arrays& arrays,
             const Allocation& workspace, void* gate = nullptr);

}  // namespace faltung::detail
