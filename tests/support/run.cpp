#include "support/run.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>

#include "support/geometry.hpp"

namespace faltung::test {
namespace {

/// The options for which `output_extents` gives a case's extents.
Options as_correlation(const Case& c) {
  Options options = c.options;
  if (c.op == Op::correlate) return options;
  options.anchor = {};
  const std::vector<Line> lines = lines_of(c);
  for (int f = 0; f < static_cast<int>(lines.size()); ++f) {
    for (const Line& line : lines) {
      if (line.filter_axis == f) options.anchor.push_back(line.anchor);
    }
  }
  return options;
}

}  // namespace

Staged::Staged(Target& where, const Case& what) : Staged(where, what, expected_extents(what)) {}

Staged::Staged(Target& where, const Case& what, const Indices& output_extents)
    : target(where),
      c(what),
      input(target, c.input, c.input_layout),
      output(target, c.initial_output(output_extents), c.output_layout, Role::output),
      filter{{}, c.form, c.bank_axis, c.bank_axes} {
  for (std::size_t i = 0; i < c.weights.size(); ++i) {
    weights.emplace_back(target, c.weights[i], c.weight_layouts.empty() ? Layout{} : c.weight_layouts[i],
                         c.resident_weights ? Role::input : Role::host_input);
    filter.parts.push_back(weights.back().view());
  }
}

void Staged::spoil_weights() {
  for (std::size_t i = 0; i < weights.size(); ++i) {
    weights[i].write(Array(c.weights[i].type(), c.weights[i].extents(), not_a_number));
  }
}

Array result_of(Target& target, const Case& c) {
  Staged staged(target, c);
  const Indices extents = library_extents(staged.input.view(), staged.filter, as_correlation(c));
  if (extents != expected_extents(c)) {
    throw std::runtime_error("output_extents gives " + to_string(extents) + ", not " + to_string(expected_extents(c)));
  }
  // Such a one-shot call is summed in double, so only a plan has the bits of the reference.
  const bool is_widened = c.resident_weights && c.options.missing == Missing::renormalize && target.kind().on_gpu &&
                          target.kind().engine == Engine::portable;
  if (c.planned || (is_widened && c.tolerance == 0)) {
    const auto plan = staged.plan();
    staged.spoil_weights();
    target.run(*plan, staged.input.view(), staged.output.view());
  } else {
    staged.call();
    const bool read_in_another_order = c.resident_weights && target.kind().on_gpu && !target.kind().is_stream;
    if (!read_in_another_order) staged.spoil_weights();
  }
  const std::string change = difference(staged.input.read(), c.input);
  if (!change.empty()) throw std::runtime_error("the input was written: " + change);
  return staged.output.read();
}

std::string fault_in(Target& target, const Case& c, const Array& expected) {
  std::string fault;
  try {
    fault = difference(result_of(target, c), expected, c.tolerance);
  } catch (const std::exception& error) {
    fault = error.what();
  }
  return fault.empty() ? fault : fault + "\n    in " + to_string(c);
}

std::vector<std::string> faults_among(const TargetKind& kind, Index count,
                                      const std::function<std::string(Target&, Index)>& check, int threads) {
  if (threads == 0) threads = static_cast<int>(std::thread::hardware_concurrency());
  if (!kind.on_gpu || !kind.is_stream) threads = 1;

  std::vector<std::string> faults(count);
  std::atomic<Index> next = 0;
  const auto work = [&] {
    const auto target = kind.open();
    for (Index i = next++; i < count; i = next++) faults[i] = check(*target, i);
  };
  std::vector<std::future<void>> others;
  for (Index t = 1; t < std::min<Index>(threads, count); ++t) others.push_back(std::async(std::launch::async, work));
  work();
  for (auto& other : others) other.get();
  std::erase(faults, std::string());
  return faults;
}

}  // namespace faltung::test
