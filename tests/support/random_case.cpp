#include <algorithm>
#include <cmath>

#include "support/random.hpp"
#include "support/reference.hpp"

namespace faltung::test {
namespace {

/// Draws a case part by part.
class Draw {
 public:
  Draw(std::uint64_t seed, const Mix& mix) : random_(Random(seed).bits()), mix_(mix) {}

  Case all() {
    form_and_axes();
    types();
    do {
      sizes();
      boundaries();
    } while (!affordable());
    values();
    scaling();
    window();
    layouts();
    c_.resident_weights = random_.chance(0.3);
    c_.planned = random_.chance(0.4);
    return c_;
  }

 private:
  bool has_factors() const { return c_.form == Form::separable || c_.form == Form::star; }
  bool renormalizes() const { return c_.options.missing == Missing::renormalize; }
  bool awkward() { return random_.chance(mix_.awkward); }
  Index from_either_end(Index axis) { return random_.chance(0.2) ? axis - rank_ : axis; }

  void form_and_axes() {
    c_.op = random_.one_of({Op::correlate, Op::convolve});
    c_.form = random_.one_of({Form::dense, Form::dense, Form::dense, Form::separable, Form::star, Form::sparse});
    if (mix_.longest_factor > 0) {
      c_.form = random_.one_of({Form::separable, Form::star});
      c_.options.method = Method::direct;
    }
    const Index filtered = random_.between(mix_.filtered.begin, mix_.filtered.end - 1);
    rank_ = random_.between(std::max(mix_.ranks.begin, filtered), std::max(mix_.ranks.end - 1, filtered));
    order_ = random_.permutation(rank_);
    const Indices shuffled = random_.permutation(rank_);
    for (Index f = 0; f < filtered; ++f) axes_.push_back(shuffled[f]);
    if (filtered < rank_ && mix_.longest_factor == 0 && random_.chance(mix_.extras / 2)) {
      c_.form = Form::bank;
      bank_axis_ = shuffled[filtered];
      c_.bank_axis = from_either_end(bank_axis_);
    }
    if (filtered + (c_.form == Form::bank) == rank_ && random_.chance(0.5)) {
      std::sort(axes_.begin(), axes_.end());
    } else {
      for (const Index axis : axes_) c_.options.axes.push_back(from_either_end(axis));
    }
  }

  void types() {
    input_type_ = weight_type_ = output_type_ = random_.one_of({Type::float32, Type::float64});
    if (random_.chance(mix_.types)) {
      const auto any = [&] { return all_types.at(random_.between(0, all_types.size() - 1)); };
      input_type_ = any();
      weight_type_ = random_.one_of({any(), input_type_, Type::float32});
      output_type_ = random_.one_of({any(), input_type_, Type::float32});
      c_.options.conjugate = random_.chance(0.7);
    }
    const bool complex = is_complex(input_type_) || is_complex(weight_type_);
    if (complex && !is_complex(output_type_)) output_type_ = random_.one_of({Type::complex64, Type::complex128});
    exact_sums_ = is_integral(input_type_) && is_integral(weight_type_);

    // The quotient is rounded, in an order that is not promised, so a narrow output could differ by a whole step.
    const bool fine_output = output_type_ == Type::float32 || output_type_ == Type::float64;
    if (c_.form != Form::star && c_.form != Form::sparse && !exact_sums_ && fine_output && !mix_.rounding &&
        random_.chance(mix_.extras)) {
      c_.options.missing = Missing::renormalize;
      c_.tolerance = 1e-5;
    }
  }

