#pragma once

#include <memory>
#include <string>

#include <faltung/detail/step.hpp>

/// It has one of the two states.
struct faltung_plan {
  std::shared_ptr<const faltung::detail::PlanState> filter;
  std::shared_ptr<const faltung::detail::step::State> step;
  faltung::Device device;
  std::string description;
  faltung::Indices bank_axes = {};  ///< of its options
};
