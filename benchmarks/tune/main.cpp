// faltung-tune: improves the table of GPU tiles on the card at hand, and writes it out as source.
#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <exception>
#include <fstream>
#include <iostream>
#include <sstream>
#include <string>

#include "kernels/gpu/choose/walks/walk.hpp"

#include "search.hpp"

namespace faltung::tune {
namespace {

using detail::gpu::TuningRow;

constexpr const char* usage = R"(usage: faltung-tune FILE [--seconds S] [--only TEXT] [--log FILE]
Climbs from each row of the built-in table to a faster tile, and writes the table to FILE after every round.
  --seconds S  start no new row after this long (default: go on until no row improves)
  --only TEXT  tune only the rows whose text holds TEXT, such as "separable"
  --log FILE   write every trial there
)";

struct Settings {
  std::string file;
  double seconds = 1e9;
  std::string only;
  std::string log;
};

/// A row as the table has it. Fields that most rows leave at their defaults are left out there.
std::string text_of(const TuningRow& row, const char* between = " ") {
  const auto& [walk, sample_bytes, sum_bytes, taps_z, taps_y, taps_x, step, niche] = row.kind;
  const Choice& choice = row.choice;
  constexpr std::array niches{"", ", .niche = wide", ", .niche = missing_samples", ", .niche = batch_inside"};
  std::ostringstream out;
  const auto field = [&](const char* name, int value, int usual = -1) {
    if (value != usual) out << ", ." << name << " = " << value;
  };
  out << "{{.walk = " << detail::gpu::rules_of(walk).name;
  field("sample_bytes", sample_bytes);
  field("sum_bytes", sum_bytes);
  field("taps_z", taps_z, 0);
  field("taps_y", taps_y, 0);
  field("taps_x", taps_x);
  field("step", step, 1);
  out << niches.at(static_cast<std::size_t>(niche)) << "}," << between << (choice.streams ? "{.streams = true, " : "{")
      << ".threads_x = " << choice.threads_x;
  field("threads_y", choice.threads_y);
  field("columns", choice.columns);
  field("items", choice.items);
  field("steps", choice.steps, 1);
  field("stages", choice.stages, 1);
  field("chunk", choice.chunk, 1);
  field("unrolled", choice.unrolled, 0);
  return out.str() + "}},";
}

void write_table(const std::string& file, const std::vector<Search>& searches, Device device) {
  std::ofstream out(file);
  out << "// Written by faltung-tune on " << device.properties().name << ".\n";
  for (const Search& search : searches) out << text_of(search.best(), "\n ") << '\n';
  if (!out.flush()) throw std::runtime_error("cannot write " + file);
}

/// One row's part in a round.
struct Batch {
  Search* search;
  Trial* trial;
  std::vector<Choice> choices;
};

void fill_cache(const std::vector<Batch>& batches) {
  std::vector<Source> sources;
  for (const Batch& batch : batches) {
    for (const Choice& choice : batch.choices) {
      if (auto source = batch.trial->source(choice)) sources.push_back(std::move(*source));
    }
  }
  compile_all(sources);
}

void time_all(const Batch& batch, std::ostream& log) {
  std::vector<Times> times(batch.choices.size());
  for (std::size_t n = 0; n < times.size(); ++n) {
    const Trial::Kernel kernel = batch.trial->compile(batch.choices[n]);
    if (!kernel) continue;
    times[n] = batch.trial->time(kernel);
    std::string description = kernel->describe();
    std::replace(description.begin(), description.end(), '\n', '\t');
    log << text_of({batch.search->best().kind, batch.choices[n]}) << '\t' << times[n].aligned << '\t'
        << times[n].misaligned << '\t' << batch.trial->bytes() << '\t' << batch.trial->operations() << '\t'
        << description << '\n';
  }
  batch.search->report(batch.choices, times);
  const Times best = batch.search->best_times();
  std::printf("%s\n  %5.2f TB/s %5.1f TFMA/s, misaligned x%.2f\n", text_of(batch.search->best()).c_str(),
              batch.trial->bytes() / best.aligned / 1e12, batch.trial->operations() / best.aligned / 1e12,
              best.misaligned / best.aligned);
}

void tune(const Settings& settings) {
  constexpr std::size_t rows_at_once = 12;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(settings.seconds);
  const Bench bench(Device::gpu(0));
  if (!compiler_available()) throw std::runtime_error("tuning needs the run-time compiler");
  std::ofstream log(settings.log);
  std::vector<Search> searches;
  std::vector<Trial> trials;
  std::vector<std::size_t> queue;
  for (const TuningRow& row : detail::gpu::tuning_table(bench.stream.device().properties().architecture)) {
    if (text_of(row).find(settings.only) != std::string::npos) queue.push_back(searches.size());
    searches.emplace_back(row);
    trials.emplace_back(bench, row.kind);
  }
  for (std::size_t at = 0; at < queue.size() && std::chrono::steady_clock::now() < deadline;) {
    std::vector<Batch> batches;
    for (const std::size_t end = queue.size(); at < end && batches.size() < rows_at_once; ++at) {
      const std::size_t row = queue[at];
      std::vector<Choice> choices = searches[row].next();
      if (choices.empty()) continue;
      batches.push_back({&searches[row], &trials[row], std::move(choices)});
      queue.push_back(row);
    }
    fill_cache(batches);
    for (const Batch& batch : batches) time_all(batch, log);
    write_table(settings.file, searches, bench.stream.device());
  }
}

Settings parse(const std::vector<std::string>& arguments) {
  if (arguments.size() % 2 == 0 || arguments[0].starts_with("--")) throw std::invalid_argument(usage);
  Settings settings;
  settings.file = arguments[0];
  for (std::size_t n = 1; n < arguments.size(); n += 2) {
    if (arguments[n] == "--seconds") {
      settings.seconds = std::stod(arguments[n + 1]);
    } else if (arguments[n] == "--only") {
      settings.only = arguments[n + 1];
    } else if (arguments[n] == "--log") {
      settings.log = arguments[n + 1];
    } else {
      throw std::invalid_argument(usage);
    }
  }
  return settings;
}

}  // namespace
}  // namespace faltung::tune

int main(int argc, char** argv) {
  try {
    faltung::tune::tune(faltung::tune::parse({argv + 1, argv + argc}));
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
