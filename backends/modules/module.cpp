#include <faltung/runtime/module.hpp>

#include <algorithm>
#include <atomic>
#include <map>
#include <new>

#include "backends/memory/storage.hpp"
#include "backends/streams/gpu_stream.hpp"
#include "backends/vendor.hpp"

namespace faltung {
namespace detail {

struct KernelState {
  ModuleState* module = nullptr;
  const DeviceProperties* limits = nullptr;
  std::string name;
  void* native = nullptr;
  KernelAttributes attributes;
  std::atomic<std::size_t> allowed_shared_bytes = 0;
};

struct ModuleState {
  /// AMD's loader wants the code objects of a bundle on page boundaries.
  struct alignas(4096) Page {
    std::byte bytes[4096];
  };

  Device device;
  DeviceState* context = nullptr;
  std::vector<Page> image;  // loaders may read it for as long as the module lives
  Handle native;
  std::mutex mutex;
  std::map<std::string, std::unique_ptr<KernelState>, std::less<>> kernels;
  std::map<std::string, std::weak_ptr<Storage>> globals;  // so that all Buffers of one variable share its hazards
};

namespace {

void require_gpu(Device device) {
  if (device.is_host()) throw Error(ErrorCode::unsupported, "the host loads no modules; enqueue host code with `then`");
}

std::string to_string(Dim3 d) {
  return std::to_string(d.x) + " x " + std::to_string(d.y) + " x " + std::to_string(d.z);
}

Dim3 to_dim3(const std::array<int, 3>& n) {
  return {static_cast<unsigned>(n[0]), static_cast<unsigned>(n[1]), static_cast<unsigned>(n[2])};
}

bool within(Dim3 d, Dim3 limit) { return d.x <= limit.x && d.y <= limit.y && d.z <= limit.z; }

[[noreturn]] void refuse(const KernelState& kernel, const std::string& reason) {
  throw Error(ErrorCode::invalid_argument, "kernel " + kernel.name + ": " + reason);
}

void validate(const KernelState& kernel, StreamRef stream, const LaunchConfig& config) {
  if (stream.device() != kernel.module->device)
    refuse(kernel,
           "it is loaded on " + to_string(kernel.module->device) + ", the stream is of " + to_string(stream.device()));
  const Dim3 block = config.block, max_block = to_dim3(kernel.limits->max_block);
  const auto max_threads = static_cast<unsigned>(kernel.attributes.max_threads_per_block);
  const unsigned threads = block.x * block.y * block.z;
  if (!within(block, max_block) || threads == 0 || threads > max_threads) {
    refuse(kernel, "the block is " + to_string(block) + "; it must have 1 to " + std::to_string(max_threads) +
                       " threads, within " + to_string(max_block));
  }
  if (const Dim3 max_grid = to_dim3(kernel.limits->max_grid); !within(config.grid, max_grid))
    refuse(kernel, "the grid is " + to_string(config.grid) + "; the limit is " + to_string(max_grid));
}

}  // namespace

RawKernel::RawKernel(const Module& module, std::string_view name) {
  ModuleState& owner = *module.state_;
  const std::lock_guard lock(owner.mutex);
  auto found = owner.kernels.find(name);
  if (found == owner.kernels.end()) {
    const ContextScope scope(*owner.context);
    auto kernel = std::make_unique<KernelState>();
    kernel->module = &owner;
    kernel->limits = &owner.device.properties();
    kernel->name = name;
    kernel->native = vendor::find_kernel(owner.native.get(), kernel->name.c_str());
    if (!kernel->native) refuse(*kernel, "the module has none of this name; is it declared extern \"C\"?");
    kernel->attributes = vendor::kernel_attributes(kernel->native);
    const std::size_t free = kernel->limits->default_shared_bytes_per_block;
    kernel->allowed_shared_bytes = free - std::min(free, kernel->attributes.static_shared_bytes);
    found = owner.kernels.emplace(name, std::move(kernel)).first;
  }
  state_ = {module.state_, found->second.get()};
}

const std::string& RawKernel::name() const noexcept { return state_->name; }
Device RawKernel::device() const noexcept { return state_->module->device; }
void* RawKernel::native_handle() const noexcept { return state_->native; }
KernelAttributes RawKernel::attributes() const { return state_->attributes; }

void RawKernel::set_max_shared_bytes(std::size_t bytes) const {
  if (bytes <= state_->allowed_shared_bytes) return;
  const std::size_t limit = state_->limits->shared_bytes_per_block - state_->attributes.static_shared_bytes;
  if (bytes > limit)
    refuse(*state_, std::to_string(bytes) + " bytes of dynamic shared memory; the limit is " + std::to_string(limit));
  const ContextScope scope(*state_->module->context);
  const std::lock_guard lock(state_->module->mutex);
  if (bytes <= state_->allowed_shared_bytes) return;
  vendor::set_max_shared_bytes(state_->native, bytes);
  state_->allowed_shared_bytes = bytes;
}

void RawKernel::set_cache_preference(CachePreference preference) const {
  const ContextScope scope(*state_->module->context);
  vendor::set_cache_preference(state_->native, preference);
}

void RawKernel::set_shared_carveout(int percent) const {
  if (percent < 0 || percent > 100) refuse(*state_, "the carve-out is " + std::to_string(percent) + "%, not 0 to 100");
  const ContextScope scope(*state_->module->context);
  vendor::set_shared_carveout(state_->native, percent);
}

int RawKernel::blocks_per_multiprocessor(int threads, std::size_t shared_bytes) const {
  if (threads < 1) refuse(*state_, "a block of " + std::to_string(threads) + " threads");
  const std::size_t shared_limit = state_->limits->shared_bytes_per_block - state_->attributes.static_shared_bytes;
  if (threads > state_->attributes.max_threads_per_block || shared_bytes > shared_limit) return 0;
  set_max_shared_bytes(shared_bytes);
  const ContextScope scope(*state_->module->context);
  return vendor::blocks_per_multiprocessor(state_->native, threads, shared_bytes);
}

int RawKernel::best_block_size(std::size_t shared_bytes) const {
  set_max_shared_bytes(shared_bytes);
  const ContextScope scope(*state_->module->context);
  return vendor::best_block_size(state_->native, shared_bytes);
}

void RawKernel::require_parameters(std::span<const std::size_t> sizes) const {
  const ContextScope scope(*state_->module->context);
  const auto actual = vendor::parameter_sizes(state_->native);
  if (!actual || std::equal(sizes.begin(), sizes.end(), actual->begin(), actual->end())) return;
  const auto list = [](std::span<const std::size_t> numbers) {
    std::string text;
    for (const std::size_t n : numbers) text += (text.empty() ? "" : ", ") + std::to_string(n);
    return "(" + text + ")";
  };
  refuse(*state_, "its parameters have " + list(*actual) + " bytes, the declared ones " + list(sizes));
}

void launch(StreamRef stream, const RawKernel& kernel, const LaunchConfig& config, void** arguments) {
  validate(*state_of(kernel), stream, config);
  kernel.set_max_shared_bytes(config.shared_bytes);
  if (config.grid.x == 0 || config.grid.y == 0 || config.grid.z == 0) return;
  const ContextScope scope(*state_of(kernel)->module->context);
  if (const auto capture = vendor::capture_id(stream.native_handle()))
    keep_for_graph(stream, *capture, state_of(kernel));
  vendor::launch(stream.native_handle(), state_of(kernel)->native, config, arguments);
}

void launch(StreamRef stream, const RawKernel& kernel, const LaunchConfig& config, void** arguments,
            std::span<const Touch> touches) {
  const Uses uses(stream, touches);
  launch(stream, kernel, config, arguments);
}

}  // namespace detail

namespace vendor = detail::vendor;

Module::Module(Device device, std::span<const std::byte> image) : state_(std::make_shared<detail::ModuleState>()) {
  detail::require_gpu(device);
  if (image.empty()) throw Error(ErrorCode::invalid_argument, "Module: the image is empty");
  state_->device = device;
  state_->image.resize(image.size() / sizeof(detail::ModuleState::Page) + 1);  // with a zero after PTX
  std::memcpy(state_->image.data(), image.data(), image.size());
  state_->context = detail::state_of(device);
  const detail::ContextScope scope(*state_->context);
  state_->native = {device, vendor::load_module(state_->image.data()), vendor::unload_module};
}

Module::Module(Device device, const Source& source)
    : Module(device, (detail::require_gpu(device), compile(source, device.properties().architecture).binary)) {}

Device Module::device() const noexcept { return state_->device; }
void* Module::native_handle() const noexcept { return state_->native.get(); }

detail::Bytes Module::global_bytes(std::string_view name, std::size_t element_bytes) const {
  const std::string key(name);
  const detail::ContextScope scope(*state_->context);
  const std::span<std::byte> memory = vendor::find_global(native_handle(), key.c_str());
  if (!memory.data()) throw Error(ErrorCode::invalid_argument, "the module has no global variable " + key);
  if (memory.size() % element_bytes != 0) {
    throw Error(ErrorCode::invalid_argument, "the global variable " + key + " has " + std::to_string(memory.size()) +
                                                 " bytes, not whole elements of " + std::to_string(element_bytes));
  }
  const std::lock_guard lock(state_->mutex);
  std::shared_ptr<detail::Storage> storage = state_->globals[key].lock();
  if (!storage) state_->globals[key] = storage = std::make_shared<detail::HeldStorage>(device(), state_);
  return {storage, memory.data(), memory.size(), device(), MemorySpace::device};
}

}  // namespace faltung
