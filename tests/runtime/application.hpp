// What an application does with the vendor's own interface, beside the library. All of it acts on GPU 0.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

namespace faltung::test::application {

/// A blocking stream synchronises with the default one.
void* create_stream(bool blocking = false);
void destroy_stream(void* stream);

/// The handles that need no creation.
std::vector<void*> default_streams();

void* allocate(std::size_t bytes);
void deallocate(void* pointer);
void set_bytes(void* stream, void* pointer, int value, std::size_t bytes);

/// Captures what `enqueue` puts on the stream, in the strictest mode, and returns a function that launches it there,
/// or on `target`. The graph goes with the last copy of that function.
std::function<void()> capture(void* stream, const std::function<void()>& enqueue, void* target = nullptr);

/// Whether the vendor tells when a graph has gone.
bool reports_the_end_of_graphs();

/// The calling thread's context, or its device where the vendor has no contexts.
std::intptr_t current();

/// A context beside the primary one, not made current; null where the vendor has none.
void* create_context();

/// Calls `work` with a result of `create_context` current. Streams and memory that it makes are then that context's.
void in_context(void* context, const std::function<void()>& work);

/// Makes a call fail. Returns whether the vendor keeps its error while later calls succeed, as ROCm does from 7 on.
bool leave_an_error();

/// Whether an error was kept, which it then is no more.
bool take_error();

/// The vendor's number for the attribute "width of a warp".
int warp_width_attribute();

}  // namespace faltung::test::application
