#pragma once

#include <memory>
#include <string>

#include <faltung/iterate.hpp>

/// It has one of the three states.
struct faltung_plan {
  std::shared_ptr<const faltung::detail::PlanState> filter;
  std::shared_ptr<const faltung::detail::step::State> step;
  faltung::Device device;
  std::string description;
  faltung::Indices bank_axes = {};  ///< of its options
  std::shared_ptr<const faltung::detail::step::LoopState> loop = {};
  std::int64_t state_count = 0;  ///< of its loop

  /// Throws the error for a call that needs another kind of plan.
  [[noreturn]] void refuse() const;
};
