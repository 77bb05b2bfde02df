#include "solvers/matrix.hpp"

#include <algorithm>
#include <span>

#include "support/geometry.hpp"

namespace faltung::test {
namespace {

using Kind = detail::Beyond::Kind;

Value value_of(const Scalar& number) { return {number.real(), number.imag()}; }

template <class List>
auto entry(const List& list, std::size_t f) {
  return list[list.size() == 1 ? 0 : f];
}

Index place_of(const Indices& index, const Indices& extents) {
  Index place = 0;
  for (std::size_t a = 0; a < extents.size(); ++a) place = place * extents[a] + index[a];
  return place;
}

bool turns(Boundary side) { return side >= Boundary::reflect && side <= Boundary::odd_mirror; }

}  // namespace

Matrix::Matrix(const Case& c, const Indices& samples)
    : case_(c), samples_(samples), outputs_(samples), banks_(c.bank_axes) {
  const Options& options = c.options;
  Indices taps;
  for (const Array& part : c.weights) {
    for (std::size_t a = banks_.size(); a < part.extents().size(); ++a) taps.push_back(part.extents()[a]);
  }
  for (std::size_t f = 0; f < taps.size(); ++f) {
    const Index anchor = entry(options.anchor, f);
    Span& span = spans_.emplace_back(
        Span{options.axes[f], taps[f], c.op == Op::convolve ? taps[f] - 1 - anchor : anchor, entry(options.stride, f),
             entry(options.dilation, f), entry(options.upsample, f), entry(options.boundary, f)});
    const Index reach = (span.taps - 1) * span.dilation;
    const auto added = [&](Boundary side, Index same) {
      return side == Boundary::ghost || options.extent == Extent::valid ? 0
             : options.extent == Extent::same                           ? same
                                                                        : reach;
    };
    span.low = added(span.sides.low, span.anchor * span.dilation);
    const Index high = added(span.sides.high, reach - span.anchor * span.dilation);
    const Index length = (samples[span.axis] - 1) * span.upsample + 1;
    const Index starts = length + span.low + high - reach;
    outputs_[span.axis] = starts <= 0 ? 0 : (starts - 1) / span.stride + 1;

    const bool has_wall = span.sides.beyond[0].kind != Kind::plain || span.sides.beyond[1].kind != Kind::plain;
    has_walls_ |= has_wall;
    const bool folds_once = has_wall || span.sides.low == Boundary::ghost || span.sides.high == Boundary::ghost;
    is_valid_ &=
        !folds_once || ((!turns(span.sides.low) || span.low < length) && (!turns(span.sides.high) || high < length));
    for (const auto& beyond : span.sides.beyond)
      is_valid_ &= beyond.kind != Kind::polynomial || beyond.value.integer() < length;
  }
}

Matrix::Combination Matrix::along(const Span& span, Index position) const {
  const Index length = (samples_[span.axis] - 1) * span.upsample + 1;
  const bool is_outside = position < 0 || position >= length;
  const detail::Beyond& beyond = span.sides.beyond[position < 0 ? 0 : 1];
  Combination result;
  const auto add = [&](Index at, long double weight) { result.terms.emplace_back(at, weight); };
  if (is_outside && beyond.kind == Kind::polynomial) {
    const Index degree = beyond.value.integer();
    const Index first = position < 0 ? 0 : length - 1 - degree;
    for (Index j = first; j <= first + degree; ++j) {
      long double above = 1;
      long double below = 1;
      for (Index m = first; m <= first + degree; ++m) {
        if (m != j) above *= position - m, below *= j - m;
      }
      add(j, above / below);
    }
    return result;
  }
  const auto [index, sign] = origin_of(position, {.samples = length, .sides = span.sides});
  const bool has_value = is_outside && beyond.kind == Kind::value;
  if (sign == 0) return {{}, value_of(has_value ? beyond.value : case_.options.fill), !has_walls_};
  add(index, sign);
  if (has_value)
    result.constant = value_of(beyond.value) * static_cast<long double>(sign < 0 ? 2 : std::abs(position - index));
  return result;
}

/// With all of the filter's axes upsampled, and the first so many extended.
// NOLINTNEXTLINE(misc-no-recursion): one level for each axis
Matrix::Combination Matrix::sample(Indices position, std::size_t spans) const {
  if (spans == 0) {
    for (const Span& each : spans_) {
      if (position[each.axis] % each.upsample != 0) return {};
      position[each.axis] /= each.upsample;
    }
    return {{{place_of(position, samples_), 1}}};
  }
  const Span& span = spans_[spans - 1];
  for (const Span& each : std::span(spans_).first(spans)) {
    if (Combination own = along(each, position[each.axis]); own.is_fill) return own;
  }
  const Combination outer = along(span, position[span.axis]);
  Combination result{{}, outer.constant};
  for (const auto& [index, weight] : outer.terms) {
    position[span.axis] = index;
    const Combination inner = sample(position, spans - 1);
    result.constant += weight * inner.constant;
    for (const auto& [place, own] : inner.terms) result.terms.emplace_back(place, weight * own);
  }
  return result;
}

Value Matrix::weight(const Indices& output, const Indices& tap, Index& place) const {
  const auto given = [&](std::size_t part, std::size_t first, std::size_t end) {
    Indices index;
    for (const Index axis : banks_) index.push_back(output[axis]);
    for (std::size_t f = first; f < end; ++f)
      index.push_back(case_.op == Op::convolve ? spans_[f].taps - 1 - tap[f] : tap[f]);
    const Value value = case_.weights[part][place = place_of(index, case_.weights[part].extents())];
    return case_.op == Op::correlate && case_.options.conjugate ? std::conj(value) : value;
  };
  if (case_.form != Form::separable && case_.form != Form::star) return given(0, 0, spans_.size());
  std::size_t off_centre = 0;
  for (std::size_t f = 0; f < spans_.size(); ++f) off_centre += tap[f] != spans_[f].anchor ? 1 : 0;
  Value product = 1;
  Value sum = 0;
  for (std::size_t f = 0; f < spans_.size(); ++f) {
    product *= given(f, f, f + 1);
    if (off_centre == (tap[f] != spans_[f].anchor ? 1U : 0U)) sum += given(f, f, f + 1);
  }
  return case_.form == Form::star ? sum : product;
}

void Matrix::for_each_entry(const Visit& visit) const {
  Indices taps;
  for (const Span& span : spans_) taps.push_back(span.taps);
  Indices output = zeros_like(outputs_);
  for (Index o = 0; o < product(outputs_); ++o, advance(output, outputs_)) {
    bool counts = true;
    for (std::size_t a = 0; a < case_.options.window.size(); ++a)
      counts &= output[a] >= case_.options.window[a].begin && output[a] < case_.options.window[a].end;
    Indices tap = zeros_like(taps);
    for (Index k = 0; k < product(taps) && counts; ++k, advance(tap, taps)) {
      Indices position = output;
      for (std::size_t f = 0; f < spans_.size(); ++f) {
        const Span& span = spans_[f];
        position[span.axis] = output[span.axis] * span.stride - span.low + tap[f] * span.dilation;
      }
      Index place = 0;
      const Value value = weight(output, tap, place);
      visit(o, place, value, sample(position, spans_.size()));
    }
  }
}

Array Matrix::stored(const std::vector<Value>& sums, Value alpha, const Array& before) const {
  Array result = before;
  const Value beta = value_of(case_.options.beta);
  for (Index n = 0; n < result.size(); ++n)
    result.set(n, alpha * sums[n] + (beta == Value{} ? Value{} : beta * before[n]));
  return result;
}

Array Matrix::applied(const Array& input, const Array& before) const {
  std::vector<Value> sums(before.size());
  for_each_entry([&](Index o, Index /*place*/, Value weight, const Combination& sample) {
    sums[o] += weight * sample.constant;
    for (const auto& [i, share] : sample.terms) sums[o] += weight * share * input[i];
  });
  const Array all = stored(sums, value_of(case_.options.alpha), before);
  Array result = before;
  if (!case_.options.window.empty()) paste(crop(all, case_.options.window), case_.options.window, result);
  return case_.options.window.empty() ? all : result;
}

Array Matrix::adjoint(const Array& cotangent, const Array& before) const {
  std::vector<Value> sums(before.size());
  for_each_entry([&](Index o, Index /*place*/, Value weight, const Combination& sample) {
    for (const auto& [i, share] : sample.terms) sums[i] += std::conj(weight) * share * cotangent[o];
  });
  return stored(sums, std::conj(value_of(case_.options.alpha)), before);
}

Array Matrix::weight_gradient(const Array& input, const Array& cotangent, const Array& before) const {
  std::vector<Value> sums(before.size());
  for_each_entry([&](Index o, Index place, Value /*weight*/, const Combination& sample) {
    Value value = sample.constant;
    for (const auto& [i, share] : sample.terms) value += share * input[i];
    const Value term = value_of(case_.options.alpha) * std::conj(cotangent[o]) * value;
    sums[place] += case_.options.conjugate ? term : std::conj(term);
  });
  return stored(sums, 1, before);
}

long double Matrix::gain() const {
  std::vector<long double> by_output(product(outputs_));
  std::vector<long double> by_input(product(samples_) + 1);
  for_each_entry([&](Index o, Index /*place*/, Value weight, const Combination& sample) {
    const long double size = 1 + 2 * std::abs(weight);
    by_output[o] += size * std::abs(sample.constant);
    for (const auto& [i, share] : sample.terms)
      by_output[o] += size * std::abs(share), by_input[i] += size * std::abs(share);
  });
  by_input.insert(by_input.end(), by_output.begin(), by_output.end());
  return *std::ranges::max_element(by_input);
}

}  // namespace faltung::test
