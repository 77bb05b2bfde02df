// Two GPUs made of threads and host memory, which take the place of the vendor layer. They let machines without a GPU,
// and the sanitizers, test all the code above that layer. They are as awkward as a vendor may be: a stream's handle is
// reused at once, its work runs on after it is destroyed, and a call that breaks one of the vendor's rules is an error.
#pragma once

#include "backends/devices/faults.hpp"
#include "backends/vendor.hpp"

#include <atomic>
#include <functional>

namespace faltung::test::simulated {

struct SimulatedContext {
  int index = 0;
  std::atomic<std::uint64_t> life = 1;
};

/// The calling thread's.
extern thread_local SimulatedContext* current;

/// Fails the test if `condition` does not hold.
void require(bool condition, const char* rule);

/// The start of a call that needs a current context.
void call(const char* name);

void enqueue(void* stream, std::function<void()> work);
void drain_all_streams();
bool is_any_stream_capturing();

/// Ends the life of every context, with all streams, events, memory and modules. The contexts keep their handles.
void reset();
void reset_streams_and_events();

}  // namespace faltung::test::simulated
