// Cases outside any suite. Nothing here knows what the library is good at: sizes are odd as often as even, and filters
// are neither square nor odd unless chance makes them so.
#include <algorithm>
#include <cmath>

#include "case.hpp"
#include "dice.hpp"

namespace bench {
namespace {

// One letter an axis. F: long and filtered; B: long and not; s: a small image's, filtered; c: a few components.
struct Kind {
  const char* name;
  std::vector<std::string> patterns;
  const char* form = "dense";
};

const std::vector<Kind>& kinds() {
  static const std::vector<Kind> all = {{"line", {"F", "BF"}},
                                        {"image", {"FF", "BFF"}},
                                        {"volume", {"FFF"}},
                                        {"separable2", {"FF"}, "separable"},
                                        {"separable3", {"FFF"}, "separable"},
                                        {"star", {"FF", "FFF"}, "star"},
                                        {"sparse", {"FF", "FFF"}, "sparse"},
                                        {"ghosts", {"FF", "FFF"}},
                                        {"components", {"FFc", "FFFc"}},
                                        {"patches", {"Bss"}},
                                        {"strided-axis", {"FB", "BFB", "FFB"}},
                                        {"outer-axes", {"FBF"}},
                                        {"four-axes", {"FFFF"}},
                                        {"stride", {"FF", "FFF"}},
                                        {"dilation", {"BF", "FF", "FFF"}}};
  return all;
}

Shape draw_shape(Dice& dice, const std::string& pattern, double elements) {
  Shape shape(pattern.size());
  double long_axes = 0;
  for (std::size_t axis = 0; axis < pattern.size(); ++axis) {
    if (pattern[axis] == 'c') shape[axis] = dice.between(2, 6);
    if (pattern[axis] == 's') shape[axis] = dice.between(20, 100);
    if (shape[axis] > 0) elements /= static_cast<double>(shape[axis]);
    if (shape[axis] == 0) ++long_axes;
  }
  for (Index& n : shape) {
    if (n > 0) continue;
    const double skew = long_axes > 1 ? dice.log_between(0.6, 1.6) : 1;
    n = static_cast<Index>(std::ceil(std::pow(elements, 1 / long_axes--) * skew));
    elements /= static_cast<double>(n);
  }
  return shape;
}

// A small image may be too small for the fewest taps, so that bound is given up after many draws.
Shape draw_filter(Dice& dice, const Case& c, const Draw& draw) {
  // The most taps an axis, by the number of axes. Forms that cost the sum of their extents go further in 3-D.
  const bool costs_sum = c.form == "separable" || c.form == "star";
  const double usual[] = {most_direct_taps, 25, costs_sum ? 17.0 : 9.0, 5};
  Shape filter(c.axes.size());
  const double growth = static_cast<double>(draw.most_taps) / most_direct_taps;
  const double longest = std::max(usual[filter.size() - 1] * std::pow(growth, 1.0 / std::ssize(filter)), 1.0);
  for (int draws = 0;; ++draws) {
    for (std::size_t i = 0; i < filter.size(); ++i) {
      const auto taps = static_cast<Index>(dice.log_between(2, longest + 1));
      filter[i] = std::min(taps, std::max<Index>(1, c.shape[c.axes[i]] / (2 * c.dilation)));
    }
    const Index box = product(filter);
    if ((costs_sum || box <= draw.most_taps) && (box >= draw.fewest_taps || draws >= 1000)) return filter;
  }
}

}  // namespace

std::vector<Case> random_cases(const Draw& draw) {
  Dice dice(draw.seed);
  std::vector<Case> cases(draw.count);
  for (int i = 0; i < draw.count; ++i) {
    const Kind& kind = kinds()[i % kinds().size()];
    const std::string name = kind.name;
    const std::string pattern = dice.one_of(kind.patterns);
    Case& c = cases[i];
    c.name = name + "-" + std::to_string(i);
    c.form = kind.form;
    c.type = dice.one_of({"f32", "f32", "f64"});
    c.boundary = dice.one_of({"constant", "nearest", "reflect", "mirror", "wrap"});
    if (name == "ghosts") c.offset = dice.between(1, 4);
    if (name == "ghosts") c.extent = dice.one_of({"valid", "same"});
    if (name == "stride") c.stride = 2;
    if (name == "dilation") c.dilation = dice.between(2, 4);
    const double size = static_cast<double>(draw.bytes) * dice.log_between(1, 4);
    c.shape = draw_shape(dice, pattern, size / static_cast<double>(c.element_bytes()));
    for (Index axis = 0; axis < std::ssize(pattern); ++axis) {
      if (pattern[axis] == 'F' || pattern[axis] == 's') c.axes.push_back(axis);
    }
    c.filter = draw_filter(dice, c, draw);
  }
  return cases;
}

}  // namespace bench
