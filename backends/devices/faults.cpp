#include "backends/devices/faults.hpp"

#include <string>

namespace faltung::detail {
namespace {

std::atomic<ErrorCode> fault_code = ErrorCode::device;
std::atomic<std::int64_t> handles = 0;
thread_local int pauses = 0;

}  // namespace

std::atomic<std::int64_t> calls_until_fault = 0;

void fail_vendor_call(std::int64_t n, ErrorCode code) noexcept {
  fault_code = code;
  calls_until_fault = n;
}

bool fault_armed() noexcept { return calls_until_fault > 0; }

void count_down_to_fault(const char* call) {
  if (pauses == 0 && --calls_until_fault == 0)
    throw InjectedFault(fault_code, std::string(call) + " failed: injected fault (a test made this call fail)");
}

std::int64_t live_handles() noexcept { return handles; }
void count_handles(int change) noexcept { handles.fetch_add(change, std::memory_order_relaxed); }

FaultPause::FaultPause() noexcept { ++pauses; }
FaultPause::~FaultPause() { --pauses; }

}  // namespace faltung::detail
