#include "backends/host/system.hpp"

#include <cstring>
#include <map>
#include <mutex>
#include <set>

#include "../application.hpp"
#include "gpu.hpp"

namespace faltung::test::simulated {
namespace {

constexpr int warp_attribute = 10;
constexpr std::size_t memory_bytes = std::size_t{1} << 30;

SimulatedContext primary_contexts[] = {{0}, {1}};
SimulatedContext own_context{0};

struct Allocations {
  std::mutex mutex;
  std::map<const void*, detail::vendor::Location, std::greater<>> by_base;
  std::set<void*> modules;
  std::vector<const void*> lost;
};

Allocations& allocations() { return detail::immortal<Allocations>(); }

void* remember(void* base, std::size_t bytes, MemorySpace space) {
  const std::lock_guard lock(allocations().mutex);
  allocations().by_base[base] = {space, current->index, current, base, bytes};
  return base;
}

void forget(void* base) {
  call("free");
  const std::lock_guard lock(allocations().mutex);
  require(allocations().by_base.erase(base) == 1, "memory is freed once");
}

void* allocate_in(MemorySpace space, std::size_t bytes) {
  call("allocate");
  if (bytes > memory_bytes) throw Error(ErrorCode::out_of_memory, "allocate failed");
  return remember(std::aligned_alloc(256, (bytes + 255) / 256 * 256), bytes, space);
}

bool is_loaded(void* module) {
  const std::lock_guard lock(allocations().mutex);
  return allocations().modules.contains(module);
}

[[noreturn]] void not_simulated() { throw Error(ErrorCode::unsupported, "not simulated"); }

}  // namespace

thread_local SimulatedContext* current = nullptr;

/// The memory itself stays, so that a stale address is told by its broken rule and not by a crash.
void reset() {
  reset_streams_and_events();
  const std::lock_guard lock(allocations().mutex);
  for (const auto& [base, where] : allocations().by_base) allocations().lost.push_back(base);
  allocations().by_base.clear();
  allocations().modules.clear();
  for (SimulatedContext* context : {&primary_contexts[0], &primary_contexts[1], &own_context}) ++context->life;
}

}  // namespace faltung::test::simulated