  /// Shares the samples out among the axes, with most for the smallest strides, as tiles do.
  void sizes() {
    const double samples =
        static_cast<double>(mix_.samples) * std::pow(random_.chance(0.7) ? 0.3 : 1e-3, random_.fraction());
    std::vector<double> shares;
    double total = 0;
    for (Index i = 0; i < rank_; ++i) total += shares.emplace_back(random_.fraction() + (i + 1 == rank_ ? 0.7 : 0.3));
    extents_ = order_;
    for (Index i = 0; i < rank_; ++i) {
      Index extent = std::lround(std::pow(samples, shares[i] / total));
      if (extent > 16 && random_.chance(0.3)) extent = extent / 16 * 16;
      extents_[order_[i]] = random_.chance(0.05) ? random_.between(1, 3) : std::max<Index>(extent, 1);
    }

    const Index longest = axes_.size() == 1 ? 40 : axes_.size() == 2 || has_factors() ? 12 : axes_.size() == 3 ? 6 : 3;
    const bool strided = awkward();
    const bool dilated = awkward();
    const bool anchored = random_.chance(0.4);
    Options& options = c_.options;
    taps_ = options.anchor = options.stride = options.dilation = {};
    for (std::size_t f = 0; f < axes_.size(); ++f) {
      taps_.push_back(random_.between(1, axes_.size() > 4 ? 3 : random_.one_of<Index>({3, 5, longest, longest})));
      if (mix_.longest_factor > 0) {
        const Index most = std::min(mix_.longest_factor, extents_[axes_[f]]);
        taps_[f] = random_.between(random_.chance(0.8) ? (most + 1) / 2 : 1, most);
      }
      if (anchored) options.anchor.push_back(random_.between(0, taps_[f] - 1));
      options.stride.push_back(strided ? random_.one_of({1, 2, 2, 3, 5}) : 1);
      options.dilation.push_back(dilated ? random_.one_of({1, 2, 2, 3, 7}) : 1);
    }
    if (random_.chance(0.3)) options.stride = Indices(options.stride[0]);
    if (random_.chance(0.3)) options.dilation = Indices(options.dilation[0]);
    options.extent = random_.one_of({Extent::same, Extent::same, Extent::valid, Extent::full});

    c_.input = Array(input_type_, extents_);
    c_.weights.clear();
    Indices box = c_.form == Form::bank ? Indices(extents_[bank_axis_]) : Indices();
    for (const Index taps : taps_) {
      box.push_back(taps);
      if (has_factors()) c_.weights.emplace_back(weight_type_, taps);
    }
    if (!has_factors()) c_.weights.emplace_back(weight_type_, box);
  }

  void boundaries() {
    const auto any = [&] { return static_cast<Boundary>(random_.between(0, boundary_names.size() - 1)); };
    c_.options.boundary = {};
    const std::size_t count = random_.chance(0.3) ? 1 : axes_.size();
    for (std::size_t f = 0; f < count; ++f) {
      Sides sides(any());
      if (random_.chance(0.4)) sides.high = any();
      if (sides.low == Boundary::wrap || sides.high == Boundary::wrap) sides = Boundary::wrap;
      c_.options.boundary.push_back(sides);
    }
  }

  /// Whether the sizes are valid and within the mix. A few cases have no outputs.
  bool affordable() {
    Index outputs = 1;
    Index extended = 1;
    Index taps = has_factors() ? 0 : 1;
    for (const Line& line : lines_of(c_)) {
      const bool has_ghosts = line.sides.low == Boundary::ghost || line.sides.high == Boundary::ghost;
      if (has_ghosts && line.low + line.high >= line.samples) return false;
      outputs *= line.outputs();
      extended *= line.low + line.samples + line.high;
      taps = has_factors() ? taps + line.taps : taps * line.taps;
    }
    return extended <= 4 * mix_.samples && outputs * taps <= mix_.work && (outputs > 0 || random_.chance(0.05));
  }

  void values() {
    if (mix_.rounding) {
      c_.input = random_.reals(input_type_, extents_);
      for (Array& part : c_.weights) part = random_.reals(weight_type_, part.extents());
      c_.options.fill = random_.one_of({0.0, 0.3125});
      // The order in which a star's centre taps are added is not promised, so their sum must be exact.
      for (const Line& line : lines_of(c_)) {
        if (c_.form != Form::star || line.filter_axis < 0) continue;
        c_.weights[line.filter_axis].set(c_.op == Op::convolve ? line.taps - 1 - line.anchor : line.anchor, -0.75);
      }
    } else {
      exact_values();
    }
    if (c_.form == Form::sparse) random_.sprinkle(c_.weights[0], 0.7, 0);
  }

