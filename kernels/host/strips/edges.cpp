#include "kernels/host/strips/edges.hpp"

#include <algorithm>
#include <cstring>

#include "kernels/model/border.hpp"

namespace faltung::detail::host {
namespace {

/// `sign` times the element at `from`, plus `addend`. Adding -0 changes nothing.
template <class T>
struct Sample {
  Index from = 0;
  int sign = 1;
  T addend = -T{};
  bool is_single = true;  ///< and not a polynomial of several
};

template <class T>
Sample<T> sample_at(const RowShape& row, Index position) {
  const Index channel = (position % row.channels + row.channels) % row.channels;
  const Index pixel = (position - channel) / row.channels;
  const Border& border = row.problem.border;
  const bool is_inside = pixel >= 0 && pixel < row.axis.input_extent;
  if (is_inside || (!border.sides[0].is_own && !border.sides[1].is_own)) {
    const Folded<Index> at = row.axis.fold(pixel);
    return {at.index * row.channels + channel, at.sign, at.sign == 0 ? row.problem.fill.as<T>() : -T{}};
  }
  Sample<T> sample{.sign = 0};
  const WallShare share = for_each_sample(border, pixel, [&](Index from, double weight) {
    sample = {.from = from * row.channels + channel, .sign = weight < 0 ? -1 : 1, .is_single = sample.sign == 0};
  });
  sample.addend = T{} + value_of<T>(border, share);
  return sample;
}

template <class T>
std::optional<Edge> edge_at(const RowShape& row, Index position) {
  constexpr Index lanes = x86::vector_bytes / sizeof(T);
  constexpr Index words = sizeof(T) / sizeof(int);
  Edge edge;
  edge.near = std::clamp<Index>(position, 0, row.samples() - lanes);
  const auto is_near = [&](const Sample<T>& sample) {
    return sample.from >= edge.near && sample.from < edge.near + lanes;
  };
  const Index first_read = row.axis.origin * row.channels;
  const Index end_read = first_read + row.axis.span(row.axis.output_extent) * row.channels;
  Sample<T> samples[lanes];
  for (Index n = 0; n < lanes; ++n) {
    const bool is_read = position + n >= first_read && position + n < end_read;
    const Sample<T>& sample = samples[n] = is_read ? sample_at<T>(row, position + n) : Sample<T>{edge.near};
    if (!sample.is_single) return {};
    if (sample.sign != 0 && !is_near(sample)) edge.far = lesser(sample.from, edge.far.value_or(row.samples() - lanes));
  }
  for (Index n = 0; n < lanes; ++n) {
    const auto set = [&](VectorBytes& vector, T value) { std::memcpy(&vector.at(n * sizeof(T)), &value, sizeof(T)); };
    const auto& [from, sign, addend, is_single] = samples[n];
    if (sign == 0 && edge.far) return {};
    const Index lane = sign == 0             ? lanes + n
                       : is_near(samples[n]) ? from - edge.near
                                             : lanes + from - edge.far.value_or(0);
    if (lane >= 2 * lanes) return {};
    for (Index word = 0; word < words; ++word)
      edge.picks.at((n * words + word) * sizeof(int)) = static_cast<Byte>(lane * words + word);
    if (sign == 0) set(edge.fills ? *edge.fills : edge.fills.emplace(), addend);
    set(edge.signs, sign < 0 ? -1 : 1);
    set(edge.addends, sign == 0 ? -T{} : addend);
    edge.is_affine |= sign < 0 || (sign > 0 && addend != 0);
  }
  return edge;
}

}  // namespace

std::optional<Edge> Edge::at(const RowShape& row, Index position) {
  return holds_doubles(row.problem.sum_type) ? edge_at<double>(row, position) : edge_at<float>(row, position);
}

}  // namespace faltung::detail::host
