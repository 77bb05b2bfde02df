// The one file that takes the stream out of a Kokkos instance.
#include <faltung/detail/kokkos/space.hpp>
#include <faltung/detail/portable/kernels.hpp>

#include "core/call/messages.hpp"
#include "core/kokkos/spaces.hpp"

namespace faltung::detail {
namespace {

template <class Instance>
constexpr bool is_host_space = is_same<typename Instance::memory_space, Kokkos::HostSpace>;

template <class Instance>
std::optional<StreamRef> stream_of(const Instance& /*instance*/) {
  return is_host_space<Instance> ? std::optional(calling_thread()) : std::nullopt;
}

#if defined(KOKKOS_ENABLE_CUDA)
std::optional<StreamRef> stream_of(const Kokkos::Cuda& instance) {
  if (gpu_backend() != "CUDA" && gpu_backend() != "HIP on NVIDIA") return std::nullopt;
  return StreamRef(Device::gpu(instance.cuda_device()), instance.cuda_stream());
}
#elif defined(KOKKOS_ENABLE_HIP)
std::optional<StreamRef> stream_of(const KokkosHip& instance) {
  if (gpu_backend() != "HIP") return std::nullopt;
  return StreamRef(Device::gpu(instance.hip_device()), instance.hip_stream());
}
#endif

template <class MemorySpace>
using ByteView = Kokkos::View<char*, MemorySpace>;

template <class To, class From, class Instance>
void copy_and_wait(const Instance& instance, void* to, const void* from, std::size_t bytes) {
  Kokkos::deep_copy(instance, ByteView<To>(static_cast<char*>(to), bytes),
                    Kokkos::View<const char*, From>(static_cast<const char*>(from), bytes));
  fence(instance);
}

/// Returns `function(Tag<Kernels>, work)` for the functors that serve `problem` on Instance.
template <class Instance, class Function>
auto with_standard_work(const Problem& problem, const Operands& operands, const Function& function) {
  using namespace portable;
  constexpr bool with_fma = host_has_fma || !is_host<Instance>;
  return with_arithmetic<with_fma>(problem, [&]<class Arithmetic>(Tag<Arithmetic>) {
    auto work = standard_work<Arithmetic, with_fma>(problem, operands);
    return function(Tag<Kernels<Instance, decltype(work), Known<>, usual_effort<Arithmetic>>>{}, work);
  });
}

}  // namespace

struct PackWeights {
  static constexpr const char* label = "faltung::pack";
  Packing packing;
  void* packed;
  KOKKOS_FUNCTION void operator()(Index n) const { pack_weight(packing, packed, n); }
};

struct RunTask {
  host::Task task;
  void operator()(int n) const { task.function(task.data, n); }
};

template <class Instance>
KokkosSpace<Instance>::KokkosSpace(const Instance& instance) : instance_(instance) {
  if (!Kokkos::is_initialized()) reject("a call on a Kokkos execution space needs Kokkos to be initialized");
  executor_ = {stream_of(instance), this};
}

template <class Instance>
const char* KokkosSpace<Instance>::name() const {
  return Instance::name();
}

template <class Instance>
void KokkosSpace<Instance>::launch(const portable::Tiler& tiler, const Operands& operands) const {
  with_standard_work<Instance>(tiler.problem, operands, [&]<class Kernels>(Tag<Kernels>, const auto& work) {
    Kernels::run(instance_, tiler, work);
  });
}

template <class Instance>
std::string KokkosSpace<Instance>::describe(const portable::Tiler& tiler) const {
  return with_standard_work<Instance>(tiler.problem, {}, [&]<class Kernels>(Tag<Kernels>, const auto& work) {
    return Kernels::describe(instance_, tiler, work);
  });
}

template <class Instance>
host::Threads KokkosSpace<Instance>::threads() const {
  if constexpr (is_host_space<Instance>) {
    const auto run = [](const void* context, int tasks, host::Task task) {
      const auto& instance = *static_cast<const Instance*>(context);
      host::with_live_threads([&] {
        Kokkos::parallel_for("faltung::host", Kokkos::RangePolicy<Instance>(instance, 0, tasks), RunTask{task});
      });
      detail::fence(instance);  // the task lives on the caller's stack, and HPX would return early
    };
    return {host::in_parallel_region() ? 1 : static_cast<int>(instance_.concurrency()), run, &instance_};
  } else {
    return {};
  }
}

template <class Instance>
bool KokkosSpace<Instance>::is_profiled() const {
  return Kokkos::Tools::profileLibraryLoaded();
}

template <class Instance>
void KokkosSpace<Instance>::push_region(const std::string& name) const {
  Kokkos::Profiling::pushRegion(name);
}

template <class Instance>
void KokkosSpace<Instance>::pop_region() const {
  Kokkos::Profiling::popRegion();
}

template <class Instance>
Allocation KokkosSpace<Instance>::allocate(std::size_t bytes) const {
  using MemorySpace = typename Instance::memory_space;
  void* data = Kokkos::kokkos_malloc<MemorySpace>("faltung::workspace", bytes);
  // A static plan outlives Kokkos, and then leaves its memory to the end of the process.
  const auto release = [](void* memory) {
    if (Kokkos::is_initialized()) Kokkos::kokkos_free<MemorySpace>(memory);
  };
  return {data, std::shared_ptr<void>(data, release)};
}

template <class Instance>
void KokkosSpace<Instance>::upload(void* to, const void* from, std::size_t bytes) const {
  copy_and_wait<typename Instance::memory_space, Kokkos::HostSpace>(instance_, to, from, bytes);
}

template <class Instance>
void KokkosSpace<Instance>::download(void* to, const void* from, std::size_t bytes) const {
  copy_and_wait<Kokkos::HostSpace, typename Instance::memory_space>(instance_, to, from, bytes);
}

template <class Instance>
void KokkosSpace<Instance>::pack(const Packing& packing, void* packed) const {
  portable::for_each_index(instance_, packing.size(), PackWeights{packing, packed});
}

template <class Instance>
void KokkosSpace<Instance>::fence() const {
  detail::fence(instance_);
}

#define FALTUNG_INSTANTIATE(Instance) template class KokkosSpace<Instance>;
FALTUNG_FOR_EACH_SPACE(FALTUNG_INSTANTIATE)

}  // namespace faltung::detail
