// What a filter of the whole array reads for some of its outputs, and the filter that makes those from a part of its
// input. A side of the whole array stays a side of each part that has it, so the engines fold and fill there exactly
// as they do on one rank.
#pragma once

#include <array>
#include <bitset>

#include "core/call/canonical.hpp"
#include "mpi/box.hpp"

namespace faltung::detail::distributed {

/// A flag for each of the caller's axes.
using Axes = std::bitset<max_rank>;

/// Where its functions take the axes that `run_on`, those are some of `may_run_on()`. Along another axis, outputs that
/// read across a wrap need all of the input.
class Reach {
 public:
  /// The call must outlive it.
  explicit Reach(const Canonical& whole);

  const Axis& axis(std::size_t a) const { return *lines_.at(a).axis; }

  /// The axes along which the input may run on in place of a wrap; and those along which the output may run on too.
  Axes may_run_on() const;
  Axes is_periodic() const;

  /// Whether each output has its anchor on the sample of its own index.
  bool keeps_places() const;

  /// The outputs that must be computed together with the `wanted` ones. An adjoint folds sums back onto those near a
  /// side, and does so for all of them or none.
  Box closed(Box wanted, Axes run_on) const;

  /// The samples that some closed outputs depend on.
  Box needed(const Box& outputs, Axes run_on) const;

  /// Adds to the `held` samples what the outputs read through a side that those touch.
  Box completed(Box held, const Box& outputs, Axes run_on) const;

  /// The call that makes some closed `outputs` from the `held` samples, each in an array of its own. An output that
  /// needs other samples gets some value.
  Canonical restricted(const Box& outputs, const Box& held, const Indices& input_strides,
                       const Indices& output_strides) const;

 private:
  struct Line {
    const Axis* axis = nullptr;
    std::array<int, 2> degrees{};  ///< of its walls
    bool counts_all = true;        ///< no window of an adjoint leaves inputs out
  };

  const Canonical& whole_;
  bool is_adjoint_;
  std::vector<Line> lines_;
};

}  // namespace faltung::detail::distributed
