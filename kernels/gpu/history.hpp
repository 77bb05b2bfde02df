// Remembers the kernels of the Problems that calls have had, so that a repeated one-shot call only looks its own up.
#pragma once

#include <memory>
#include <mutex>

#include "kernels/gpu/engine.hpp"

namespace faltung::detail::gpu {

/// What is known of one geometry on one device. The mutex guards the rest.
struct Record {
  std::mutex mutex;
  std::shared_ptr<const Launcher> prebuilt;
  std::shared_ptr<const Launcher> specialised;
  std::string obstacle;  ///< to specialising, if that was tried in vain
  double seconds = 0;    ///< an estimate of what the prebuilt kernel has taken so far
};

/// The Record of everything about the Problem and the Hints that a Launcher depends on. The number of Records is
/// bounded.
std::shared_ptr<Record> record_of(Device device, const Problem& problem, const Hints& hints);

/// Forgets all Records, as if the process had just started. Plans keep their kernels.
FALTUNG_API void clear_history();

}  // namespace faltung::detail::gpu
