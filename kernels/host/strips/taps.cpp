// Where each tap of a block gets its samples.
#include <map>
#include <tuple>
#include <utility>

#include "kernels/host/strips/block.hpp"
#include "kernels/host/strips/edges.hpp"

namespace faltung::detail::host {
namespace {

using x86::VectorOp;
using Tap = Stencil::Tap;

/// A load across two cache lines costs as much as three shuffles, which on Intel's cores take the place of
/// multiply-adds. So most taps cut their samples out of whole vectors, but one in so many of a long run loads them.
/// AVX2 has no such cut, and only every other of its loads lies across two lines.
constexpr Index taps_for_a_load = 3;
constexpr Index taps_of_a_long_run = 7;

class SumWriter {
 public:
  SumWriter(Writing& kernel, Stretch vectors)
      : kernel_(kernel),
        row_(kernel.row),
        first_(row_.position_of(vectors.begin)),
        columns_(static_cast<int>(vectors.end - vectors.begin)),
        block_(kernel.stencil.targets * columns_) {}

  bool operator()() {
    const std::vector<Tap>& taps = kernel_.stencil.taps;
    for (auto first = taps.begin(), end = first; first != taps.end(); first = end) {
      end = std::ranges::upper_bound(first, taps.end(), first->source, {}, &Tap::source);
      add_source({first, end});
    }
    return has_edges_ && block_.write(kernel_.code);
  }

 private:
  void add_source(std::span<const Tap> taps) {
    source_ = taps.front().source;
    wholes_.clear();
    shifted_.reset();
    std::vector<std::span<const Tap>> positions;
    for (auto first = taps.begin(), end = first; first != taps.end(); first = end) {
      end = std::ranges::upper_bound(first, taps.end(), first->position, {}, &Tap::position);
      positions.emplace_back(first, end);
    }
    const Index count = std::ssize(positions);
    // A long line is bound by making its samples. If every other column lags by a vector, each serves two.
    const bool is_long_line = kernel_.stencil.targets == 1 && count > 2 * row_.lanes();
    const Index lag = is_long_line ? row_.lanes() : 0;
    std::vector<std::tuple<Index, int, Index>> turns;
    for (Index n = 0; n < count; ++n) {
      for (int c = 0; c < columns_; ++c) turns.emplace_back(positions[n].front().position + c % 2 * lag, c, n);
    }
    if (is_long_line) std::ranges::sort(turns);
    for (const auto& [time, c, n] : turns) {
      const bool loads = count == 1 || (count >= taps_of_a_long_run && n % taps_for_a_load == taps_for_a_load - 1);
      add_products(positions[n], c, loads);
    }
  }

  /// The taps have the same samples, each for another target.
  void add_products(std::span<const Tap> taps, int column, bool loads) {
    const int samples = samples_at(first_ + column * row_.lanes() + taps.front().position, loads);
    for (const Tap& tap : taps) {
      const int sum = tap.target * columns_ + column;
      if (row_.is_lanewise()) {
        block_.add_product(sum, samples, block_.lane_weights(tap.weight + column * row_.vector_bytes));
        continue;
      }
      const auto [weight, is_new] = weights_.try_emplace(tap.weight);
      if (is_new) weight->second = block_.weight(tap.weight);
      block_.add_product(sum, weight->second, samples);
    }
  }

  int samples_at(Index position, bool loads) {
    // What is made in a register stays there until its last use, for which AVX2 has too few.
    if (!row_.has_avx512()) return is_inside(position) ? whole(position) : beyond(position);
    if (row_.round_down(position) == position) return whole(position);
    if (!shifted_ || shifted_->first != position)
      shifted_ = {position, loads && is_inside(position) ? loaded(position) : cut(position)};
    return shifted_->second;
  }

  bool is_inside(Index position) const {
    return !kernel_.stencil.reads_input || (position >= 0 && position + row_.lanes() <= row_.samples());
  }

  int loaded(Index position) { return block_.samples(source_, (position - first_) * row_.element_bytes()); }

  int cut(Index position) {
    const Index low = row_.round_down(position);
    const int first = whole(low);
    return block_.mix(x86::Mix::cut, first, whole(low + row_.lanes()),
                      static_cast<int>((position - low) * row_.element_bytes() / 4));
  }

  int whole(Index position) {
    const auto found = std::ranges::find(wholes_, position, &std::pair<Index, int>::first);
    if (found != wholes_.end()) return found->second;
    const int vector = is_inside(position) ? loaded(position) : beyond(position);
    return wholes_.emplace_back(position, vector).second;
  }

  int beyond(Index position) {
    if (!edges_.contains(position)) edges_[position] = Edge::at(row_, position);
    const std::optional<Edge>& edge = edges_[position];
    has_edges_ &= edge.has_value();
    if (!edge) return loaded(0);
    const int near = whole(edge->near);
    int second = edge->far ? loaded(*edge->far) : near;
    if (edge->numbers) second = edge->terms.empty() ? constant(*edge->numbers) : combined(*edge);
    return picked(edge->picks, near, second);
  }

  int constant(const VectorBytes& bytes) { return block_.constant(kernel_.add_constant(bytes)); }
  int with(VectorOp op, int a, int b) { return block_.operate(op, a, a, b); }

  int picked(const VectorBytes& picks, int a, int b) {
    if (row_.has_avx512()) return block_.operate(VectorOp::pick, constant(picks), a, b);
    const int first = with(VectorOp::permute, constant(picks), a);
    if (a == b) return first;
    constexpr int words = 8;
    int of_second = 0;
    for (int word = 0; word < words; ++word) of_second |= picks.get<int>(word) / words << word;
    return block_.mix(x86::Mix::blend, first, with(VectorOp::permute, constant(picks), b), of_second);
  }

  int combined(const Edge& edge) {
    const auto converted = [&](VectorOp op, int a) { return row_.element_bytes() == 8 ? a : with(op, a, a); };
    int total = -1;
    for (const Edge::Term& term : edge.terms) {
      const int vector = whole(term.position);
      const int samples = converted(VectorOp::widen, picked(term.picks, vector, vector));
      const int product = with(VectorOp::multiply_doubles, samples, constant(term.weights));
      total = total < 0 ? product : with(VectorOp::add_doubles, total, product);
    }
    return converted(VectorOp::narrow, with(VectorOp::add_doubles, total, constant(*edge.numbers)));
  }

  Writing& kernel_;
  const RowShape& row_;
  Index first_;  ///< position
  int columns_;
  Block block_;
  std::map<int, int> weights_;
  std::map<Index, std::optional<Edge>> edges_;
  bool has_edges_ = true;
  int source_ = 0;
  std::vector<std::pair<Index, int>> wholes_;     ///< the vectors of that source, by their positions
  std::optional<std::pair<Index, int>> shifted_;  ///< and the last one between those
};

}  // namespace

bool write_sums(Writing& kernel, Stretch vectors) { return SumWriter(kernel, vectors)(); }

}  // namespace faltung::detail::host
