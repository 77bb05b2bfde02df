// faltung-blockings: the data that the model of a generated kernel's time is fitted to.
#include <array>
#include <bit>
#include <exception>
#include <iostream>
#include <list>
#include <map>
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
    R"(usage: faltung-blockings time         times the blockings of the steps, alone and inside a ghost cell
       faltung-blockings terms TIMES  prints the model's terms for each line of those; this needs no GPU
)";

template <class Blocking, class Visit>
void visit_blocking(Blocking& b, const Visit& visit) {
  visit(b.y, b.z, b.columns, b.rows, b.threads_x, b.threads_y, b.blocks, b.selects);
}

constexpr auto print = [](const auto&... fields) { ((std::cout << ' ' << fields), ...); };

struct Subject {
  Subject(const bench::Step& given, int offset) : step(given), layout(layout_for(offset)) {}

  bench::Layout layout_for(int offset) const {
    bench::Case options;
    options.set("offset", std::to_string(offset));
    return layout_of(step, options);
  }

  bench::Step step;
  bench::Layout layout;
  bench::StepFormula lowered{step, bench::StepArrays(step, layout, std::nullopt)};
};

using Subjects = std::map<std::string, Subject>;

/// Those that the model expects most of, each with three shapes of block.
std::vector<FormulaBlocking> blockings_to_time(const Subject& subject, int multiprocessors) {
  constexpr int most = 12;
  std::vector<FormulaBlocking> chosen;
  int count = 0;
  int blocks = 0;
  for (FormulaBlocking blocking : blockings_for(subject.lowered.formula, multiprocessors)) {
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
      const auto& [step, layout, lowered] = subjects.at(name);
      const GeneratedKernel kernel(stream.device(), lowered.formula, blocking, *write_code(lowered.formula, blocking));
      if (kernel.spills() > 0) return --blocking.blocks < 2;
      if (!in_use.contains(name)) in_use.clear();
      const std::vector<void*> addresses = in_use.try_emplace(name, step, layout, stream).first->second.addresses();
      const detail::formula::Values values{addresses.data(), lowered.numbers.data()};
      const bench::Work run = [&] { kernel.run(values, {.stream = &stream}); };
      const auto stopwatch = [&](const bench::Work& work) {
        return bench::wall_ms([&] { work(), stream.synchronize(); });
      };
      stopwatch(run);
      std::cout << name;
      visit_blocking(blocking, print);
      print(std::lround(1000 * bench::median_ms(stopwatch, run, 0)));
      std::cout << std::endl;
      return true;
    });
  }
}

/// A line for each time: its step, its picoseconds for an element, the terms that each unit has, and all terms.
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
    print(name, 1e6 * time / static_cast<double>(formula.size()), "");
    for (const int count : terms_of_units) std::cout << count << ',';
    const FormulaTerms terms = terms_of(formula, blocking, *code, multiprocessors);
    for (const double term : std::bit_cast<std::array<double, sizeof(terms) / sizeof(double)>>(terms)) print(term);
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
    for (const int offset : {0, 1}) subjects.try_emplace(step.name + "+" + std::to_string(offset), step, offset);
  }
  if (arguments == std::vector<std::string>{"time"}) {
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