namespace faltung::detail::vendor {

using namespace test::simulated;

std::string_view name() noexcept { return "simulated"; }

int initialize() {
  fault_point("initialize");
  return std::size(primary_contexts);
}

DeviceProperties properties(int index) {
  fault_point("properties");
  DeviceProperties p{.name = "Simulated", .architecture = "simulated", .pci_id = "0000:00:00.0"};
  p.driver_version = p.multiprocessors = 1;
  p.memory_bytes = memory_bytes;
  p.warp_width = 64;
  p.max_threads_per_block = p.max_threads_per_multiprocessor = 1024;
  p.default_shared_bytes_per_block = p.shared_bytes_per_block = p.shared_bytes_per_multiprocessor = 65536;
  p.max_block = {1024, 1024, 64};
  p.max_grid = {65535, 65535, 65535};
  p.managed_memory = true;
  p.reads_pageable_memory = index == 1;
  return p;
}

int attribute(int index, int attribute) {
  if (attribute != warp_attribute) throw Error(ErrorCode::invalid_argument, "GetAttribute failed: no such attribute");
  return properties(index).warp_width;
}

Context open_context(int index, void* adopted) {
  fault_point("open_context");
  SimulatedContext* const context = adopted ? static_cast<SimulatedContext*>(adopted) : &primary_contexts[index];
  return {context, context->life};
}

bool context_lives(const Context& context) noexcept {
  return static_cast<SimulatedContext*>(context.handle)->life == context.number;
}

ContextInfo inspect_context(void* context) {
  return {static_cast<SimulatedContext*>(context)->index, context != &own_context};
}

std::optional<Place> current_place() { return current ? std::optional(Place{current->index, current}) : std::nullopt; }

Entry enter(int, void* context) {
  fault_point("enter");
  SimulatedContext* const previous = std::exchange(current, static_cast<SimulatedContext*>(context));
  return {reinterpret_cast<std::intptr_t>(previous), previous != context};
}

void leave(std::intptr_t previous) noexcept { current = reinterpret_cast<SimulatedContext*>(previous); }
MemoryInfo memory_info() { return {memory_bytes, memory_bytes}; }
PriorityRange priority_range() { return {0, -3}; }
bool can_access(int, int) { return true; }
void enable_access(int, void*) { call("enable_access"); }

void synchronize_device() {
  call("synchronize_device");
  require(!is_any_stream_capturing(), "the device is not synchronised during a capture");
  drain_all_streams();
}

void drain_device() {
  call("drain_device");
  drain_all_streams();
}

void* allocate(std::size_t bytes) { return allocate_in(MemorySpace::device, bytes); }
void* allocate_managed(std::size_t bytes) { return allocate_in(MemorySpace::managed, bytes); }
void* allocate_pinned(std::size_t bytes) { return allocate_in(MemorySpace::pinned, bytes); }
void register_host(void* pointer, std::size_t bytes) { remember(pointer, bytes, MemorySpace::pinned); }
void unregister_host(void* pointer) noexcept { forget(pointer); }
void deallocate_pinned(void* pointer) noexcept { deallocate(pointer); }

/// It does not wait for the work in flight, so the sanitizers see any release that comes too early.
void deallocate(void* pointer) noexcept {
  forget(pointer);
  std::free(pointer);
}

Location locate(const void* pointer) {
  const std::lock_guard lock(allocations().mutex);
  const auto found = allocations().by_base.lower_bound(pointer);
  if (found == allocations().by_base.end()) return {};
  const Location& where = found->second;
  return pointer < static_cast<char*>(where.base) + where.bytes ? where : Location{};
}

void copy(void* stream, void* to, const void* from, std::size_t bytes) {
  call("copy");
  enqueue(stream, [=] { std::memcpy(to, from, bytes); });
  const FaultPause pause;
  if (locate(from).space == MemorySpace::host || locate(to).space == MemorySpace::host) synchronize_stream(stream);
}

void fill(void* stream, void* to, std::uint32_t pattern, std::size_t width, std::size_t count) {
  call("fill");
  if (width == 1) return enqueue(stream, [=] { std::memset(to, static_cast<int>(pattern), count); });
  enqueue(stream, [=] { std::fill_n(static_cast<std::uint32_t*>(to), count, pattern); });
}

IpcBytes export_memory(void*) { not_simulated(); }
void* open_memory(const IpcBytes&) { not_simulated(); }
void close_memory(void*) noexcept {}
std::size_t page_bytes(int) { not_simulated(); }
void* reserve(std::size_t) { not_simulated(); }
void unreserve(void*, std::size_t) noexcept {}
void map(int, void*, std::size_t) { not_simulated(); }
void grant(int, void*, std::size_t) { not_simulated(); }
void unmap(void*, std::size_t) noexcept {}

// There is one image, "add", with the one kernel of that name, and every source compiles to it.

const CompilerInfo& compiler_info() { return immortal<CompilerInfo>(); }

Compiled compile(const Source&, std::string_view) {
  fault_point("compile");
  return {{std::byte{'a'}, std::byte{'d'}, std::byte{'d'}}, ""};
}

void* load_module(const void* image) {
  call("load_module");
  if (std::strcmp(static_cast<const char*>(image), "add") != 0) throw Error(ErrorCode::compilation, "LoadData failed");
  const std::lock_guard lock(allocations().mutex);
  return *allocations().modules.insert(const_cast<void*>(image)).first;
}

void unload_module(void* module) noexcept {
  call("unload_module");
  const std::lock_guard lock(allocations().mutex);
  require(allocations().modules.erase(module) == 1, "a module is unloaded once");
}

void* find_kernel(void* module, const char* name) { return std::strcmp(name, "add") == 0 ? module : nullptr; }
std::span<std::byte> find_global(void*, const char*) { return {}; }
KernelAttributes kernel_attributes(void*) { return {.max_threads_per_block = 1024}; }
std::optional<std::vector<std::size_t>> parameter_sizes(void*) { return std::vector<std::size_t>{8, 8, 4, 4}; }
void set_max_shared_bytes(void*, std::size_t) { not_simulated(); }
void set_cache_preference(void*, CachePreference) { not_simulated(); }
void set_shared_carveout(void*, int) { not_simulated(); }
int blocks_per_multiprocessor(void*, int, std::size_t) { not_simulated(); }
int best_block_size(void*, std::size_t) { not_simulated(); }

void launch(void* stream, void* kernel, const LaunchConfig&, void** arguments) {
  call("launch");
  require(is_loaded(kernel), "a kernel's module is loaded");
  enqueue(stream, [y = *static_cast<int**>(arguments[0]), x = *static_cast<const int**>(arguments[1]),
                   term = *static_cast<int*>(arguments[2]), n = *static_cast<int*>(arguments[3])] {
    for (int i = 0; i < n; ++i) y[i] = x[i] + term;
  });
}

}  // namespace faltung::detail::vendor

namespace faltung::test::application {

namespace vendor = detail::vendor;

void in_context(void* context, const std::function<void()>& work) {
  simulated::SimulatedContext* const previous =
      std::exchange(simulated::current, static_cast<simulated::SimulatedContext*>(context));
  work();
  simulated::current = previous;
}

void* create_stream(bool) {
  if (simulated::current) return vendor::create_stream(0);
  const DeviceScope scope(Device::gpu(0));
  return vendor::create_stream(0);
}
void destroy_stream(void* stream) {
  const DeviceScope scope(Device::gpu(0));
  vendor::destroy_stream(stream);
}
void* allocate(std::size_t bytes) {
  if (simulated::current) return vendor::allocate(bytes);
  const DeviceScope scope(Device::gpu(0));
  return vendor::allocate(bytes);
}
void deallocate(void* pointer) {
  const DeviceScope scope(Device::gpu(0));
  vendor::deallocate(pointer);
}

void set_bytes(void* stream, void* pointer, int value, std::size_t bytes) {
  simulated::enqueue(stream, [=] { std::memset(pointer, value, bytes); });
}

bool leave_an_error() { return false; }
bool take_error() { return false; }
bool reports_the_end_of_graphs() { return true; }
std::vector<void*> default_streams() { return {nullptr}; }
std::intptr_t current() { return reinterpret_cast<std::intptr_t>(simulated::current); }
void* create_context() { return &simulated::own_context; }
int warp_width_attribute() { return simulated::warp_attribute; }

}  // namespace faltung::test::application
