#include "report.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <functional>
#include <ostream>
#include <sstream>

namespace bench {
namespace {

template <class... Values>
std::string format(const char* pattern, Values... values) {
  char text[256];
  std::snprintf(text, sizeof(text), pattern, values...);
  return text;
}

std::string kernel_of(const Result& result) {
  const std::string key = "kernel: ";
  std::istringstream lines(result.description);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(key)) return line.substr(key.size());
  }
  return "unknown";
}

void print_mean(std::ostream& out, const char* group, const std::vector<Result>& results,
                const std::function<bool(const Result&)>& belongs) {
  double logs = 0;
  int count = 0;
  const Result* worst = nullptr;
  for (const Result& result : results) {
    if (!belongs(result)) continue;
    logs += std::log(result.share());
    ++count;
    if (worst == nullptr || result.share() < worst->share()) worst = &result;
  }
  if (worst == nullptr) return;
  out << format("%3d %-22s geometric mean %5.1f%% of the floor, least %5.1f%% (%s)\n", count, group,
                100 * std::exp(logs / count), 100 * worst->share(), worst->problem.name.c_str());
}

void print_plans(std::ostream& out, std::vector<Result> results) {
  if (results.empty()) return;
  std::sort(results.begin(), results.end(), [](const Result& a, const Result& b) { return a.plan_ms < b.plan_ms; });
  const auto spills = [](const Result& r) { return r.description.find("spills") != std::string::npos; };
  out << format("%3zu %-22s median %.3g s to make, longest %.3g s (%s); %td with spills\n", results.size(),
                "plans:", results[results.size() / 2].plan_ms / 1e3, results.back().plan_ms / 1e3,
                results.back().problem.name.c_str(), std::count_if(results.begin(), results.end(), spills));
}

}  // namespace

void print_header(std::ostream& out, bool tsv) {
  if (tsv) {
    out << "name\tms\tcopy_ms\tfloor_ms\tkernel\n";
  } else {
    out << format("%-16s %-4s %-16s %-9s %9s %9s %9s %6s %9s  kernel\n", "name", "type", "shape", "filter", "ms",
                  "copy_ms", "floor_ms", "share", "workspace");
  }
}

void print_row(std::ostream& out, bool tsv, const Result& r) {
  const Case& c = r.problem;
  if (tsv) {
    out << c.name << format("\t%.6g\t%.6g\t%.6g\t", r.ms, r.copy_ms, r.floor_ms);
  } else {
    out << format("%-16s %-4s %-16s %-9s %9.4g %9.4g %9.4g %5.1f%% %9zu  ", c.name.c_str(), c.type.c_str(),
                  join(c.shape, 'x').c_str(), join(c.filter, 'x').c_str(), r.ms, r.copy_ms, r.floor_ms, 100 * r.share(),
                  r.workspace_bytes);
  }
  out << kernel_of(r) << std::endl;
}

void print_summary(std::ostream& out, const std::vector<Result>& results, double launch_ms) {
  const auto direct = [](const Result& r) { return !r.small() && !r.large(); };
  print_mean(out, "direct cases:", results, direct);
  print_mean(out, "of them dense:", results, [&](const Result& r) { return direct(r) && r.problem.form == "dense"; });
  print_mean(out, "with over 350 taps:", results, &Result::large);
  print_plans(out, results);
  for (const Result& r : results) {
    if (!r.small() || launch_ms == 0) continue;
    out << format("%s: %.2f us, %.2f times the launch of an empty kernel (%.2f us)\n", r.problem.name.c_str(),
                  1e3 * r.ms, r.ms / launch_ms, 1e3 * launch_ms);
  }
}

}  // namespace bench
