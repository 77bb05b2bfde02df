#include "reference.hpp"

#include <cmath>
#include <random>
#include <sstream>
#include <stdexcept>

namespace bench {
namespace {

constexpr int random_samples = 256;

double draw(std::mt19937_64& engine) { return static_cast<double>(engine() >> 11) * 0x1p-52 - 1; }

// A weight has 16 bits, so that the centre of a star, which is a sum, is exact too.
double draw_weight(std::mt19937_64& engine) { return (std::floor(draw(engine) * 0x1p15) + 0.5) * 0x1p-15; }

// Brings an index into [0, n). Returns the sample's sign, which is 0 outside a constant boundary.
int fold(Index& i, Index n, const std::string& boundary) {
  int sign = 1;
  while (i < 0 || i >= n) {
    if (boundary == "constant") return 0;
    if (boundary == "nearest") {
      i = std::clamp<Index>(i, 0, n - 1);
    } else if (boundary == "wrap") {
      i += i < 0 ? n : -n;
    } else {
      const Index skip = boundary.ends_with("mirror") && n > 1 ? 1 : 0;
      i = i < 0 ? -1 - i + skip : 2 * n - 1 - i - skip;
      if (boundary.starts_with("odd")) sign = -sign;
    }
  }
  return sign;
}

double plain_sum(const Case& c, const Layout& input, const std::vector<double>& weights, const Shape& output) {
  // Where each tap's sample lies and its sign, built up one filter axis at a time in the order of the weights.
  Shape batch = output;
  for (const Index axis : c.axes) batch[axis] = 0;
  std::vector<std::pair<Index, int>> samples = {{input.offset_of(batch), 1}};
  for (std::size_t i = 0; i < c.axes.size(); ++i) {
    const Index axis = c.axes[i];
    std::vector<std::pair<Index, int>> next;
    for (const auto& [offset, sign] : samples) {
      for (Index k = 0; k < c.filter[i]; ++k) {
        Index at = output[axis] * c.stride - c.low_reach(i) + k * c.dilation;
        const int folded = fold(at, c.shape[axis], c.boundary);
        next.emplace_back(offset + (folded == 0 ? 0 : at * input.strides[axis]), sign * folded);
      }
    }
    samples = std::move(next);
  }
  const std::vector<double>& block = input_block();
  const bool single = c.type == "f32";
  double sum = 0;
  for (std::size_t tap = 0; tap < samples.size(); ++tap) {
    const double x = block[samples[tap].first % block_length];
    sum += samples[tap].second * weights[tap] * (single ? static_cast<float>(x) : x);
  }
  return sum;
}

std::vector<Shape> sample_indices(const Shape& extents) {
  std::vector<Shape> indices;
  for (Index corner = 0; corner < Index{1} << extents.size(); ++corner) {
    Shape& index = indices.emplace_back(unravel(corner, Shape(extents.size(), 2)));
    for (std::size_t axis = 0; axis < extents.size(); ++axis) index[axis] *= extents[axis] - 1;
  }
  std::mt19937_64 engine(3);
  const auto below = [&](Index n) { return static_cast<Index>(engine() % n); };
  for (int i = 0; i < random_samples; ++i) {
    Shape& index = indices.emplace_back(unravel(below(product(extents)), extents));
    if (i % 2 == 0) continue;
    const Index axis = below(std::ssize(extents));
    const Index depth = below(std::min<Index>(extents[axis], 4));
    index[axis] = below(2) == 0 ? depth : extents[axis] - 1 - depth;
  }
  return indices;
}

}  // namespace

const std::vector<double>& input_block() {
  static const std::vector<double> block = [] {
    std::mt19937_64 engine(1);
    std::vector<double> values(block_length);
    for (double& value : values) value = draw(engine);
    return values;
  }();
  return block;
}

Shape unravel(Index position, const Shape& extents) {
  Shape index(extents.size());
  for (std::size_t axis = extents.size(); axis-- > 0; position /= extents[axis]) index[axis] = position % extents[axis];
  return index;
}

Weights::Weights(const Case& c) : dense(product(c.filter)) {
  std::mt19937_64 engine(2);
  const bool separable = c.form == "separable";
  const bool star = c.form == "star";
  if (!separable && !star) {
    // A sparse filter keeps its first tap and a quarter of the others.
    for (double& weight : dense) {
      if (c.form == "sparse" && taps > 0 && engine() % 4 != 0) continue;
      weight = draw_weight(engine);
      ++taps;
    }
    return;
  }

  for (const Index length : c.filter) {
    for (double& weight : factors.emplace_back(length)) weight = draw_weight(engine);
    taps += length;
  }
  if (star) taps -= std::ssize(factors) - 1;
  for (Index position = 0; position < std::ssize(dense); ++position) {
    const Shape tap = unravel(position, c.filter);
    int axes_off_centre = 0;
    for (std::size_t i = 0; i < tap.size(); ++i) axes_off_centre += tap[i] != c.filter[i] / 2 ? 1 : 0;
    dense[position] = separable ? 1 : 0;
    for (std::size_t i = 0; i < tap.size(); ++i) {
      const bool on_this_arm = axes_off_centre == (tap[i] != c.filter[i] / 2 ? 1 : 0);
      if (separable) dense[position] *= factors[i][tap[i]];
      if (star && on_this_arm) dense[position] += factors[i][tap[i]];
    }
  }
}

Reference::Reference(const Case& c, const Weights& weights) {
  const Layout input = c.input();
  indices_ = sample_indices(c.output().extents);
  for (const Shape& index : indices_) expected_.push_back(plain_sum(c, input, weights.dense, index));
  for (const double weight : weights.dense) tolerance_ += std::abs(weight);
  tolerance_ *= 16 * (c.type == "f32" ? 0x1p-23 : 0x1p-52);
}

Shape Reference::offsets(const Layout& output) const {
  Shape offsets;
  for (const Shape& index : indices_) offsets.push_back(output.offset_of(index));
  return offsets;
}

void Reference::check(const std::vector<double>& found) const {
  for (std::size_t i = 0; i < expected_.size(); ++i) {
    if (std::abs(found.at(i) - expected_[i]) <= tolerance_) continue;
    std::ostringstream message;
    message.precision(17);
    message << "wrong result: output (" << join(indices_[i], ',') << ") is " << found[i] << ", expected "
            << expected_[i];
    throw std::runtime_error(message.str());
  }
}

}  // namespace bench
