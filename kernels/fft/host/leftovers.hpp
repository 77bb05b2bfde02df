// The outputs of a tile on the host that no transform gives, in boxes for the direct engine.
#pragma once

#include "kernels/fft/host/tile.hpp"
#include "kernels/host/sums.hpp"

namespace faltung::detail::fft {

template <class Sum>
class Leftovers {
 public:
  Leftovers(const Bench& bench, const Tile<Sum>& tile)
      : problem_(bench.problem), operands_(bench.operands), tile_(tile) {}

  /// Sums and writes the outputs that are left to direct sums. It overwrites the tile's points.
  void operator()(Index points) const {
    if (std::memchr(tile_.verdicts(), static_cast<int>(Verdict::direct), points) == nullptr) return;
    sum_within(tile_.outputs());
    if (may_overwrite()) return;
    std::transform(tile_.verdicts(), tile_.verdicts() + points, tile_.verdicts(),
                   [](Verdict verdict) { return verdict == Verdict::direct ? Verdict::transform : Verdict::none; });
    tile_.store(1);
  }

 private:
  static constexpr int parts = tiles_per_transform<Sum>;
  /// The multiply-adds that take as long as starting the direct engine.
  static constexpr double starting_cost = 5e5;

  /// Whether direct sums can go straight to the output, over any that a transform gave.
  bool may_overwrite() const { return can_be_overwritten(problem_); }

  /// Shrinks a box to its direct outputs, and returns their number.
  Index shrink(Box& box) const {
    Box least = box;
    for (Stretch& stretch : least.axes) std::swap(stretch.begin, stretch.end);
    Index count = 0;
    tile_.for_each_row(box, [&](const Row& row, Index, Index, const Position& at) {
      if (row.step == 1 && std::memchr(row.first, static_cast<int>(Verdict::direct), row.count) == nullptr) return;
      Stretch found{0, row.count};
      while (found.begin < found.end && row[found.end - 1] != Verdict::direct) --found.end;
      while (found.begin < found.end && row[found.begin] != Verdict::direct) ++found.begin;
      if (row.step == 1) count += std::count(row.first + found.begin, row.first + found.end, Verdict::direct);
      for (Index n = found.begin; n < found.end && row.step != 1; ++n) count += row[n] == Verdict::direct ? 1 : 0;
      for (int a = 0; a < problem_.rank && found.end > 0; ++a) {
        const Stretch here = a == tile_.along() ? found : Stretch{0, 1};
        least.axes[a] = {std::min(least.axes[a].begin, at[a] + here.begin),
                         std::max(least.axes[a].end, at[a] + here.end)};
      }
    });
    box = least;
    return count;
  }

  /// Halves a box until summing all of it wastes little.
  // NOLINTNEXTLINE(misc-no-recursion): one level for each halving
  void sum_within(Box box) const {
    const Index count = shrink(box);
    if (count == 0) return;
    Index volume = 1;
    int longest = 0;
    for (int a = 0; a < problem_.rank; ++a) {
      volume *= box.size(a);
      longest = box.size(a) > box.size(longest) ? a : longest;
    }
    const double waste = static_cast<double>(volume - count) * static_cast<double>(problem_.weight_count());
    if (2 * count > volume || waste < starting_cost) return sum_box(box);
    Box upper = box;
    upper.axes[longest].begin = box.axes[longest].end = box.axes[longest].begin + box.size(longest) / 2;
    sum_within(box);
    sum_within(upper);
  }

  void sum_box(const Box& box) const {
    Problem block = problem_;
    if (!may_overwrite()) {
      block.output_type = block.sum_type;
      block.alpha = {1, 0, 1};
      block.beta = {};
    }
    const auto* input = static_cast<const std::byte*>(operands_.input);
    const auto* weights = static_cast<const std::byte*>(operands_.weights);
    auto* output = static_cast<std::byte*>(may_overwrite() ? operands_.output : tile_.points());
    for (int a = 0; a < block.rank; ++a) {
      Axis& axis = block.axes[a];
      const Index first = tile_.section(a).first + box.axes[a].begin;
      axis.output_extent = box.size(a);
      if (!may_overwrite()) axis.output_stride = tile_.output_pitch(a) * parts;
      output += (may_overwrite() ? first : box.axes[a].begin) * axis.output_stride * size_of(block.output_type);
      if (axis.filtered) {
        axis.origin += first * axis.step;
      } else {
        axis.input_extent = axis.output_extent;
        input += first * axis.input_stride * size_of(block.input_type);
        weights += first * axis.bank_stride * size_of(block.weight_type);
      }
    }
    host::run_uncut(block, {input, output, weights, weights}, {});
  }

  const Problem& problem_;
  const Operands& operands_;
  const Tile<Sum>& tile_;
};

}  // namespace faltung::detail::fft
