#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <faltung/runtime/compiler.hpp>
#include <faltung/runtime/device.hpp>
#include <faltung/runtime/module.hpp>
#include <faltung/runtime/pointer.hpp>

/// The GPU vendor's functions, which cuda/, hip/ and host/no_gpu.cpp each define. They keep no state of their own,
/// throw Error, and act on the device that a DeviceScope has made current unless they take an index. None of them
/// breaks a graph capture on another stream, short of `synchronize_device`.
namespace faltung::detail::vendor {

std::string_view name() noexcept;

// Devices

/// Starts the driver and returns the number of GPUs.
int initialize();
DeviceProperties properties(int index);
int attribute(int index, int attribute);

/// One life of a context. After a reset the handle may be the same, but the number is not.
struct Context {
  void* handle = nullptr;
  std::uint64_t number = 0;
};
/// Starts the GPU's primary context if `adopted` is null.
Context open_context(int index, void* adopted);
/// Needs no current device.
bool context_lives(const Context& context) noexcept;

struct ContextInfo {
  int index = 0;
  bool primary = false;
};
ContextInfo inspect_context(void* context);

/// A GPU, and the handle of one of its contexts where the vendor has those.
struct Place {
  int index = 0;
  void* context = nullptr;
};
/// The calling thread's, if it has one.
std::optional<Place> current_place();
/// A stream's. There is none for a default stream, nor where the vendor cannot tell. It needs no current device.
std::optional<Place> place_of(void* stream);

struct Entry {
  std::intptr_t previous = 0;  ///< for `leave`
  bool switched = false;       ///< whether that is another device
};
/// Makes a device current.
Entry enter(int index, void* context);
void leave(std::intptr_t previous) noexcept;

MemoryInfo memory_info();
PriorityRange priority_range();
void synchronize_device();
/// Waits for the same work, and leaves captures intact. It needs a little of the device's memory.
void drain_device();
bool can_access(int index, int peer);
void enable_access(int peer, void* peer_context);

// Streams and events

void* create_stream(int priority);
void destroy_stream(void* stream) noexcept;
int stream_priority(void* stream);
/// Tells the streams that had one handle in turn apart. Must not be called during a capture.
std::uint64_t stream_id(void* stream);
/// Whether the handle means another stream on each thread.
bool is_per_thread(void* stream) noexcept;
/// The number of the capture that the stream is in, if any.
std::optional<std::uint64_t> capture_id(void* stream);
bool stream_idle(void* stream);
void synchronize_stream(void* stream);
void wait_event(void* stream, void* event);

struct Callback {
  void (*run)(Callback*) = nullptr;
};
void enqueue_callback(void* stream, Callback* callback);
/// Runs `callback`, on any thread, once the graph that the stream is recording has gone, with its copies and their
/// launches. If this throws, it never does.
void call_after_graph(void* stream, Callback* callback);

/// Lets the thread allocate, free and wait beside a capture, and returns the mode to restore.
int relax_capture_mode() noexcept;
void restore_capture_mode(int mode) noexcept;

/// While this lives, the thread may do so. By default the vendor answers such calls by invalidating the captures of all
/// threads, even if they have nothing to do with them.
class OutsideCapture {
 public:
  OutsideCapture() noexcept : mode_(relax_capture_mode()) {}
  ~OutsideCapture() { restore_capture_mode(mode_); }
  OutsideCapture(const OutsideCapture&) = delete;
  OutsideCapture& operator=(const OutsideCapture&) = delete;

 private:
  int mode_;
};

/// Whether a stream that synchronises with the default one is capturing.
bool default_stream_is_barred();

void* create_event(bool timing);
void destroy_event(void* event) noexcept;
void record_event(void* event, void* stream);
bool event_ready(void* event);
void synchronize_event(void* event);
double elapsed_seconds(void* start, void* stop);

// Memory

void* allocate(std::size_t bytes);
void* allocate_managed(std::size_t bytes);
void deallocate(void* pointer) noexcept;
void* allocate_pinned(std::size_t bytes);
void deallocate_pinned(void* pointer) noexcept;
void register_host(void* pointer, std::size_t bytes);
void unregister_host(void* pointer) noexcept;

/// In any direction. A pageable source has been read on return, unless the device `reads_pageable_memory`.
void copy(void* stream, void* to, const void* from, std::size_t bytes);
/// `count` elements of `width` bytes, which is 1 or 4.
void fill(void* stream, void* to, std::uint32_t pattern, std::size_t width, std::size_t count);

struct Location {
  MemorySpace space = MemorySpace::host;
  int index = 0;
  void* context = nullptr;
  void* base = nullptr;
  std::size_t bytes = 0;
};
/// Needs no `initialize` and no current device.
Location locate(const void* pointer);

using IpcBytes = std::array<std::byte, 64>;
IpcBytes export_memory(void* base);
void* open_memory(const IpcBytes& handle);
void close_memory(void* base) noexcept;

/// Virtual memory. Addresses and sizes are multiples of `page_bytes`, and `unmap` undoes exactly one `map`.
std::size_t page_bytes(int index);
void* reserve(std::size_t bytes);
void unreserve(void* address, std::size_t bytes) noexcept;
void map(int index, void* address, std::size_t bytes);
void grant(int index, void* address, std::size_t bytes);
void unmap(void* address, std::size_t bytes) noexcept;

// Modules

/// `image` ends in a zero, starts on a page and outlives the module.
void* load_module(const void* image);
/// Waits for the module's running kernels.
void unload_module(void* module) noexcept;
/// Null if there is none.
void* find_kernel(void* module, const char* name);
std::span<std::byte> find_global(void* module, const char* name);

KernelAttributes kernel_attributes(void* kernel);
/// Nothing where the driver cannot tell.
std::optional<std::vector<std::size_t>> parameter_sizes(void* kernel);
void set_max_shared_bytes(void* kernel, std::size_t bytes);
void set_cache_preference(void* kernel, CachePreference preference);
void set_shared_carveout(void* kernel, int percent);
int blocks_per_multiprocessor(void* kernel, int threads, std::size_t shared_bytes);
int best_block_size(void* kernel, std::size_t shared_bytes);
void launch(void* stream, void* kernel, const LaunchConfig& config, void** arguments);

// The run-time compiler, which needs no `initialize`

struct CompilerInfo {
  std::string version;      ///< for people
  std::string fingerprint;  ///< differs between any two builds of the compiler
};
/// Loads the compiler, or throws `unsupported`.
const CompilerInfo& compiler_info();
Compiled compile(const Source& source, std::string_view architecture);

}  // namespace faltung::detail::vendor