  /// Every partial sum, scaled by alpha, stays below 2^24 units.
  void exact_values() {
    const bool compounds = c_.form == Form::separable && axes_.size() > 2;
    const Index largest = compounds ? 1 : 3;
    const double unit = is_integral(weight_type_) || compounds ? 1 : random_.one_of({1.0, 0.25});
    double gain = 1;
    for (Array& part : c_.weights) {
      part = random_.integers(weight_type_, part.extents(), renormalizes() ? 0 : -largest, largest, unit);
      double size = 1;
      for (Index i = 0; i < part.size(); ++i) size += std::abs(part[i].real()) + std::abs(part[i].imag());
      gain = c_.form == Form::separable ? gain * size / unit : gain + size / unit;
    }
    const Index limit = std::clamp<Index>(static_cast<Index>(0x1p20 / gain), 1, random_.one_of({9, 120}));
    c_.input = random_.integers(input_type_, extents_, -limit, limit);
    if (random_.chance(0.5)) c_.options.fill = random_.between(-limit, limit);
    if (is_complex(input_type_) && random_.chance(0.3)) c_.options.fill = std::complex<double>(1, -1);

    const bool real_floats = !exact_sums_ && !is_complex(input_type_) && !is_complex(weight_type_);
    if (!real_floats || !(renormalizes() || random_.chance(0.15))) return;
    if (random_.chance(0.3)) c_.options.fill = std::nan("");
    if (is_integral(input_type_)) return;
    random_.sprinkle(c_.input, renormalizes() ? random_.one_of({0.001, 0.1, 1.5}) : 0.001, not_a_number);
    if (!renormalizes()) random_.sprinkle(c_.input, 0.001, random_.one_of({infinity, -infinity}));
  }

  void scaling() {
    const Indices extents = expected_extents(c_);
    c_.output_type = output_type_;
    const bool complex = is_complex(sum_type_of(c_));
    const auto factor = [&]() -> Scalar {
      if (mix_.rounding) return static_cast<float>(random_.fraction() - 2);
      if (complex && random_.chance(0.5)) return std::complex<double>(1, -2);
      return exact_sums_ ? random_.one_of({1, -1, 2, -3}) : random_.one_of({1.0, -1.0, 2.0, -0.5});
    };
    if (random_.chance(0.3)) c_.options.alpha = factor();
    if (random_.chance(0.3)) {
      c_.options.beta = factor();
      c_.tolerance *= 100;  // the old output may cancel most of a rounded sum
      c_.before = mix_.rounding ? random_.reals(output_type_, extents) : random_.integers(output_type_, extents);
      // A real sum meets a real output in the semantics; what becomes of an imaginary part is tested by itself.
      if (!complex) c_.before = c_.before->as(Type::float64).as(output_type_);
    }
  }

  void window() {
    if (!random_.chance(mix_.extras)) return;
    for (const Index extent : expected_extents(c_)) {
      Range range{0, extent};
      if (random_.chance(0.5)) range.begin = random_.between(0, extent / 2);
      if (random_.chance(0.5)) range.end = random_.between(std::min(range.begin + 1, extent), extent);
      c_.options.window.push_back(range);
    }
  }

  void layouts() {
    const auto layout = [&](const Indices& extents, const Indices& order) {
      return awkward() ? random_.any_layout(extents, order) : random_.padded_layout(extents, order);
    };
    c_.input_layout = layout(extents_, order_);
    c_.output_layout = layout(expected_extents(c_), awkward() ? random_.permutation(rank_) : order_);
    for (const Array& part : c_.weights) {
      const Indices order = random_.permutation(static_cast<Index>(part.extents().size()));
      c_.weight_layouts.push_back(layout(part.extents(), order));
    }
    if (random_.chance(c_.form == Form::bank ? 0.3 : mix_.awkward / 3)) {
      const Index axis = c_.form == Form::bank ? bank_axis_ : random_.between(0, rank_ - 1);
      c_.input_layout.strides[axis] = 0;
      broadcast(c_.input, static_cast<int>(axis));
    }
  }

  Random random_;
  Mix mix_;
  Case c_;
  Index rank_ = 0;
  Index bank_axis_ = 0;
  Indices order_;  ///< the input's axes, from the largest stride to the smallest
  Indices axes_;
  Indices extents_;
  Indices taps_;
  Type input_type_ = Type::float32;
  Type weight_type_ = Type::float32;
  Type output_type_ = Type::float32;
  bool exact_sums_ = false;
};

}  // namespace

Case random_case(std::uint64_t seed, const Mix& mix) { return Draw(seed, mix).all(); }

}  // namespace faltung::test
