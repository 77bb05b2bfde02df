// `reduce` on the execution spaces that the runtime does not know.
#include <faltung/reduce.hpp>

#include "core/kokkos/spaces.hpp"
#include "kernels/reduce/engine.hpp"

namespace faltung::detail {
namespace reduction {

/// Work item n of `parts` folds the elements n, n + parts and so on. With `merges`, one item folds those results.
struct PortableFold {
  Job job;
  AnyValue* partials;
  Index parts;
  bool merges;

  template <class W>
  KOKKOS_FUNCTION void run(Index n) const {
    with_fold<W>(job.operation, [&](auto fold) {
      using F = decltype(fold);
      auto* const values = reinterpret_cast<typename F::Value*>(partials);
      auto value = F::identity();
      if (merges) {
        for (Index part = 0; part < parts; ++part) value = F::merge(value, values[part]);
        return F::finish(job, value);
      }
      for (Index i = n, size = job.size(), width = job.extents[0]; i < size; i += parts)
        value = F::add(value, load_as<W>(job.data, job.type, job.row_offset(i / width) + i % width * job.strides[0]));
      values[n] = value;
    });
  }

  KOKKOS_FUNCTION void operator()(Index n) const {
    if (job.type == ElementType::uint64) return run<UInt64>(n);
    if (holds_integers(job.type)) return run<Int64>(n);
    return holds_complex(job.type) ? run<Complex<double>>(n) : run<double>(n);
  }
};

}  // namespace reduction

template <class Instance>
void KokkosSpace<Instance>::reduce(const reduction::Job& job, void* workspace) const {
  using Policy = Kokkos::RangePolicy<Instance, Kokkos::IndexType<Index>>;
  auto* const partials = static_cast<reduction::AnyValue*>(workspace);
  const Index parts = lesser<Index>(job.size() / 256 + 1, reduction::portable_bytes / sizeof(*partials));
  Kokkos::parallel_for("faltung::reduce", Policy(instance_, 0, parts),
                       reduction::PortableFold{job, partials, parts, false});
  Kokkos::parallel_for("faltung::reduce", Policy(instance_, 0, 1), reduction::PortableFold{job, partials, parts, true});
}

template <class Instance>
void reduce_portably(const Instance& instance, reduction::Job job, bool result_on_host) {
  const KokkosSpace<Instance> space(instance);
  const Allocation memory = space.allocate(reduction::portable_bytes + sizeof(reduction::AnyValue));
  void* const result = job.result;
  if (result_on_host) job.result = static_cast<std::byte*>(memory.data) + reduction::portable_bytes;
  space.reduce(job, memory.data);
  if (result_on_host) space.download(result, job.result, size_of(job.result_type));
  space.fence();  // before the partial results are freed
}

#define FALTUNG_INSTANTIATE(Instance)                                              \
  template void KokkosSpace<Instance>::reduce(const reduction::Job&, void*) const; \
  template void reduce_portably(const Instance&, reduction::Job, bool);
FALTUNG_FOR_EACH_SPACE(FALTUNG_INSTANTIATE)

}  // namespace faltung::detail
