// Boxes between any two layouts, against one element after the other.
#include "kernels/host/gather/move.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <random>
#include <vector>

#include <gtest/gtest.h>

namespace faltung::detail::host {
namespace {

class DrawnBox {
 public:
  explicit DrawnBox(unsigned seed) : random_(seed), bytes_(Index{1} << between(0, 4)), pieces_(between(1, 3)) {
    std::vector<Index> extents;
    for (std::size_t a = 0; a < pieces_.size(); ++a) extents.push_back(between(1, a < 2 ? 70 : 3));
    const auto [from_steps, from_first] = lay_out(extents, source_);
    const auto [to_steps, to_first] = lay_out(extents, target_);
    first_from_ = from_first;
    first_to_ = to_first;
    for (Byte& byte : source_) byte = static_cast<Byte>(random_());
    for (std::size_t a = 0; a < pieces_.size(); ++a) {
      // The first few indices may go backwards, as beside a reflecting boundary.
      const Index folded = between(0, 1) * between(0, extents[a] / 3);
      if (folded > 0) pieces_[a].push_back({(folded - 1) * from_steps[a], 0, folded, -from_steps[a]});
      pieces_[a].push_back({0, folded * to_steps[a], extents[a] - folded, from_steps[a]});
      axes_.push_back({pieces_[a], from_steps[a], to_steps[a]});
    }
  }

  std::vector<Byte> moved() const {
    std::vector<Byte> target = target_;
    move_box(target.data() + first_to_, source_.data() + first_from_, axes_, bytes_);
    return target;
  }

  std::vector<Byte> expected() const {
    std::vector<std::pair<Index, Index>> places{{first_to_, first_from_}};
    for (const MovedAxis& axis : axes_) {
      for (const auto& [to, from] : std::exchange(places, {})) {
        for (const Piece& piece : axis.pieces) {
          for (Index n = 0; n < piece.count; ++n)
            places.emplace_back(to + piece.to + n * axis.to_step, from + piece.from + n * piece.from_step);
        }
      }
    }
    std::vector<Byte> target = target_;
    for (const auto& [to, from] : places) std::memcpy(&target[to], &source_[from], bytes_);
    return target;
  }

 private:
  Index between(Index low, Index high) { return low + static_cast<Index>(random_() % (high - low + 1)); }

  /// The steps of an array that fills `memory` to both ends, and the place of its first element.
  std::pair<std::vector<Index>, Index> lay_out(const std::vector<Index>& extents, std::vector<Byte>& memory) {
    std::vector<std::size_t> order(extents.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random_);
    std::vector<Index> steps(extents.size());
    Index first = 0;
    Index size = bytes_;
    for (const std::size_t a : order) {
      const Index step = size * (between(0, 2) == 0 ? between(2, 5) : 1);
      const bool is_reversed = between(0, 4) == 0;
      steps[a] = is_reversed ? -step : step;
      first += is_reversed ? (extents[a] - 1) * step : 0;
      size += (extents[a] - 1) * step;
    }
    memory.resize(size);
    return {steps, first};
  }

  std::mt19937 random_;
  Index bytes_;
  std::vector<std::vector<Piece>> pieces_;
  std::vector<MovedAxis> axes_;
  std::vector<Byte> source_;
  std::vector<Byte> target_;
  Index first_from_ = 0;
  Index first_to_ = 0;
};

TEST(HostMoves, GiveEachElementItsPlaceAndLeaveTheGaps) {
  for (unsigned seed = 0; seed < 2000; ++seed) {
    const DrawnBox box(seed);
    ASSERT_TRUE(box.moved() == box.expected()) << "seed " << seed;
  }
}

TEST(HostMoves, InterleaveAFewRowsAtAnyAlignment) {
  constexpr Index columns = 150;
  constexpr Index most = 4 * columns * 8;
  std::vector<Byte> source(most);
  std::ranges::generate(source, [random = std::mt19937()]() mutable { return static_cast<Byte>(random()); });
  for (const Index bytes : {1, 2, 4, 8}) {
    for (const Index rows : {2, 3, 4}) {
      for (const Index first : {Index{0}, bytes}) {
        alignas(cache_line) std::array<Byte, most + 8> target{};
        auto expected = target;
        for (Index n = 0; n < rows * columns; ++n)
          std::memcpy(&expected.at(first + n * bytes), &source[(n % rows * columns + n / rows) * bytes], bytes);
        Box box;
        box.add(0, rows, columns * bytes, bytes);
        box.add(0, columns, bytes, rows * bytes);
        box.move(&target.at(first), source.data(), bytes, true);
        EXPECT_TRUE(target == expected) << rows << " rows of " << bytes << " bytes, from " << first;
      }
    }
  }
}

}  // namespace
}  // namespace faltung::detail::host
