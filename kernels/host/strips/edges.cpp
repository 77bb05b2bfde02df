#include "kernels/host/strips/edges.hpp"

#include <algorithm>
#include <utility>

#include "kernels/model/border.hpp"

namespace faltung::detail::host {
namespace {

/// Elements of the row, each times a weight, plus a number.
struct Sample {
  std::vector<std::pair<Index, double>> terms;
  double number = 0;

  bool is_copy() const { return terms.size() == 1 && terms[0].second == 1 && number == 0; }
};

Sample sample_at(const RowShape& row, Index position) {
  const Index channel = floor_mod<Index>(position, row.channels);
  const Index pixel = (position - channel) / row.channels;
  const bool in_double = row.element_bytes() == 8;
  const Border& border = row.problem.border;
  Sample sample;
  const auto add = [&](Index from, double weight) { sample.terms.emplace_back(from * row.channels + channel, weight); };
  if (border.has_wall()) {
    const WallShare share = for_each_sample(border, pixel, add);
    sample.number = in_double ? value_of<double>(border, share) : value_of<float>(border, share);
  } else if (const Folded<Index> at = row.axis.fold(pixel); at.sign != 0) {
    add(at.index, at.sign);
  } else {
    sample.number = in_double ? row.problem.fill.as<double>() : row.problem.fill.as<float>();
  }
  return sample;
}

class EdgeMaker {
 public:
  EdgeMaker(const RowShape& row, Index position) : row_(row), lanes_(row.lanes()) {
    edge_.near = std::clamp<Index>(position, 0, row.samples() - lanes_);
    edge_.picks = first_lane();
    const Index first_read = row.axis.origin * row.channels;
    const Index end_read = first_read + row.axis.span(row.axis.output_extent) * row.channels;
    for (Index at = greater(position, first_read); at < lesser(position + lanes_, end_read); ++at) {
      Sample sample = sample_at(row, at);
      if (sample.is_copy() && is_near(sample.terms[0].first)) {
        pick(edge_.picks, at - position, sample.terms[0].first - edge_.near);
      } else {
        others_.emplace_back(at - position, std::move(sample));
      }
    }
  }

  std::optional<Edge> operator()() && {
    const auto all = [&](const auto& is_such) { return std::ranges::all_of(others_, is_such, &Other::second); };
    const bool is_made = others_.empty() || (all([](const Sample& sample) { return sample.terms.empty(); }) ? fill()
                                             : all(&Sample::is_copy) ? copy_from_afar()
                                                                     : combine());
    return is_made ? std::optional(std::move(edge_)) : std::nullopt;
  }

 private:
  using Other = std::pair<Index, Sample>;  ///< a lane that is no copy of a near one

  bool is_near(Index position) const { return position >= edge_.near && position < edge_.near + lanes_; }

  void pick(VectorBytes& picks, Index lane, Index from) const {
    const Index words = row_.element_bytes() / 4;
    for (Index word = 0; word < words; ++word) picks.set(lane * words + word, static_cast<int>(from * words + word));
  }

  /// Lanes that no output needs still hold a sample, since stray bits could raise floating-point exceptions.
  VectorBytes first_lane() const {
    VectorBytes picks{};
    for (Index lane = 0; lane < lanes_; ++lane) pick(picks, lane, 0);
    return picks;
  }

  bool fill() {
    VectorBytes& numbers = edge_.numbers.emplace();
    for (const auto& [lane, sample] : others_) {
      row_.element_bytes() == 8 ? numbers.set(lane, sample.number)
                                : numbers.set(lane, static_cast<float>(sample.number));
      pick(edge_.picks, lane, lanes_ + lane);
    }
    return true;
  }

  /// The position of a vector that holds a term of all the others.
  std::optional<Index> vector_with(std::size_t term) const {
    const auto position_of = [&](const Other& other) { return other.second.terms[term].first; };
    const auto [first, last] = std::ranges::minmax_element(others_, {}, position_of);
    if (is_near(position_of(*first)) && is_near(position_of(*last))) return edge_.near;
    if (position_of(*last) - position_of(*first) >= lanes_) return {};
    return lesser(position_of(*first), row_.samples() - lanes_);
  }

  bool copy_from_afar() {
    edge_.far = vector_with(0);
    if (!edge_.far) return false;
    for (const auto& [lane, sample] : others_) pick(edge_.picks, lane, lanes_ + sample.terms[0].first - *edge_.far);
    return true;
  }

  bool combine() {
    const std::size_t terms = others_[0].second.terms.size();
    if (std::ssize(others_) > row_.vector_bytes / Index{sizeof(double)} ||
        std::ranges::any_of(others_, [&](const Other& other) { return other.second.terms.size() != terms; }))
      return false;
    for (std::size_t t = 0; t < terms; ++t) {
      const std::optional<Index> position = vector_with(t);
      if (!position) return false;
      edge_.terms.push_back({.position = *position, .picks = first_lane()});
    }
    VectorBytes& numbers = edge_.numbers.emplace();
    for (Index n = 0; const auto& [lane, sample] : others_) {
      for (auto term = edge_.terms.begin(); const auto& [from, weight] : sample.terms) {
        pick(term->picks, n, from - term->position);
        (term++)->weights.set(n, weight);
      }
      numbers.set(n, sample.number);
      pick(edge_.picks, lane, lanes_ + n++);
    }
    return true;
  }

  const RowShape& row_;
  Index lanes_;
  Edge edge_;
  std::vector<Other> others_;
};

}  // namespace

std::optional<Edge> Edge::at(const RowShape& row, Index position) { return EdgeMaker(row, position)(); }

}  // namespace faltung::detail::host
