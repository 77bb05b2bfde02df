// Turns the first argument of a call into an Executor.
#pragma once

#include <concepts>

#include <faltung/core/executor.hpp>
#include <faltung/core/kokkos_compat.hpp>

namespace faltung::detail {

template <class T>
concept ExecutionSpace = Kokkos::is_execution_space<T>::value;

template <class T>
concept StreamLike = std::convertible_to<const T&, StreamRef>;

/// Borrows an instance. The library has this class compiled for every space that Kokkos has enabled.
template <class Instance>
class FALTUNG_API KokkosSpace final : public Space {
 public:
  explicit KokkosSpace(const Instance& instance);
  KokkosSpace(const KokkosSpace&) = delete;
  KokkosSpace& operator=(const KokkosSpace&) = delete;
  ~KokkosSpace() = default;

  const Executor& executor() const { return executor_; }

  const char* name() const override;
  void run(const Problem& problem, const Operands& operands) const override;
  std::string describe(const Problem& problem) const override;
  host::Threads threads() const override;
  bool is_profiled() const override;
  void push_region(const std::string& name) const override;
  void pop_region() const override;
  Block allocate(std::size_t bytes) const override;
  void upload(void* to, const void* from, std::size_t bytes) const override;
  void download(void* to, const void* from, std::size_t bytes) const override;
  void pack(const Packing& packing, void* packed) const override;
  void fence() const override;

 private:
  const Instance& instance_;
  Executor executor_;
};

class StreamSpace {
 public:
  explicit StreamSpace(StreamRef stream) : executor_{stream} {}
  const Executor& executor() const { return executor_; }

 private:
  Executor executor_;
};

template <class Exec>
using SpaceOf = Conditional<ExecutionSpace<Exec>, KokkosSpace<Exec>, StreamSpace>;

}  // namespace faltung::detail
