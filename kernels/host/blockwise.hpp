// The sums of a Problem that has a source or a sink, a block at a time. A block stays in the core's own cache between
// the caller's functor and the native kernels.
#pragma once

#include <map>

#include <faltung/detail/model/cuboids.hpp>

#include "kernels/host/sums.hpp"

namespace faltung::detail::host {

class Blockwise {
 public:
  /// Which sides go through the CuboidAccess. The others are the arrays of the Operands.
  struct Copied {
    bool input = false;
    bool output = false;

    auto operator<=>(const Copied&) const = default;  // NOLINT(modernize-use-nullptr): clang-tidy 14 errs
  };

  /// It goes by the filter and the types alone, so that all parts of an array get the same bits.
  static bool suits(const Problem& problem);

  Blockwise(const Problem& problem, Copied copied, const void* weights, int threads, Compilation compilation);

  void run(const Operands& operands, const CuboidAccess& access, const Threads& threads) const;

  /// The `kernel` and `tile` lines of a plan's description.
  std::string describe() const;

 private:
  using Extents = std::array<Index, max_rank>;

  /// Blocks differ in the axes along which they are the short last one, and in whether their samples are copied.
  using Kind = std::pair<unsigned, bool>;

  void choose_extents(int threads);
  Index copied_step(int a) const;
  Index samples_along(int a, Index outputs) const;  ///< in a copy
  Problem problem_of(Kind kind) const;
  void do_block(Index number, const Operands& operands, const CuboidAccess& access, Byte* scratch) const;
  void copy_samples(Cuboid cuboid, int a, int sign, const CuboidAccess& access) const;

  Problem problem_;
  Copied copied_;
  Index sum_bytes_;
  Extents extents_{};
  std::array<bool, max_rank> keeps_sides_{};  ///< the kernels fold the axis; otherwise a block has its halo
  Index blocks_ = 1;
  Cuboid samples_;
  Cuboid outputs_;
  Index sample_bytes_ = 0;
  Index output_bytes_ = 0;
  Index task_bytes_ = 0;
  std::map<Kind, Sums> sums_;
};

}  // namespace faltung::detail::host
