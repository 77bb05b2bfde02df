// Reads a file of conformance cases. tests/conformance/README.md has the format.
#pragma once

#include <string>
#include <vector>

#include "support/case.hpp"

namespace faltung::conformance {

/// A case in double, and its output.
struct Entry {
  std::string name;
  test::Case problem;
  test::Array expected;
};

/// Throws if the file cannot be read, has no case, or has a malformed one. The message names the line and the case.
std::vector<Entry> read_cases(const std::string& path);

}  // namespace faltung::conformance
