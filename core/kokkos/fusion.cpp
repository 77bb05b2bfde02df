#include <faltung/detail/kokkos/fusion.hpp>

#include "core/call/messages.hpp"

namespace faltung::detail::portable {

void refuse(const char* option, const char* need) {
  fail(ErrorCode::unsupported, option, " needs an element type that ", need);
}

void refuse_weights(const Problem& problem) {
  fail(ErrorCode::unsupported, "plan: a Plan<> has no fused kernel for sums of ", problem.sum_type, " with weights of ",
       problem.weight_type, " and these arrays; keep the type that plan_correlate or plan_convolve returns");
}

void* add_temporary(FilterView& filter, const Executor& executor, const TensorView& source, std::size_t element_bytes) {
  TensorView part;
  part.type = source.type;
  part.element_bytes = static_cast<int>(element_bytes);
  part.shape(source.extents, nullptr);
  if (!part.empty()) {
    const auto count = static_cast<std::size_t>(bounds_of(part).highest) + 1;
    part.data = filter.temporaries.emplace_back(executor.allocate(count * element_bytes)).data;
  }
  if (executor.stream) part.device = executor.stream->device();
  part.space = executor.on_host() ? MemorySpace::host : MemorySpace::device;
  filter.parts.push_back(part);
  return part.data;
}

}  // namespace faltung::detail::portable
