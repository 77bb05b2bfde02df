// The tables with which an instruction set transforms lines of one length.
#pragma once

#include <memory>
#include <vector>

#include "kernels/host/instruction_set.hpp"

namespace faltung::detail::fft {

class Twiddles {
 public:
  /// One pass over the blocks of the widest vectors.
  static constexpr Index fewest_points = 512;

  /// `points` is a power of two. Any number of threads may use them at once.
  Twiddles(const host::InstructionSet& set, Index points, bool doubles);

  /// For this CPU. Those of short lines are kept for the life of the process.
  static std::shared_ptr<const Twiddles> of(Index points, bool doubles);

  Index points() const { return points_; }

  /// As a LineCorrelator does.
  void correlate(void* points, const void* spectrum) const;

 private:
  template <class Real>
  void fill(int lanes);

  host::LineCorrelator correlator_;
  Index points_;
  std::vector<int> radices_;
  std::vector<std::byte> table_;
};

}  // namespace faltung::detail::fft
