// A hill climb over the Choices of one Kind.
#pragma once

#include <vector>

#include "trial.hpp"

namespace faltung::tune {

class Search {
 public:
  explicit Search(const detail::gpu::TuningRow& start) : row_(start) {}

  /// The Choices to time next: the best so far, and its neighbours that have not been tried. None, once all have.
  std::vector<Choice> next();

  /// The times of those Choices, with 0 for any that did not fit.
  void report(const std::vector<Choice>& choices, const std::vector<Times>& times);

  const detail::gpu::TuningRow& best() const { return row_; }
  Times best_times() const { return times_; }

 private:
  detail::gpu::TuningRow row_;
  Times times_;
  std::vector<Choice> tried_;
  std::vector<Choice> promising_;
};

}  // namespace faltung::tune
