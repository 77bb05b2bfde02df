// When a kernel is made for the exact shape of a Problem.
#pragma once

#include <cstdlib>
#include <string>
#include <string_view>

#include <faltung/runtime/error.hpp>

namespace faltung::detail {

/// None is made while a stream is being captured, or if the environment forbids it.
enum class Compilation {
  never,
  once_it_pays,  ///< for one-shot calls: each engine weighs the gain against the wait for the compiler
  if_available,
  always,  ///< it is an error if a GPU has no compiler
};

/// Whether FALTUNG_SPECIALIZE is `never`. Throws unless it is that, `automatic`, empty or unset.
inline bool environment_forbids_compiling() {
  const char* const given = std::getenv("FALTUNG_SPECIALIZE");  // NOLINT(concurrency-mt-unsafe): nothing here sets it
  const std::string_view value = given == nullptr ? "" : given;
  if (value.empty() || value == "automatic") return false;
  if (value == "never") return true;
  throw Error(ErrorCode::invalid_argument,
              "FALTUNG_SPECIALIZE is '" + std::string(value) + "'; expected automatic or never");
}

}  // namespace faltung::detail
