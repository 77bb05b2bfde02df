// faltung-conformance: runs a file of cases on every engine that is present.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include "case_file.hpp"
#include "support/geometry.hpp"
#include "support/run.hpp"

namespace faltung::conformance {
namespace {

using namespace test;

constexpr const char* usage = R"(usage: faltung-conformance FILE [options]

Runs each case in float and double, as LayoutRight, LayoutLeft and a strided subview.

  --target NAME   only this target, or those of `host` or `gpu`; may be repeated
  --list          print the targets, and run nothing
  --case TEXT     only the cases whose names hold TEXT
  --every N       only one in N of each target's runs, spread over cases, types and layouts
  --threads N     the threads and streams of a GPU Stream target (default: one for each core)
  --fft           run the dense and separable cases with Method::fft, within rounding, on the native targets
  --tight         give each array on a GPU an allocation of its own, for a memory checker

The exit status is 0 if all that ran passed, 1 if a case failed, 2 for a bad file or option, and 77 if all of the
chosen targets are absent.
)";

struct Settings {
  std::string path;
  std::vector<std::string> targets;
  std::string name_part;
  int every = 1;
  int threads = 0;
  bool fft = false;
  bool tight = false;
  bool list = false;
  bool help = false;
};

bool is_called(const TargetKind& kind, const std::string& name) {
  return name == kind.name || name == (kind.on_gpu ? "gpu" : "host");
}

Settings parse(const std::vector<std::string>& arguments) {
  Settings settings;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string& argument = arguments[i];
    const auto value = [&] {
      if (++i == arguments.size()) throw std::runtime_error(argument + " needs a value");
      return arguments[i];
    };
    const auto count = [&] {
      char* end = nullptr;
      const std::string text = value();
      const long number = std::strtol(text.c_str(), &end, 10);
      if (*end != '\0' || number < 1 || number > 10'000) throw std::runtime_error(argument + " takes 1 to 10000");
      return static_cast<int>(number);
    };
    if (argument == "--target") {
      const std::string name = value();
      if (std::none_of(all_targets().begin(), all_targets().end(), [&](const auto& t) { return is_called(t, name); })) {
        throw std::runtime_error("this build has no target '" + name + "'; --list prints those that it has");
      }
      settings.targets.push_back(name);
    } else if (argument == "--case") {
      settings.name_part = value();
    } else if (argument == "--every") {
      settings.every = count();
    } else if (argument == "--threads") {
      settings.threads = count();
    } else if (argument == "--fft") {
      settings.fft = true;
    } else if (argument == "--tight") {
      settings.tight = true;
    } else if (argument == "--list") {
      settings.list = true;
    } else if (argument == "--help" || argument == "-h") {
      settings.help = true;
    } else if (argument.starts_with("-") || !settings.path.empty()) {
      throw std::runtime_error("unexpected argument '" + argument + "'; --help prints the options");
    } else {
      settings.path = argument;
    }
  }
  return settings;
}

struct Variant {
  const char* name;
  Type type;
  Layout (*layout)(const Indices&);
};

constexpr std::array<Variant, 6> variants{{{"float, LayoutRight", Type::float32, layout_right},
                                           {"float, LayoutLeft", Type::float32, layout_left},
                                           {"float, strided", Type::float32, strided_subview},
                                           {"double, LayoutRight", Type::float64, layout_right},
                                           {"double, LayoutLeft", Type::float64, layout_left},
                                           {"double, strided", Type::float64, strided_subview}}};

struct Run {
  const Entry* entry;
  const Variant* variant;
};

/// Variant by variant, so that threads that run at the same time need different kernels.
std::vector<Run> choose_runs(const std::vector<Entry>& entries, const Settings& settings) {
  std::vector<Run> runs;
  for (std::size_t v = 0; v < variants.size(); ++v) {
    std::size_t turn = v;
    for (const Entry& entry : entries) {
      if (entry.name.find(settings.name_part) == std::string::npos) continue;
      if (settings.fft && (entry.problem.form == Form::star || entry.problem.form == Form::sparse)) continue;
      if (turn++ % settings.every == 0) runs.push_back({&entry, &variants.at(v)});
    }
  }
  if (runs.empty()) throw std::runtime_error("no case has '" + settings.name_part + "' in its name");
  return runs;
}

/// FFT errs in proportion to the norms of the input and the filter, however small an output is.
double fft_tolerance(const Case& c) {
  const auto norm = [](const Array& array) {
    long double sum = 1;
    for (Index i = 0; i < array.size(); ++i) sum += std::isfinite(std::norm(array[i])) ? std::norm(array[i]) : 0;
    return std::sqrt(static_cast<double>(sum));
  };
  double tolerance = (c.input.type() == Type::float32 ? 1e-6 : 1e-14) * norm(c.input);
  for (const Array& part : c.weights) tolerance *= norm(part);
  return tolerance;
}

std::string check(Target& target, const Run& run, bool fft) {
  const Variant& variant = *run.variant;
  Case c = run.entry->problem;
  c.input = c.input.as(variant.type);
  c.input_layout = variant.layout(c.input.extents());
  c.output_layout = variant.layout(expected_extents(c));
  for (Array& part : c.weights) {
    part = part.as(variant.type);
    c.weight_layouts.push_back(variant.layout(part.extents()));
  }
  if (fft) {
    c.options.method = Method::fft;
    c.tolerance = fft_tolerance(c);
  }
  const std::string fault = fault_in(target, c, run.entry->expected.as(variant.type));
  if (fault.empty()) return {};
  return "FAIL " + run.entry->name + " (" + target.kind().name + ", " + variant.name + "): " + fault;
}

int run_all(const Settings& settings) {
  const std::vector<Entry> entries = read_cases(settings.path);
  const std::vector<Run> runs = choose_runs(entries, settings);
  std::printf("%s: %zu cases\n", settings.path.c_str(), entries.size());
  int status = 77;
  for (const TargetKind& kind : all_targets()) {
    const auto& chosen = settings.targets;
    if (!chosen.empty() && std::none_of(chosen.begin(), chosen.end(), [&](auto& n) { return is_called(kind, n); })) {
      continue;
    }
    if (settings.fft && kind.engine == Engine::portable) continue;
    if (const std::string absence = kind.absence(); !absence.empty()) {
      std::printf("%-16s skipped: %s\n", kind.name.c_str(), absence.c_str());
      continue;
    }
    const auto one = [&](Target& target, Index i) {
      target.tight_allocations = settings.tight;
      return check(target, runs[i], settings.fft);
    };
    const auto faults = faults_among(kind, static_cast<Index>(runs.size()), one, settings.threads);
    for (const std::string& fault : faults) std::puts(fault.c_str());
    std::printf("%-16s %zu of %zu runs pass\n", kind.name.c_str(), runs.size() - faults.size(), runs.size());
    std::fflush(stdout);
    if (status != 1) status = faults.empty() ? 0 : 1;
  }
  return status;
}

int run_tool(const Settings& settings) {
  if (settings.list) {
    for (const TargetKind& kind : all_targets()) {
      const std::string absence = kind.absence();
      std::printf("%-16s %s\n", kind.name.c_str(), absence.empty() ? "present" : absence.c_str());
    }
    return 0;
  }
  if (settings.help || settings.path.empty()) {
    std::fputs(usage, settings.help ? stdout : stderr);
    return settings.help ? 0 : 2;
  }
  return run_all(settings);
}

}  // namespace
}  // namespace faltung::conformance

int main(int argc, char** argv) {
  int status = 2;
  try {
    status = faltung::conformance::run_tool(faltung::conformance::parse({argv + 1, argv + argc}));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "faltung-conformance: %s\n", error.what());
  }
  faltung::test::stop_kokkos();
  return status;
}
