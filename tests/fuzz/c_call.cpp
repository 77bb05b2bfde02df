#include <algorithm>
#include <cmath>
#include <cstring>

#include "fuzz/descriptors.hpp"
#include "fuzz/targets.hpp"
#include "support/reference.hpp"

namespace faltung::test {
namespace {

bool same_bytes(const Array& a, const Array& b) {
  return std::equal(a.data(), a.data() + a.size() * bytes_of(a.type()), b.data());
}

faltung_status run(const Drawn& call, const faltung_tensor& output, bool planned) {
  const faltung_tensor* input = &call.input.tensor;
  if (!planned) {
    return (call.convolves ? faltung_convolve : faltung_correlate)(nullptr, input, &call.filter, &output,
                                                                   &call.options);
  }
  faltung_plan* plan = nullptr;
  const auto make = call.convolves ? faltung_plan_convolve : faltung_plan_correlate;
  faltung_status status = make(&plan, nullptr, input, &call.filter, &output, &call.options);
  if (status == FALTUNG_SUCCESS) status = faltung_plan_run(plan, nullptr, input, &output);
  faltung_plan_destroy(plan);
  return status;
}

/// The reference extends the whole input, and walks to each sample one fold at a time.
bool suits_the_reference(const Case& c) {
  double samples = 1;
  double taps = 1;
  for (const Line& line : lines_of(c)) {
    if (line.low + line.high > 4096 || line.stride > 1 << 20 || line.dilation > 1 << 20) return false;
    samples *= static_cast<double>(line.low + line.samples + line.high);
    taps *= static_cast<double>(line.taps);
  }
  return samples < 1e5 && samples * taps < 1e7;
}

/// Whether no two indices name one element. The library refuses only the usual ways in which they do.
bool is_distinct(const Described& output) {
  Array numbers(Type::int32, output.extents);
  for (Index i = 0; i < numbers.size(); ++i) numbers.set(i, static_cast<long double>(i));
  Array memory(Type::int32, output.memory.size());
  scatter(numbers, output.layout, memory);
  return same_bytes(gather(memory, output.layout, output.extents), numbers);
}

/// A real weight keeps a NaN to its own part of a complex number, where the reference spoils both.
Array with_whole_nans(Array array) {
  for (Index i = 0; i < array.size() && is_complex(array.type()); ++i) {
    if (std::isnan(array[i].real()) || std::isnan(array[i].imag())) array.set(i, {not_a_number, not_a_number});
  }
  return array;
}

/// Where a huge or infinite number meets rounding errors or an integer's range, there is no single answer.
bool has_one_answer(const faltung_options& options) {
  const auto is_tame = [](const faltung_scalar& number) { return std::abs(number.real) < 10 && number.integer < 10; };
  return is_tame(options.alpha) && is_tame(options.beta) && (is_tame(options.fill) || std::isnan(options.fill.real));
}

/// Sums of the small integers are exact, but for those of FFT and of a division, whose errors go by the largest result.
double tolerance_for(const faltung_options& options, const Array& expected) {
  const bool rounds = options.method != FALTUNG_METHOD_DIRECT || options.missing == FALTUNG_RENORMALIZE;
  long double largest = 1;
  for (Index i = 0; i < expected.size(); ++i) {
    if (std::isfinite(std::abs(expected[i]))) largest = std::max(largest, std::abs(expected[i]));
  }
  const bool narrow = bytes_of(expected.type()) == 2 && !is_integral(expected.type());
  return rounds ? 1e-3 + 1e-5 * static_cast<double>(largest) + (narrow ? 1e-2 : 0) : 0;
}

}  // namespace

Outcome try_c_call(std::span<const std::uint8_t> bytes) {
  Choices choices(bytes);
  Drawn call(choices);
  int64_t found[max_rank] = {};
  const auto ask = call.convolves ? faltung_convolve_extents : faltung_correlate_extents;
  const bool has_extents = ask(&call.input.tensor, &call.filter, &call.options, found) == FALTUNG_SUCCESS;
  const Indices extents = has_extents ? Indices(std::span(found, call.input.tensor.rank)) : Indices(1);
  if (choices.one_in(4)) draw_window(choices, extents, call.options);

  Described separate;
  const bool in_place = extents == call.input.extents && choices.one_in(3);
  if (!in_place) separate = Described(choices, extents, draw_type(choices, call.input.tensor.type));
  const Described& output = in_place ? call.input : separate;
  const Array input_before = call.input.memory;
  const Array output_before = output.memory;

  const faltung_status status = run(call, output.tensor, choices.one_in(2));
  require(in_place || same_bytes(call.input.memory, input_before), "the input was written");
  if (status != FALTUNG_SUCCESS) {
    require(status != FALTUNG_ERROR_INTERNAL && *faltung_error_message() != '\0', "the error is not clean");
    require(same_bytes(output.memory, output_before), "a call that failed has written");
    return Outcome::refused;
  }
  if (!call.is_plain) return Outcome::survived;
  require(has_extents && extents == output.extents, "the call and its extents disagree");
  if (product(extents) == 0 || product(call.input.extents) > 100'000) return Outcome::survived;

  Case c = call.outline();
  c.input = gather(input_before, call.input.layout, call.input.extents);
  for (int i = 0; i < call.filter.count; ++i) c.weights.push_back(call.weights.at(i).elements());
  c.before = gather(output_before, output.layout, extents);
  require(expected_extents(c) == extents, "wrong extents for " + to_string(c));
  if (!suits_the_reference(c) || !is_distinct(output) || !has_one_answer(call.options)) return Outcome::survived;
  Array expected = output_before;
  scatter(reference(c), output.layout, expected);
  const double tolerance = tolerance_for(call.options, expected);
  const std::string fault = difference(with_whole_nans(output.memory), with_whole_nans(expected), tolerance);
  require(fault.empty(), fault + " in " + to_string(c) + ", method " + std::to_string(call.options.method));
  return Outcome::compared;
}

}  // namespace faltung::test
