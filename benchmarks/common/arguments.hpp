#pragma once

#include <algorithm>
#include <stdexcept>
#include <string>
#include <vector>

#include "case.hpp"

namespace bench {

/// A command line of `--flag` and `--option value`. Each is taken out as it is asked for.
class Arguments {
 public:
  Arguments(int argc, char** argv) : words_(argv + 1, argv + argc) {}

  bool flag(const std::string& name) { return std::erase(words_, name) > 0; }

  std::string text(const std::string& name, const std::string& otherwise = "") {
    const auto found = std::find(words_.begin(), words_.end(), name);
    if (found == words_.end()) return otherwise;
    if (found + 1 == words_.end()) throw std::runtime_error(name + " needs a value");
    std::string value = found[1];
    words_.erase(found, found + 2);
    return value;
  }

  Index number(const std::string& name, Index otherwise, Index least) {
    return parse_index(text(name, std::to_string(otherwise)), name, least);
  }

  /// One of `choices`; the first is the default.
  std::string choice(const std::string& name, const std::vector<std::string>& choices) {
    return choices[parse_choice(text(name, choices[0]), name, choices)];
  }

  /// Throws if anything was not asked for.
  void finish() const {
    if (!words_.empty()) throw std::runtime_error("unexpected argument '" + words_[0] + "'; see --help");
  }

 private:
  std::vector<std::string> words_;
};

}  // namespace bench
