// Why a plan does not run the way that was tried first.
#pragma once

#include <string>
#include <string_view>

namespace faltung::detail::gpu {

class Fallbacks {
 public:
  /// Keeps the start of `reason`, which may be a compiler's log, on one line. An empty or a repeated one adds nothing.
  void add(std::string_view outcome, std::string_view reason);

  /// The `fallback` lines of a plan's description.
  const std::string& lines() const { return lines_; }

 private:
  std::string lines_;
};

}  // namespace faltung::detail::gpu
