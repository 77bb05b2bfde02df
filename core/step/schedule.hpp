// Stages with their memory: all that running a step needs besides its arguments.
#pragma once

#include "core/step/stages.hpp"

namespace faltung::detail::step {

/// Work that waits on a host stream keeps it alive.
class FALTUNG_API Schedule : public std::enable_shared_from_this<Schedule> {
 public:
  /// `engine` is offered the Formulas, and is that of the options if it is null. A call runs it so many times.
  Schedule(const Executor& executor, Recorded recorded, const Arguments& arguments, const Options& options,
           bool is_for_plan, const ComputeEngine* engine = nullptr, Index runs = 1);

  /// Whether the stages allow for the way in which an output overlaps an input, if it does.
  bool serves(const Arguments& arguments, std::size_t output, std::size_t input) const;

  Allocation new_workspace(const Executor& executor) const {
    return workspace_bytes_ > 0 ? executor.allocate(workspace_bytes_) : Allocation{};
  }

  /// It comes once before `run`, and returns the new workspace that it used.
  Allocation prime(const Executor& executor) const;
  void run(const Executor& executor, const Arguments& arguments, const Allocation& workspace) const;

  Index workspace_bytes() const { return workspace_bytes_; }
  bool needs_kokkos() const { return needs_kokkos_; }
  const Recorded& recorded() const { return recorded_; }
  const std::string& description() const { return description_; }

 private:
  /// What an output may share with an input.
  enum class Sharing : unsigned char { anything, every_element, nothing };

  void find_sharing();
  void place_temporaries();
  void plan_filters(const Executor& executor, const Options& options, Reasons* reasons);
  void run_now(const Executor& executor, const formula::Values& values, std::byte* own_workspace) const;

  Recorded recorded_;
  std::size_t inputs_;
  std::size_t outputs_;
  Stages stages_;
  std::vector<Sharing> sharing_;  ///< by output, and then by input
  std::vector<Index> offsets_;    ///< of the temporaries
  std::vector<Touch> weights_;    ///< the Buffers that the Programs read
  Index own_offset_ = 0;          ///< of the workspace that each stage has to itself
  Index workspace_bytes_ = 0;
  bool needs_kokkos_ = false;
  std::string description_;
};

}  // namespace faltung::detail::step
