// The functions of faltung.h that run one filter.
#include <algorithm>

#include <faltung/runtime.hpp>

#include "arguments.hpp"
#include "plan.hpp"
#include "status.hpp"

namespace faltung::detail::c {
namespace {

faltung_status filter_once(Operation operation, void* stream, const faltung_tensor* input, const faltung_filter* filter,
                           const faltung_tensor* output, const faltung_options* options) {
  return guarded([&] {
    const Arguments arguments(input, filter, output, options);
    run_once(arguments.executor(stream), arguments.call(operation));
  });
}

faltung_status write_extents(Operation operation, const faltung_tensor* input, const faltung_filter* filter,
                             const faltung_options* options, int64_t* extents) {
  return guarded([&] {
    required(extents, "extents");
    const Indices result = output_extents_of(operation, read_tensor(input, "input"),
                                             read_filter(filter, read_bank_axes(options)), read_options(options));
    std::copy(result.begin(), result.end(), extents);
  });
}

faltung_status new_plan(Operation operation, faltung_plan** plan, void* stream, const faltung_tensor* input,
                        const faltung_filter* filter, const faltung_tensor* output, const faltung_options* options) {
  return guarded([&] {
    required(plan, "plan") = nullptr;
    const Arguments arguments(input, filter, output, options);
    const Executor executor = arguments.executor(stream);
    const auto state = make_plan(executor, arguments.call(operation));
    *plan = new faltung_plan{state, nullptr, executor.stream->device(), describe_plan(state.get()),
                             read_bank_axes(options)};
  });
}

void run(const faltung_plan& plan, void* stream, const faltung_tensor* input, const faltung_tensor* output,
         const TensorView* workspace) {
  const TensorView from = read_tensor(input, "input");
  const TensorView to = read_tensor(output, "output");
  if (!plan.filter) plan.refuse();
  run_plan(plan.filter.get(), executor_on(plan.device, stream, to.empty()), {from, to}, workspace);
}

}  // namespace
}  // namespace faltung::detail::c

using namespace faltung::detail;
using namespace faltung::detail::c;

const char* faltung_version() { return faltung::version().data(); }

faltung_status faltung_correlate(void* stream, const faltung_tensor* input, const faltung_filter* filter,
                                 const faltung_tensor* output, const faltung_options* options) {
  return filter_once(Operation::correlate, stream, input, filter, output, options);
}

faltung_status faltung_convolve(void* stream, const faltung_tensor* input, const faltung_filter* filter,
                                const faltung_tensor* output, const faltung_options* options) {
  return filter_once(Operation::convolve, stream, input, filter, output, options);
}

faltung_status faltung_weight_gradient(void* stream, const faltung_tensor* input, const faltung_tensor* cotangent,
                                       const faltung_tensor* gradient, const faltung_options* options) {
  return guarded([&] {
    const TensorView samples = read_tensor(input, "input");
    const TensorView factors = read_tensor(cotangent, "cotangent");
    const TensorView sums = read_tensor(gradient, "gradient");
    if (!read_bank_axes(options).empty())
      fail(faltung::ErrorCode::unsupported, "bank_axes: weight_gradient takes no bank");
    sum_weight_gradient(executor_on(device_of_stream(stream, sums.device), stream, false), Operation::correlate,
                        samples, factors, sums, read_options(options));
  });
}

faltung_status faltung_correlate_extents(const faltung_tensor* input, const faltung_filter* filter,
                                         const faltung_options* options, int64_t* extents) {
  return write_extents(Operation::correlate, input, filter, options, extents);
}

faltung_status faltung_convolve_extents(const faltung_tensor* input, const faltung_filter* filter,
                                        const faltung_options* options, int64_t* extents) {
  return write_extents(Operation::convolve, input, filter, options, extents);
}

faltung_status faltung_plan_correlate(faltung_plan** plan, void* stream, const faltung_tensor* input,
                                      const faltung_filter* filter, const faltung_tensor* output,
                                      const faltung_options* options) {
  return new_plan(Operation::correlate, plan, stream, input, filter, output, options);
}

faltung_status faltung_plan_convolve(faltung_plan** plan, void* stream, const faltung_tensor* input,
                                     const faltung_filter* filter, const faltung_tensor* output,
                                     const faltung_options* options) {
  return new_plan(Operation::convolve, plan, stream, input, filter, output, options);
}

faltung_status faltung_plan_set_weights(faltung_plan* plan, void* stream, const faltung_filter* filter) {
  return guarded([&] {
    if (!required(plan, "plan").filter)
      reject("plan: it is a ", plan->loop ? "loop" : "step", "'s, whose weights are fixed");
    plan->filter = with_weights(plan->filter.get(), executor_on(plan->device, stream, false),
                                read_filter(filter, plan->bank_axes));
    plan->description = describe_plan(plan->filter.get());
  });
}

faltung_status faltung_plan_run(const faltung_plan* plan, void* stream, const faltung_tensor* input,
                                const faltung_tensor* output) {
  return guarded([&] { run(required(plan, "plan"), stream, input, output, nullptr); });
}

faltung_status faltung_plan_run_with_workspace(const faltung_plan* plan, void* stream, const faltung_tensor* input,
                                               const faltung_tensor* output, void* workspace, size_t bytes) {
  return guarded([&] {
    const TensorView view = read_workspace(workspace, bytes);
    run(required(plan, "plan"), stream, input, output, &view);
  });
}
