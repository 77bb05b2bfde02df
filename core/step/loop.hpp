// A time loop, as passes over memory that each do one step or several.
//
// Passes come in pairs: one takes the state from the caller's arrays to its *stopover*, and the next takes it back.
#pragma once

#include <faltung/iterate.hpp>

#include "core/step/schedule.hpp"

namespace faltung::detail::step {

/// Where one array of the state lies after every other pass: in one of the caller's, or else in a copy in workspace.
struct Stopover {
  int array = -1;
  Index offset = 0;
  Indices strides = {};
  bool is_written = true;  ///< otherwise the result is an input that lies there already
};

/// Those of a step's state, whose copies have no place yet. `are_alike` tells whether two arrays could trade places.
FALTUNG_API std::vector<Stopover> stopovers_of(const Recorded& step, std::size_t inputs, bool is_deep,
                                               const std::function<bool(int, int)>& are_alike);

class FALTUNG_API Loop {
 public:
  /// It is fastest for so many `steps`, if they are known. The inputs have passed `check_loop`.
  Loop(const Executor& executor, const Recorded& step, std::span<const Argument> inputs, std::optional<Index> steps,
       const Options& options, bool is_for_plan, const ComputeEngine* engine = nullptr);

  Allocation new_workspace(const Executor& executor) const {
    return workspace_bytes_ > 0 ? executor.allocate(workspace_bytes_) : Allocation{};
  }

  /// It comes once before `run`.
  void prime(const Executor& executor) const;
  void run(const Executor& executor, std::span<const Argument> inputs, Index steps, const Allocation& workspace) const;

  Index depth() const { return passes_.front().depth; }
  Index workspace_bytes() const { return workspace_bytes_; }
  bool needs_kokkos() const { return passes_.back().there->needs_kokkos(); }
  std::string describe() const;

 private:
  class Planner;

  struct Pass {
    Index depth = 1;
    std::shared_ptr<const Schedule> there;
    std::shared_ptr<const Schedule> back;
  };

  /// The arguments of the passes there and back.
  struct Trip {
    std::vector<Argument> away;
    std::vector<Argument> written_away;
    std::vector<Argument> written_home;
  };

  void lay_out(std::span<const Argument> inputs, void* copies, Trip& trip) const;

  std::vector<Stopover> stopovers_;
  std::vector<Pass> passes_;                ///< the deepest first, down to a depth of 1
  std::shared_ptr<const Schedule> return_;  ///< which copies the state back; null if it never leaves
  bool reduces_ = false;                    ///< then the last step is a pass of its own
  Index copies_bytes_ = 0;
  Index workspace_bytes_ = 0;
};

// loop_depth.cpp

/// So many steps as one, for inputs that may have other strides than the recorded ones. The steps before the last have
/// no reductions, so none may be read.
FALTUNG_API Recorded repeated(const Recorded& step, std::span<const Argument> inputs, Index times);

/// Whether a result of a step is a reduction that the next step reads.
FALTUNG_API bool feeds_back_a_reduction(const Recorded& step);

/// The time of the fused kernels that a step is cut into, which is unbounded if it needs any other.
double picoseconds_of(const Recorded& step, const Arguments& arguments, const ComputeEngine& engine,
                      const Conditions& conditions);

/// Has the engine prepare those kernels, and returns whether it takes them all.
bool fuses_whole(const Recorded& step, const Arguments& arguments, const ComputeEngine& engine,
                 const Conditions& conditions);

// loop_plan.cpp

/// Throws unless the first inputs can hold the state that the step returns. The Recording is of these inputs.
FALTUNG_API void check_loop(const Executor& executor, const Recorded& step, std::span<const Argument> inputs,
                            std::optional<Index> steps, const Options& options);

/// All that a Loop for any number of steps depends on, so that one which is kept under it cannot be stale.
FALTUNG_API Digest signature_of(const Executor& executor, const Recorded& step, std::span<const Argument> inputs,
                                const Options& options);

/// For callers who record their function first.
FALTUNG_API std::shared_ptr<const LoopState> make_loop(const Executor& executor, const Recorded& step,
                                                       std::span<const Argument> inputs, std::optional<Index> steps,
                                                       const Options& options);

}  // namespace faltung::detail::step
