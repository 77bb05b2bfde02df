// Remembers the kernels of the Problems that calls have had, so that a repeated one-shot call only looks its own up.
#pragma once

#include <memory>
#include <mutex>

#include "kernels/gpu/choose/hints.hpp"
#include "kernels/model/engine.hpp"
#include "kernels/model/formula.hpp"

namespace faltung::detail::gpu {

/// What is known of one geometry on one device. The mutex guards the rest.
struct Record {
  std::mutex mutex;
  std::shared_ptr<const PreparedKernel> prebuilt;
  bool is_general = false;  ///< the prebuilt kernel is
  std::shared_ptr<const PreparedKernel> specialised;
  bool is_slow = false;  ///< so that it is declined where it may be
  std::string obstacle;  ///< to specialising, if that was tried in vain
  double seconds = 0;    ///< an estimate of what the prebuilt kernel has taken so far
};

/// A kernel is chosen from these alone, so no call can get the kernel of another.
struct Query {
  const DeviceState* context;
  Problem problem;  ///< without its values
  Hints hints;

  friend bool operator==(const Query&, const Query&) = default;
};

/// The same for a part of an expression.
struct FormulaRecord {
  std::mutex mutex;
  formula::Offer generated;  ///< empty until that is tried
  double seconds = 0;
  double picoseconds = 0;  ///< that its kernel is likely to take; 0 until that is asked
};

/// The number of Records is bounded.
std::shared_ptr<Record> record_of(const Query& query);
std::shared_ptr<FormulaRecord> record_of(const DeviceState* context, const formula::Formula& formula);

/// Forgets all Records, as if the process had just started. Plans keep their kernels.
FALTUNG_API void clear_history();

}  // namespace faltung::detail::gpu
