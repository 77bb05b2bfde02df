// Makes an Executor of an instance of a Kokkos execution space.
#pragma once

#include <faltung/detail/executor.hpp>
#include <faltung/detail/kokkos/compat.hpp>

namespace faltung::detail {

template <class T>
requires Kokkos::is_execution_space<T>::value inline constexpr bool is_execution_space<T> = true;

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
  void launch(const portable::Tiler& tiler, const Operands& operands) const override;
  std::string describe(const portable::Tiler& tiler) const override;
  host::Threads threads() const override;
  bool is_profiled() const override;
  void push_region(const std::string& name) const override;
  void pop_region() const override;
  Allocation allocate(std::size_t bytes) const override;
  void upload(void* to, const void* from, std::size_t bytes) const override;
  void download(void* to, const void* from, std::size_t bytes) const override;
  void pack(const Packing& packing, void* packed) const override;
  void interpret(const formula::Script& script) const override;
  void weigh(const Problem& problem, const Operands& operands) const override;
  void do_chore(const Problem& problem, const Operands& operands) const override;
  void reduce(const reduction::Job& job, void* workspace) const override;
  void fence() const override;

 private:
  const Instance& instance_;
  Executor executor_;
};

}  // namespace faltung::detail
