#include "arrays.hpp"

#include <cmath>
#include <cstring>

#include "../support/tap_by_tap.hpp"
#include "tests/support/dice.hpp"

namespace faltung::testing {
namespace {

using namespace detail;

/// One sample in so many is NaN, or none if 0. A sparse filter has few enough that most of its outputs are numbers.
Index samples_a_nan(const Problem& problem) {
  if (problem.form == Form::sparse) return greater<Index>(problem.weight_count(), 64);
  return problem.renormalize || problem.form == Form::star ? 64 : 0;
}

std::vector<std::byte> random_values(ElementType type, Index count, Index a_nan) {
  std::vector<std::byte> bytes(count * size_of(type));
  Dice engine(count);
  const auto real = [&] { return static_cast<double>(engine() % 20001) / 101 - 60; };
  with_type(type, [&](auto tag) {
    using T = typename decltype(tag)::Type;
    for (Index n = 0; n < count; ++n) {
      const double value = a_nan > 0 && engine() % a_nan == 0 ? std::nan("") : real();
      reinterpret_cast<T*>(bytes.data())[n] = convert<T>(Complex<double>{value, real()});
    }
  });
  return bytes;
}

}  // namespace

Arrays::Arrays(const Example& example, int offset) : example_(example) {
  const Problem& problem = example.problem;
  std::vector<Index> elements{0};
  Index lowest = 0;
  Index highest = 0;
  Index last_output = 0;
  for (int a = 0; a < problem.rank; ++a) {
    const Axis& axis = problem.axes[a];
    (axis.input_stride < 0 ? lowest : highest) += (axis.input_extent - 1) * axis.input_stride;
    last_output += (axis.output_extent - 1) * axis.output_stride;
    for (std::size_t n = 0, count = elements.size(); n < count; ++n) {
      for (Index i = 1; i < axis.input_extent; ++i) elements.push_back(elements[n] + i * axis.input_stride);
    }
  }
  input_ = random_values(problem.input_type, offset + highest - lowest + 1, samples_a_nan(problem));
  in_view_.resize(offset + highest - lowest + 1);
  for (const Index element : elements) in_view_[offset + element - lowest] = true;
  input_start_ = (offset - lowest) * size_of(problem.input_type);
  output_start_ = Index{offset} * size_of(problem.output_type);
  expected_ = output_ = random_values(problem.output_type, offset + last_output + 1, 0);
  sum_tap_by_tap<true>(problem,
                       {input_.data() + input_start_, expected_.data() + output_start_, example.weights.data()});
}

Operands Arrays::operands() {
  return {input_.data() + input_start_, output_.data() + output_start_, example_.weights.data(),
          example_.weights_on_device ? nullptr : example_.weights.data()};
}

bool Arrays::is_input(const void* data, std::size_t bytes) const {
  const Index first = static_cast<const std::byte*>(data) - input_.data();
  const int size = size_of(example_.problem.input_type);
  if (first < 0 || first + bytes > input_.size()) return false;
  for (Index byte = first; byte < first + static_cast<Index>(bytes); byte += size) {
    if (!in_view_[byte / size]) return false;
  }
  return true;
}

::testing::AssertionResult Arrays::is_right() const {
  const ElementType type = example_.problem.output_type;
  const Index size = size_of(type);
  for (Index n = 0; n * size < static_cast<Index>(output_.size()); ++n) {
    if (std::memcmp(&output_[n * size], &expected_[n * size], size) == 0) continue;
    const auto got = load_as<Complex<double>>(output_.data(), type, n);
    const auto expected = load_as<Complex<double>>(expected_.data(), type, n);
    if (is_nan(got) && is_nan(expected)) continue;
    return ::testing::AssertionFailure() << "element " << n - output_start_ / size << " is " << got.real << ", not "
                                         << expected.real;
  }
  return ::testing::AssertionSuccess();
}

}  // namespace faltung::testing
