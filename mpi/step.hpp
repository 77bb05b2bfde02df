// A distributed step is a few ordinary ones around an exchange.
#pragma once

#include "core/step/checks.hpp"
#include "core/step/schedule.hpp"
#include "mpi/pieces.hpp"
#include "mpi/share.hpp"
#include "mpi/totals.hpp"

namespace faltung::detail::distributed {

class Step {
 public:
  /// Collective. The arguments are this rank's, with any strides.
  Step(const Executor& executor, const ProcessGrid& grid, const Pieces& pieces, const step::Arguments& arguments,
       const Options& options, mpi::Transport transport);

  /// Throws if a run would, for arguments with the types, extents and strides of the planned ones.
  void check(const Executor& executor, const step::Arguments& arguments);

  /// Collective, even for a rank that has failed.
  void run(const Executor& executor, const step::Arguments& arguments, Attempt& attempt);

  const std::string& description() const { return description_; }

 private:
  /// An argument of a Piece that lies in one of the caller's: an input, or else an output.
  struct Binding {
    std::size_t own;
    std::size_t given;
    Index offset;  ///< in bytes
  };

  struct Piece {
    /// Points its arguments at the caller's.
    step::Arguments bind(const step::Arguments& given);

    /// So that the plan keeps none of the caller's Buffers alive.
    void release();

    std::vector<step::Argument> inputs;
    std::vector<step::Argument> outputs;
    std::vector<Binding> bound_inputs;
    std::vector<Binding> bound_outputs;
    std::shared_ptr<const step::Schedule> schedule;
    Allocation workspace;
  };

  /// Where a rim finds its inputs, and leaves the outputs that it computes more of than its own.
  struct Patches {
    std::vector<std::optional<Patch>> inputs;
    std::vector<std::optional<Patch>> outputs;
  };

  class Planner;

  /// The slabs of an interior run in turn, so none may write what another reads.
  bool slabs_allow(const step::Arguments& arguments, std::size_t output, std::size_t input) const;

  const ProcessGrid& grid_;
  Share share_;
  std::vector<int> shared_inputs_;  ///< their numbers in the Share, or -1
  std::vector<int> shared_outputs_;
  std::vector<bool> is_filtered_;  ///< of the inputs
  bool has_slabs_ = false;
  std::vector<Piece> interior_;
  std::vector<Piece> rims_;
  std::map<std::size_t, Total> totals_;  ///< by output
  std::shared_ptr<const step::Recording> whole_;
  std::vector<Word> numbers_;
  std::string description_;
};

}  // namespace faltung::detail::distributed
