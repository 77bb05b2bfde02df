#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include <faltung/runtime/buffer.hpp>
#include <faltung/runtime/compiler.hpp>
#include <faltung/runtime/stream.hpp>

namespace faltung {

namespace detail {
struct KernelState;
struct ModuleState;
namespace exposed {
class RawKernel;
}
}  // namespace detail

struct Dim3 {
  constexpr Dim3(unsigned nx = 1, unsigned ny = 1, unsigned nz = 1) : x(nx), y(ny), z(nz) {}
  unsigned x, y, z;
};

struct LaunchConfig {
  Dim3 grid = {};                ///< in blocks; an empty grid launches nothing
  Dim3 block = {};               ///< in threads
  std::size_t shared_bytes = 0;  ///< dynamic shared memory for each block
};

struct KernelAttributes {
  int registers = 0;  ///< of each thread
  int max_threads_per_block = 0;
  std::size_t local_bytes = 0;  ///< of each thread: spills, and arrays that did not stay in registers
  std::size_t static_shared_bytes = 0;
  std::size_t constant_bytes = 0;
};

/// How a kernel would like on-chip memory split between shared memory and the L1 cache.
enum class CachePreference { none, shared, l1, equal };

/// Device code loaded on one GPU. Copies are the same module, and its kernels and globals keep it loaded, as do
/// the graphs that have captured a launch.
class FALTUNG_API Module {
 public:
  /// Loads PTX, a cubin or a fatbin under CUDA, and an HSACO or an offload bundle under HIP. The image is copied. A
  /// `compilation` error carries the loader's log.
  Module(Device device, std::span<const std::byte> image);

  /// Compiles and loads. `KernelCache` does the same and remembers the result.
  Module(Device device, const Source& source);

  Device device() const noexcept;

  /// The `CUmodule` or `hipModule_t`.
  void* native_handle() const noexcept;

  /// A `__device__` or `__constant__` variable, as an array of T.
  template <class T>
  Buffer<T> global(std::string_view name) const {
    return detail::Insider::make<Buffer<T>>(global_bytes(name, sizeof(T)));
  }

 private:
  friend class detail::exposed::RawKernel;
  detail::Bytes global_bytes(std::string_view name, std::size_t element_bytes) const;

  std::shared_ptr<detail::ModuleState> state_;
};

namespace detail::exposed {

/// A kernel without its parameter types; the public members are those of `Kernel`. Cheap to copy, and fully loaded once
/// made, so that a launch can be captured.
class FALTUNG_API RawKernel {
 public:
  /// Throws `invalid_argument` if the module has no such kernel.
  RawKernel(const Module& module, std::string_view name);

  const std::string& name() const noexcept;
  Device device() const noexcept;

  /// The `CUfunction` or `hipFunction_t`.
  void* native_handle() const noexcept;

  KernelAttributes attributes() const;

  /// Allows this much dynamic shared memory, up to the device's `shared_bytes_per_block`; a launch that needs more asks
  /// for it itself. The allowance is never lowered, since all users of the module share it.
  void set_max_shared_bytes(std::size_t bytes) const;

  /// Hints, which hardware with a fixed split ignores. `percent` is the part of on-chip memory to use as shared memory.
  void set_cache_preference(CachePreference preference) const;
  void set_shared_carveout(int percent) const;

  /// Occupancy: how many such blocks fit on one multiprocessor at once.
  int blocks_per_multiprocessor(int threads, std::size_t shared_bytes = 0) const;

  /// The block size with the best occupancy.
  int best_block_size(std::size_t shared_bytes = 0) const;

 protected:
  /// Throws if the driver can tell that the kernel's parameters do not have these sizes.
  void require_parameters(std::span<const std::size_t> sizes) const;

 private:
  friend struct detail::Insider;
  std::shared_ptr<KernelState> state_;
};

}  // namespace detail::exposed

namespace detail {

/// `arguments` points at the value of each parameter. No hazards are tracked.
FALTUNG_API void launch(StreamRef stream, const RawKernel& kernel, const LaunchConfig& config, void** arguments);

/// The same, with the hazards of the Buffers among `touches` tracked.
FALTUNG_API void launch(StreamRef stream, const RawKernel& kernel, const LaunchConfig& config, void** arguments,
                        std::span<const Touch> touches);

/// Takes whatever converts to a parameter of type T.
template <class T>
struct Argument {
  template <std::convertible_to<T> U>
  Argument(U given) : value(given) {}

  Touch touch() const { return {}; }
  T value;
};

/// A pointer parameter takes a Buffer too.
template <class T>
struct Argument<T*> {
  template <std::convertible_to<T*> U>
  Argument(U given) : value(given) {}

  template <class U>
  requires std::is_convertible_v<U*, T*> Argument(const Buffer<U>& buffer)
      : value(buffer.data()), storage(storage_of(buffer).get()) {}

  Touch touch() const { return {value, storage, std::is_const_v<T> ? Access::read : Access::write}; }
  T* value;
  Storage* storage = nullptr;
};

}  // namespace detail

/// A kernel with the given parameter types, against which the compiler checks each launch:
///
///     Kernel<float*, const float*, int> scale(module, "scale");
///     stream.launch(scale, {.grid = blocks, .block = 256}, y, x, n);
template <class... Args>
class Kernel : public detail::RawKernel {
  static_assert((std::is_trivially_copyable_v<Args> && ...), "a kernel's parameters are copied as bytes");

 public:
  Kernel(const Module& module, std::string_view name) : RawKernel(module, name) {
    require_parameters(std::array<std::size_t, sizeof...(Args)>{sizeof(Args)...});
  }
};

template <class... Args>
const StreamRef& StreamRef::launch(const Kernel<Args...>& kernel, const LaunchConfig& config,
                                   std::type_identity_t<detail::Argument<Args>>... arguments) const {
  void* values[] = {&arguments.value..., nullptr};
  const std::array<detail::Touch, sizeof...(Args)> touches{arguments.touch()...};
  detail::launch(*this, kernel, config, values, touches);
  return *this;
}

}  // namespace faltung
