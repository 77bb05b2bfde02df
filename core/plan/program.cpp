#include "core/plan/program.hpp"

#include <algorithm>

#include "core/call/messages.hpp"

namespace faltung::detail {
namespace {

/// The kernel that stands for the Program is its first transform, or else its first sum.
std::string main_kernel(const Program& program) {
  if (program.launches.empty()) return "kernel: none\ntile: none, since there are no outputs\n";
  const std::vector<Launch>& launches = program.primers.empty() ? program.launches : program.primers;
  const auto sums = [](const Launch& launch) { return launch.node.problem.form != Form::copy; };
  const auto found = std::ranges::find_if(launches, sums);
  return (found != launches.end() ? *found : launches.front()).kernel->describe();
}

/// A line for each kind of launch, in the order in which they first come.
std::string list_launches(const Program& program) {
  if (program.launches.size() < 2) return "";
  std::vector<std::pair<std::string, Index>> kinds;
  for (const auto& [node, kernel, own_workspace, first_filter, gate] : program.launches) {
    const Problem& problem = node.problem;
    const bool copies = problem.form == Form::copy && !problem.renormalize && problem.chore == Chore::none;
    const std::string lines = copies ? "kernel: copy" : kernel->describe();
    const std::size_t first = lines.find(' ') + 1;
    const std::string kind = lines.substr(first, lines.find('\n') - first) + (node.problem.is_gated ? ", gated" : "");
    const auto known = std::find_if(kinds.begin(), kinds.end(), [&](const auto& each) { return each.first == kind; });
    ++(known == kinds.end() ? kinds.emplace_back(kind, 0) : *known).second;
  }
  std::string text;
  for (const auto& [kind, count] : kinds) text += join({"launch: ", count, " of ", kind, "\n"});
  return text;
}

}  // namespace

bool Program::needs_weights_in_memory() const {
  return std::any_of(launches.begin(), launches.end(),
                     [](const Launch& launch) { return launch.kernel->needs_weights_in_memory(); });
}

int Program::alignment(ElementType type) const {
  if (type == ElementType::other) return 16;
  int bytes = size_of(type);
  for (const Launch& launch : launches) {
    if (launch.node.problem.staged_output) bytes = greater(bytes, size_of(launch.node.problem.output_type));
  }
  return holds_integers(type) ? 8 : bytes;
}

std::string describe(const Program& program, const Reasons& reasons) {
  return join({reasons.engine, program.primers.empty() ? "method: direct\n" : "method: fft\n", main_kernel(program),
               reasons.fallbacks.lines(), reasons.cuts, "launches: ", program.launches.size(), "\n",
               list_launches(program), "workspace: ", program.workspace_bytes, " bytes\n"});
}

}  // namespace faltung::detail
