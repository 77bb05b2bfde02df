// faltung-blockings: the data that the model of a generated kernel's time is fitted to.
#include <array>
#include <bit>
#include <exception>
#include <iostream>
#include <list>
#include <map>
#include <regex>
#include <sstream>

#include "kernels/gpu/formula/kernel.hpp"
#include "kernels/gpu/formula/time_model.hpp"

#include "bench.hpp"
#include "common/lines.hpp"
#include "common/timing.hpp"
#include "steps/formula.hpp"

namespace faltung::tune {
namespace {

using namespace detail::gpu;

constexpr const char* usage =
    R"(usage: faltung-blockings time [REGEX] times the blockings of the steps, alone and inside a ghost cell, and those
                                      of several steps of the loops; or only the subjects that match
       faltung-blockings terms TIMES  prints the model's terms for each line of those; this needs no GPU
)";

template <class Blocking, class Visit>
void visit_blocking(Blocking& b, const Visit& visit) {
  visit(b.y, b.z, b.columns, b.rows, b.threads_x, b.threads_y, b.blocks, b.selects, b.exchanges);
}

constexpr auto print = [](const auto&... fields) { ((std::cout << ' ' << fields), ...); };

struct Subject {
  Subject(const bench::Step& given, int offset, int steps) : step(given), layout(layout_for(offset)), depth(steps) {}

  bench::Layout layout_for(int offset) const {
    bench::Case options;
    options.set("offset", std::to_string(offset));
    return layout_of(step, options);
  }

  bench::Step step;
  bench::Layout layout;
  int depth;
  bench::StepFormula lowered{step, bench::StepArrays(step, layout, std::nullopt), depth};
};

using Subjects = std::map<std::string, Subject>;

/// Those that the model expects most of, each with three shapes of block unless its threads exchange values.
std::vector<FormulaBlocking> blockings_to_time(const Subject& subject, int multiprocessors) {
  constexpr int most = 12;
  std::vector<FormulaBlocking> chosen;
  int count = 0;
  int blocks = 0;
  int exchanging = 0;
  for (FormulaBlocking blocking : blockings_for(subject.lowered.formula, multiprocessors, 227 << 10)) {
    const auto is_alike = [&](const FormulaBlocking& other) {
      return other.exchanges && other.rows == blocking.rows && other.columns == blocking.columns &&
             other.threads() == blocking.threads() && other.z == blocking.z;
    };
    if (blocking.exchanges && std::ranges::none_of(chosen, is_alike) && ++exchanging <= 8) chosen.push_back(blocking);
    if (blocking.exchanges || subject.depth > 1) continue;
    if (blocking.blocks < std::exchange(blocks, blocking.blocks) || ++count > most) continue;
    for (const int threads_x : blocking.y < 0 ? std::vector{blocking.threads_x} : std::vector{32, 64, 128}) {
      blocking.threads_y = blocking.threads() / threads_x;
      blocking.threads_x = threads_x;
      chosen.push_back(blocking);
    }
  }
  return chosen;
}

/// A line has a step, a blocking and its microseconds. As in a plan, only a kernel that spills gets more registers.
void time_blockings(const Subjects& subjects) {
  const Stream stream(Device::gpu(0));
  const int multiprocessors = stream.device().properties().multiprocessors;
  std::list<std::pair<std::string, FormulaBlocking>> waiting;
  for (const auto& [name, subject] : subjects) {
    for (const FormulaBlocking& blocking : blockings_to_time(subject, multiprocessors))
      waiting.emplace_back(name, blocking);
  }
  std::cout << "device " << multiprocessors << '\n';
  while (!waiting.empty()) {
    std::vector<Source> sources;
    std::erase_if(waiting, [&](const auto& each) {
      const auto code = write_code(subjects.at(each.first).lowered.formula, each.second);
      if (code) sources.push_back(source_of(*code, each.second));
      return !code;
    });
    compile_all(sources);
    std::map<std::string, bench::StepArrays> in_use;
    std::erase_if(waiting, [&](auto& each) {
      auto& [name, blocking] = each;
      const auto& [step, layout, depth, lowered] = subjects.at(name);
      const GeneratedKernel kernel(stream.device(), lowered.formula, blocking, *write_code(lowered.formula, blocking));
      if (kernel.spills() > (blocking.exchanges ? harmless_spills : 0))
        return blocking.exchanges || --blocking.blocks < 2;
      const std::string arrays = name.substr(0, name.find('*'));
      if (!in_use.contains(arrays)) in_use.clear();
      const std::vector<void*> addresses = in_use.try_emplace(arrays, step, layout, stream).first->second.addresses();
      const detail::formula::Values values{addresses.data(), lowered.numbers.data()};
      const bench::Work run = [&] { kernel.run(values, {.stream = &stream}); };
      const auto stopwatch = [&](const bench::Work& work) {
        return bench::wall_ms([&] { work(), stream.synchronize(); });
      };
      stopwatch(run);
      std::cout << name;
      visit_blocking(blocking, print);
      print(std::round(1e4 * bench::median_ms(stopwatch, run, 0)) / 10);
      std::cout << std::endl;
      return true;
    });
  }
}

/// A line for each time: its step, its picoseconds for an element and a step, the terms that each unit has, and all
/// terms.
void print_terms(const Subjects& subjects, const std::string& path) {
  int multiprocessors = 0;
  for (const std::string& text : bench::read_lines(path)) {
    std::istringstream line(text);
    const auto scan = [&](auto&... fields) {
      if (!(line >> ... >> fields)) throw std::runtime_error(path + " has a line that is too short: " + text);
    };
    std::string name;
    scan(name);
    if (name == "device") {
      scan(multiprocessors);
      continue;
    }
    FormulaBlocking blocking;
    double time = 0;
    visit_blocking(blocking, scan);
    scan(time);
    const auto& formula = subjects.at(name).lowered.formula;
    const auto code = write_code(formula, blocking, false);
    if (!code) continue;
    const double depth = subjects.at(name).depth;
    print(name.substr(0, name.find('*')), (1e6 * time - a_launch) / depth / static_cast<double>(formula.size()), "");
    for (const int count : terms_of_units) std::cout << count << ',';
    const FormulaTerms terms = terms_of(formula, blocking, *code, multiprocessors);
    for (const double term : std::bit_cast<std::array<double, sizeof(terms) / sizeof(double)>>(terms))
      print(term / depth);
    std::cout << '\n';
  }
}

}  // namespace
}  // namespace faltung::tune

int main(int argc, char** argv) try {
  using namespace faltung::tune;
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  Subjects subjects;
  for (const bench::Step& step : bench::steps(false)) {
    for (const int offset : {0, 1}) subjects.try_emplace(step.name + "+" + std::to_string(offset), step, offset, 1);
  }
  for (const bench::Step& step : bench::loops()) {
    if (step.extents[0] <= 256) continue;  // it would time the launch
    for (const int depth : {2, 3, 4, 6, 8, 12, 16})
      subjects.try_emplace(step.name + "*" + std::to_string(depth), step, 0, depth);
  }
  if (!arguments.empty() && arguments.size() <= 2 && arguments[0] == "time") {
    const std::regex wanted(arguments.size() == 2 ? arguments[1] : "");
    std::erase_if(subjects, [&](const auto& subject) { return !std::regex_search(subject.first, wanted); });
    time_blockings(subjects);
  } else if (arguments.size() == 2 && arguments[0] == "terms") {
    print_terms(subjects, arguments[1]);
  } else {
    throw std::invalid_argument(usage);
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
