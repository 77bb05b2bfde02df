#include "kernels/model/engine.hpp"

#include <algorithm>

namespace faltung::detail {

void Fallbacks::add(std::string_view outcome, std::string_view reason) {
  constexpr std::size_t longest = 500;
  if (reason.empty()) return;
  std::string line = "fallback: " + std::string(outcome) + ": " + std::string(reason.substr(0, longest));
  std::replace(line.begin(), line.end(), '\n', ' ');
  line += reason.size() > longest ? "...\n" : "\n";
  if (lines_.find(line) == std::string::npos) lines_ += line;
}

}  // namespace faltung::detail
