#include <faltung/reduce.hpp>

#include "core/call/messages.hpp"
#include "core/call/validation.hpp"
#include "kernels/reduce/engine.hpp"

namespace faltung::detail {
namespace reduction {
namespace {

void require_usable(const TensorView& view, const char* name) {
  if (view.type == ElementType::other) fail(ErrorCode::unsupported, name, ": it is not of a standard type");
  if (!view.empty()) check_pointer(view, name);
}

void validate(const TensorView& input, Reduction operation, const TensorView& result) {
  check_reduction(input, operation);
  require_usable(input, "reduce: input");
  require_usable(result, "reduce: result");
  if (!std::all_of(result.extents.begin(), result.extents.end(), [](Index extent) { return extent == 1; }))
    reject("reduce: the result has the extents ", result.extents, "; expected one element");
  if (!result.writable) reject("reduce: the result is const");
  if (operation == Reduction::sum && holds_complex(input.type) && !holds_complex(result.type))
    reject("reduce: the sum is complex, but the result is ", result.type);
}

void enqueue_on_host(const Executor& executor, const Job& job, bool result_is_near) {
  executor.stream->then([job, result_is_near, executor] {
    AnyValue staged;
    Job local = job;
    if (!result_is_near) local.result = &staged;
    run_on_host(local, executor.threads());
    if (!result_is_near) calling_thread().copy_bytes(job.result, &staged, size_of(job.result_type));
  });
}

void enqueue_on_gpu(StreamRef stream, Job job, bool result_is_near) {
  if (result_is_near) return run_on_gpu(job, stream);
  if (stream.capturing())
    fail(ErrorCode::unsupported, "reduce: in a graph, the result must be in this GPU's memory or in pinned memory");
  const Buffer<std::byte> staged(stream, size_of(job.result_type));
  void* const result = std::exchange(job.result, staged.data());
  run_on_gpu(job, stream);
  stream.copy_bytes(result, staged.data(), staged.size());
}

}  // namespace
}  // namespace reduction

void check_reduction(const TensorView& input, Reduction operation) {
  if (operation < Reduction::sum || operation > Reduction::norm2)
    reject("reduce: ", static_cast<int>(operation), " is not a Reduction");
  const bool orders = operation == Reduction::min || operation == Reduction::max;
  if (orders && input.empty()) reject("reduce: an empty input has no minimum or maximum");
  if (orders && holds_complex(input.type)) reject("reduce: complex numbers have no minimum or maximum");
}

std::optional<reduction::Job> reduce_natively(const Executor& executor, const TensorView& input, Reduction operation,
                                              const TensorView& result) {
  using namespace reduction;
  validate(input, operation, result);
  Job job{.operation = operation,
          .type = input.type,
          .result_type = result.type,
          .data = input.data,
          .result = result.data};
  set_axes(job, {input.extents.begin(), input.extents.end()}, {input.strides.begin(), input.strides.end()});
  if (!executor.stream) return job;

  const StreamRef stream = *executor.stream;
  if (!input.empty() && !gain_access(stream.device(), input.space, input.device))
    reject("reduce: ", executor.place(), " cannot reach the input, which is in the memory of ",
           to_string(input.device));
  const Touch touches[] = {{input.empty() ? nullptr : input.data, input.storage.get(), Access::read},
                           {result.data, result.storage.get(), Access::write}};
  const ToolRegion region(executor, [] { return "reduce"; });
  const Uses uses(stream, touches);
  if (executor.on_host()) {
    enqueue_on_host(executor, job, result.space != MemorySpace::device);
  } else {
    const bool on_this_gpu = result.space == MemorySpace::device && result.device == stream.device();
    enqueue_on_gpu(stream, job,
                   on_this_gpu || result.space == MemorySpace::pinned || result.space == MemorySpace::managed);
  }
  return std::nullopt;
}

}  // namespace faltung::detail
