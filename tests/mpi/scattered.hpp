// Whole arrays, cut into the blocks of all ranks.
#pragma once

#include <gtest/gtest.h>

#include <deque>

#include "mpi/blocks.hpp"

namespace faltung::test {

using Exprs = std::vector<Expr>;

/// Cuts axes of equal extents alike, as a seed decides.
class Cuts {
 public:
  /// `uneven` blocks may have any extents, 0 too.
  Cuts(const Ranks& ranks, std::uint64_t seed, bool uneven) : ranks_(ranks), seed_(seed), uneven_(uneven) {}

  /// This rank's block. An axis of extent 1 is cut unless it `broadcasts`.
  detail::List<Range> box_of(const Indices& extents, bool broadcasts = true) const;

 private:
  const Ranks& ranks_;
  std::uint64_t seed_;
  bool uneven_;
};

/// The arguments of a step, both whole and as this rank's blocks.
class Scattered {
 public:
  /// The arrays of this `rank` are cut.
  Scattered(Target& target, const Cuts& cuts, std::size_t rank) : target_(target), cuts_(cuts), rank_(rank) {}

  /// Its axes lie in this `order`, from the slowest, or else row-major.
  void add(const Array& array, Indices order = {});
  void add(const StepArgument& number);

  /// Some of them, by their numbers.
  Arguments whole(const std::vector<int>& numbers) const;
  Arguments blocks(const std::vector<int>& numbers) const;

  /// How the blocks differ from their part of the whole arrays. Only those of rank 0 may be off, as sums are.
  std::string fault() const;

  /// Otherwise the arrays that are added have paddings and gaps at random.
  bool is_row_major = false;

 private:
  struct Entry {
    StepArgument whole;
    StepArgument block;
    detail::List<Range> box = {};
    const Placed* placed_whole = nullptr;
    const Placed* placed_block = nullptr;
  };

  Target& target_;
  const Cuts& cuts_;
  std::size_t rank_;
  std::deque<Placed> arrays_;
  std::vector<Entry> entries_;
  Random random_{static_cast<std::uint64_t>(world_rank())};
};

/// The numbers from `first` on.
std::vector<int> counting(std::size_t first, std::size_t count);

/// Whether any rank sends a message. Collective.
bool exchanges(const std::string& description);

/// Its parameter says whether it runs on the GPU, which all ranks then share.
class OnRanks : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override;

  /// The target's, or on the host mostly the calling thread.
  StreamRef stream(Index seed = 1) const { return GetParam() || seed % 4 == 0 ? target->stream() : calling_thread(); }

  /// All ranks, spread evenly over some axes.
  static Ranks even_grid(int axes);

  std::unique_ptr<Target> target;
};

#define FALTUNG_TEST_ON_RANKS(Suite)                             \
  INSTANTIATE_TEST_SUITE_P(Host, Suite, testing::Values(false)); \
  INSTANTIATE_TEST_SUITE_P(Gpu, Suite, testing::Values(true))

}  // namespace faltung::test
