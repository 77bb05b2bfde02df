#include "support/geometry.hpp"

namespace faltung::test {
namespace {

template <class List>
auto entry(const List& list, std::size_t i) {
  return list[list.size() == 1 ? 0 : i];
}

Indices taps_of(const Case& c) {
  Indices taps;
  for (const Array& part : c.weights) {
    for (std::size_t a = c.form == Form::bank ? 1 : 0; a < part.extents().size(); ++a) {
      taps.push_back(part.extents()[a]);
    }
  }
  return taps;
}

Indices axes_of(const Case& c) {
  const auto rank = static_cast<Index>(c.input.extents().size());
  Indices axes;
  for (const Index axis : c.options.axes) axes.push_back((axis + rank) % rank);
  for (Index axis = 0; c.options.axes.empty() && axis < rank; ++axis) {
    if (c.form != Form::bank || axis != (c.bank_axis + rank) % rank) axes.push_back(axis);
  }
  return axes;
}

}  // namespace

Index Line::outputs() const {
  const Index starts = samples + low + high - (taps - 1) * dilation;
  return samples == 0 || starts <= 0 ? 0 : (starts - 1) / stride + 1;
}

std::vector<Line> lines_of(const Case& c) {
  std::vector<Line> lines;
  for (const Index extent : c.input.extents()) lines.push_back({.samples = extent});

  const Options& options = c.options;
  const Indices taps = taps_of(c);
  const Indices axes = axes_of(c);
  for (std::size_t f = 0; f < taps.size(); ++f) {
    Line& line = lines.at(axes[f]);
    line.filter_axis = static_cast<int>(f);
    line.taps = taps[f];
    line.anchor = options.anchor.empty() ? line.taps / 2 : entry(options.anchor, f);
    if (c.op == Op::convolve) line.anchor = line.taps - 1 - line.anchor;
    line.stride = entry(options.stride, f);
    line.dilation = entry(options.dilation, f);
    line.sides = entry(options.boundary, f);
    if (options.extent == Extent::same) {
      line.low = line.anchor * line.dilation;
      line.high = (line.taps - 1 - line.anchor) * line.dilation;
    } else if (options.extent == Extent::full) {
      line.low = line.high = (line.taps - 1) * line.dilation;
    }
    if (line.sides.low == Boundary::ghost) line.low = 0;
    if (line.sides.high == Boundary::ghost) line.high = 0;
  }
  return lines;
}

Indices expected_extents(const Case& c) {
  Indices extents;
  for (const Line& line : lines_of(c)) extents.push_back(line.outputs());
  return extents;
}

Origin origin_of(Index index, const Line& line) {
  const Index last = line.samples - 1;
  int sign = 1;
  while (index < 0 || index > last) {
    const bool below = index < 0;
    const Index reflected = below ? -1 - index : 2 * last + 1 - index;
    const Index mirrored = last == 0 ? reflected : below ? -index : 2 * last - index;
    const Boundary rule = below ? line.sides.low : line.sides.high;
    switch (rule) {
      case Boundary::constant: return {0, 0};
      case Boundary::nearest: index = below ? 0 : last; break;
      case Boundary::reflect:
      case Boundary::odd_reflect: index = reflected; break;
      case Boundary::mirror:
      case Boundary::odd_mirror: index = mirrored; break;
      case Boundary::wrap: index += below ? line.samples : -line.samples; break;
      case Boundary::ghost: throw BeyondGhostSide();
    }
    if (rule == Boundary::odd_reflect || rule == Boundary::odd_mirror) sign = -sign;
  }
  return {index, sign};
}

}  // namespace faltung::test
