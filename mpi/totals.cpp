#include "mpi/totals.hpp"

#include <faltung/reduce.hpp>

namespace faltung::detail::distributed {
namespace {

ElementType widest(ElementType type) {
  using enum ElementType;
  return holds_complex(type) ? complex128 : !holds_integers(type) ? float64 : type == uint64 ? uint64 : int64;
}

}  // namespace

Total::Total(const Executor& executor, const step::Node& reduction, Index parts, std::vector<int> counts)
    : operation_(static_cast<Reduction>(reduction.index)),
      type_(widest(reduction.type)),
      parts_(parts),
      bytes_(std::move(counts)) {
  for (int& bytes : bytes_) {
    offsets_.push_back(static_cast<int>(ranks_) * size_of(type_));
    ranks_ += bytes > 0 ? 1 : 0;
    bytes = bytes > 0 ? size_of(type_) : 0;
  }
  memory_ = Buffer<std::byte>::pinned(executor.stream->device(), (1 + parts_ + ranks_) * size_of(type_));
  own_ = view(0, 1);
  pieces_ = view(1, parts_);
  all_ = view(1 + parts_, ranks_);
}

TensorView Total::view(Index first, Index count) const {
  TensorView values = TensorView::of(memory_.data() + first * size_of(type_));
  values.type = type_;
  values.element_bytes = size_of(type_);
  values.shape(count, nullptr);
  values.locate();
  values.storage = state_of(memory_).storage;
  return values;
}

void Total::finish(const Executor& executor, const ProcessGrid& grid, const TensorView& output, Attempt& attempt) {
  attempt([&] {
    if (parts_ > 0) reduce_natively({calling_thread()}, pieces_, operation_, own_);
  });
  check("MPI_Allgatherv", MPI_Allgatherv(own_.data, bytes_[grid.rank()], MPI_BYTE, all_.data, bytes_.data(),
                                         offsets_.data(), MPI_BYTE, grid.handle()));
  attempt([&] { reduce_natively(executor, all_, operation_, output); });
}

}  // namespace faltung::detail::distributed
