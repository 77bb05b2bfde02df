// Where a call runs: a Stream, or an instance of a Kokkos execution space with its type erased.
#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include <faltung/detail/model/packing.hpp>
#include <faltung/detail/model/threads.hpp>
#include <faltung/runtime/stream.hpp>

namespace faltung::detail {

/// Memory that an Executor's kernels can reach. What the library owns of it may be released while they are in flight.
struct Allocation {
  void* data = nullptr;
  std::shared_ptr<void> owner;
  Storage* storage = nullptr;  ///< for hazards, if a Buffer holds it
};

namespace portable {
struct Tiler;
}
namespace formula {
struct Script;
}
namespace reduction {
struct Job;
}

/// The portable engine's functors, as they are compiled for one execution space and some types.
class FALTUNG_API Functors {
 public:
  /// Enqueues the Tiler's Problem.
  virtual void launch(const portable::Tiler& tiler, const Operands& operands) const = 0;

  /// The `kernel` and `tile` lines of a plan's description.
  virtual std::string describe(const portable::Tiler& tiler) const = 0;

 protected:
  ~Functors() = default;
};

/// What only a Kokkos execution space can do. Its Functors are those for the standard types.
class FALTUNG_API Space : public Functors {
 public:
  virtual const char* name() const = 0;

  /// The threads of a host space.
  virtual host::Threads threads() const = 0;

  /// Whether a Kokkos tool listens, and the regions that it is told of.
  virtual bool is_profiled() const = 0;
  virtual void push_region(const std::string& name) const = 0;
  virtual void pop_region() const = 0;

  /// Enqueues the arithmetic of an expression.
  virtual void interpret(const formula::Script& script) const = 0;

  /// Enqueues a Problem that has a Weighing, or a Chore.
  virtual void weigh(const Problem& problem, const Operands& operands) const = 0;
  virtual void do_chore(const Problem& problem, const Operands& operands) const = 0;

  /// For spaces that the runtime does not know. A copy is done when it returns.
  virtual Allocation allocate(std::size_t bytes) const = 0;
  virtual void upload(void* to, const void* from, std::size_t bytes) const = 0;
  virtual void download(void* to, const void* from, std::size_t bytes) const = 0;
  virtual void pack(const Packing& packing, void* packed) const = 0;
  virtual void reduce(const reduction::Job& job, void* workspace) const = 0;
  virtual void fence() const = 0;

 protected:
  ~Space() = default;
};

/// At least one of the two is there. A Kokkos host space has the calling thread for its stream, an instance on the
/// build's GPU has its own stream, and any other has none.
struct FALTUNG_API Executor {
  std::optional<StreamRef> stream;
  const Space* space = nullptr;

  bool on_host() const { return stream && stream->device().is_host(); }
  bool on_gpu() const { return stream && !stream->device().is_host(); }

  /// Whether work is queued for a host thread, so that it must own all that it needs.
  bool defers_on_host() const { return on_host() && stream->native_handle() != nullptr; }

  /// Those of a host space, or OpenMP's for a host stream.
  host::Threads threads() const;

  /// "host", "GPU 0" or the name of a Kokkos space.
  std::string place() const;

  /// The stream. Throws `unsupported`, naming `what` needs it, if there is none.
  StreamRef require_stream(const char* what) const;

  Allocation allocate(std::size_t bytes) const;

  /// Copies from the host into a new Allocation, before the work that follows. The source has been read when this
  /// returns.
  void upload(const Allocation& to, const void* from, std::size_t bytes) const;

  /// Copies to the host in order, and waits.
  void download(void* to, const Allocation& from, std::size_t bytes) const;

  void synchronize() const;
};

/// core/kokkos makes this true for Kokkos's, and defines their KokkosSpace.
template <class T>
inline constexpr bool is_execution_space = false;
template <class Instance>
class FALTUNG_API KokkosSpace;

template <class T>
concept ExecutionSpace = is_execution_space<T>;

template <class T>
concept StreamLike = std::convertible_to<const T&, StreamRef>;

class StreamSpace {
 public:
  explicit StreamSpace(StreamRef stream) : executor_{stream} {}
  const Executor& executor() const { return executor_; }

 private:
  Executor executor_;
};

/// Turns the first argument of a call into an Executor.
template <class Exec>
using SpaceOf = Conditional<ExecutionSpace<Exec>, KokkosSpace<Exec>, StreamSpace>;

/// Host memory with no stream behind it, aligned for any type.
FALTUNG_API Allocation host_allocation(std::size_t bytes);

/// Tells Kokkos tools, if any listen, that the work enqueued during its life is the kernel `name()`, unless that
/// is empty.
class ToolRegion {
 public:
  template <class Name>
  ToolRegion(const Executor& executor, const Name& name) {
    if (executor.space == nullptr || !executor.space->is_profiled()) return;
    const std::string kernel = name();
    if (kernel.empty()) return;
    executor.space->push_region("faltung::" + kernel);
    space_ = executor.space;
  }
  ~ToolRegion() {
    if (space_ != nullptr) space_->pop_region();
  }
  ToolRegion(const ToolRegion&) = delete;
  ToolRegion& operator=(const ToolRegion&) = delete;

 private:
  const Space* space_ = nullptr;
};

}  // namespace faltung::detail
