#pragma once

#include <atomic>
#include <cstdint>

#include <faltung/runtime/error.hpp>

/// The test seam: every call to a vendor or to the operating system whose failure the library reports passes
/// `fault_point` first, and every handle that comes from one is counted.
namespace faltung::detail {

/// Makes the nth such call from now, on any thread, throw an Error instead of being made. 0 disarms.
FALTUNG_API void fail_vendor_call(std::int64_t n, ErrorCode code = ErrorCode::device) noexcept;

/// Whether the call that was to fail is still to come.
FALTUNG_API bool fault_armed() noexcept;

/// Handles of streams, events, allocations and modules that the library holds now.
FALTUNG_API std::int64_t live_handles() noexcept;

/// What `fault_point` throws, so that a failure to start is not remembered as a real one would be.
struct FALTUNG_API InjectedFault : Error {
  using Error::Error;
};

/// Calls that clean up cannot report a failure, so none is injected into them on this thread while this lives.
class FALTUNG_API FaultPause {
 public:
  FaultPause() noexcept;
  ~FaultPause();
  FaultPause(const FaultPause&) = delete;
  FaultPause& operator=(const FaultPause&) = delete;
};

FALTUNG_API extern std::atomic<std::int64_t> calls_until_fault;
FALTUNG_API void count_down_to_fault(const char* call);
FALTUNG_API void count_handles(int change) noexcept;

inline void fault_point(const char* call) {
  if (calls_until_fault.load(std::memory_order_relaxed) > 0) count_down_to_fault(call);
}

}  // namespace faltung::detail
