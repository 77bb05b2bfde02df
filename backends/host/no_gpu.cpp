#include "backends/vendor.hpp"

// The vendor layer of a build without one. Since `initialize` throws, there is never a GPU for the others to act on.
namespace faltung::detail::vendor {
namespace {

[[noreturn]] void absent(ErrorCode code = ErrorCode::no_device) {
  throw Error(code, "Faltung was built without a GPU back end (FALTUNG_BACKEND=HOST)");
}

}  // namespace

std::string_view name() noexcept { return "none"; }
Location locate(const void*) { return {}; }
bool is_per_thread(void*) noexcept { return false; }
const CompilerInfo& compiler_info() { absent(ErrorCode::unsupported); }
Compiled compile(const Source&, std::string_view) { absent(ErrorCode::unsupported); }

int initialize() { absent(); }
DeviceProperties properties(int) { absent(); }
int attribute(int, int) { absent(); }
Context open_context(int, void*) { absent(); }
bool context_lives(const Context&) noexcept { return false; }
ContextInfo inspect_context(void*) { absent(); }
std::optional<Place> current_place() { absent(); }
std::optional<Place> place_of(void*) { absent(); }
Entry enter(int, void*) { absent(); }
void leave(std::intptr_t) noexcept {}
MemoryInfo memory_info() { absent(); }
PriorityRange priority_range() { absent(); }
void synchronize_device() { absent(); }
void drain_device() { absent(); }
bool can_access(int, int) { absent(); }
void enable_access(int, void*) { absent(); }

void* create_stream(int) { absent(); }
void destroy_stream(void*) noexcept {}
int stream_priority(void*) { absent(); }
std::uint64_t stream_id(void*) { absent(); }
std::optional<std::uint64_t> capture_id(void*) { absent(); }
bool stream_idle(void*) { absent(); }
void synchronize_stream(void*) { absent(); }
void wait_event(void*, void*) { absent(); }
void enqueue_callback(void*, Callback*) { absent(); }
void call_after_graph(void*, Callback*) { absent(); }
int relax_capture_mode() noexcept { return 0; }
void restore_capture_mode(int) noexcept {}
bool default_stream_is_barred() { absent(); }
void* create_event(bool) { absent(); }
void destroy_event(void*) noexcept {}
void record_event(void*, void*) { absent(); }
bool event_ready(void*) { absent(); }
void synchronize_event(void*) { absent(); }
double elapsed_seconds(void*, void*) { absent(); }

void* allocate(std::size_t) { absent(); }
void* allocate_managed(std::size_t) { absent(); }
void deallocate(void*) noexcept {}
void* allocate_pinned(std::size_t) { absent(); }
void deallocate_pinned(void*) noexcept {}
void register_host(void*, std::size_t) { absent(); }
void unregister_host(void*) noexcept {}
void copy(void*, void*, const void*, std::size_t) { absent(); }
void fill(void*, void*, std::uint32_t, std::size_t, std::size_t) { absent(); }
IpcBytes export_memory(void*) { absent(); }
void* open_memory(const IpcBytes&) { absent(); }
void close_memory(void*) noexcept {}
std::size_t page_bytes(int) { absent(); }
void* reserve(std::size_t) { absent(); }
void unreserve(void*, std::size_t) noexcept {}
void map(int, void*, std::size_t) { absent(); }
void grant(int, void*, std::size_t) { absent(); }
void unmap(void*, std::size_t) noexcept {}

void* load_module(const void*) { absent(); }
void unload_module(void*) noexcept {}
void* find_kernel(void*, const char*) { absent(); }
std::span<std::byte> find_global(void*, const char*) { absent(); }
KernelAttributes kernel_attributes(void*) { absent(); }
std::optional<std::vector<std::size_t>> parameter_sizes(void*) { absent(); }
void set_max_shared_bytes(void*, std::size_t) { absent(); }
void set_cache_preference(void*, CachePreference) { absent(); }
void set_shared_carveout(void*, int) { absent(); }
int blocks_per_multiprocessor(void*, int, std::size_t) { absent(); }
int best_block_size(void*, std::size_t) { absent(); }
void launch(void*, void*, const LaunchConfig&, void**) { absent(); }

}  // namespace faltung::detail::vendor
