// The functions of faltung.h that run a step, a loop or a reduction.
#include <complex>
#include <cstring>

#include <faltung/reduce.hpp>
#include <faltung/runtime.hpp>

#include "arguments.hpp"
#include "builder.hpp"
#include "core/step/recording.hpp"
#include "descriptors.hpp"
#include "plan.hpp"
#include "status.hpp"

namespace faltung::detail::c {
namespace {

Scalar read_number(const faltung_tensor& given) {
  if (given.rank != 0) reject(": it is a number, but its rank is ", given.rank);
  const ElementType type = read_type(given.type, "");
  Word word;
  std::memcpy(word.bits, &required(static_cast<const char*>(given.data), ""), size_of(type));
  if (type == ElementType::uint64) return word.as<UInt64>();
  if (holds_integers(type)) return converted(word, type, ElementType::int64).as<Int64>();
  const auto wide = converted(word, type, ElementType::complex128).as<Complex<double>>();
  return holds_complex(type) ? Scalar(std::complex(wide.real, wide.imag)) : Scalar(wide.real);
}

}  // namespace

void read_list(const faltung_tensor* tensors, int64_t count, const char* word, std::vector<step::Argument>& list) {
  if (count < 0 || count > step::most_nodes)
    reject(word, "s: their count is ", count, ", but expected 0 to ", step::most_nodes);
  if (count > 0 && tensors == nullptr) reject(word, "s: it is a null pointer");
  list.clear();
  step::check_each(std::span(tensors, count), word, [&](const faltung_tensor& given, std::size_t /*n*/) {
    given.layout == FALTUNG_NUMBER ? list.emplace_back(read_number(given)) : list.emplace_back(read_tensor(&given, ""));
  });
}

}  // namespace faltung::detail::c

using namespace faltung::detail;
using namespace faltung::detail::c;

faltung_status faltung_reduce(void* stream, const faltung_tensor* input, int reduction, const faltung_tensor* result) {
  return guarded([&] {
    const TensorView from = read_tensor(input, "input");
    const TensorView to = read_tensor(result, "result");
    const faltung::Device memory = from.empty() ? to.device : from.device;
    const Executor executor =
        executor_on(memory.is_host() && from.empty() ? memory : device_of_stream(stream, memory), stream, from.empty());
    reduce_natively(executor, from, read_reduction(reduction), to);
  });
}

faltung_status faltung_evaluate(void* stream, faltung_function function, void* context,
                                const faltung_arguments* arguments, const faltung_options* options) {
  return guarded([&] {
    Lists lists;
    const step::Arguments read = lists.read(arguments);
    step::run_once(lists.executor(stream), function_of(function, context, read.outputs.size()), read,
                   read_options(options));
  });
}

faltung_status faltung_plan_evaluate(faltung_plan** plan, void* stream, faltung_function function, void* context,
                                     const faltung_arguments* arguments, const faltung_options* options) {
  return guarded([&] {
    required(plan, "plan") = nullptr;
    Lists lists;
    const step::Arguments read = lists.read(arguments);
    const Executor executor = lists.executor(stream);
    const auto state =
        step::make_plan(executor, function_of(function, context, read.outputs.size()), read, read_options(options));
    *plan = new faltung_plan{nullptr, state, executor.stream->device(), step::describe(state.get())};
  });
}

faltung_status faltung_plan_run_step(const faltung_plan* plan, void* stream, const faltung_arguments* arguments,
                                     void* workspace, size_t bytes) {
  return guarded([&] {
    if (!required(plan, "plan").step) plan->refuse();
    thread_local Lists lists;  // so that a run allocates nothing
    const step::Arguments read = lists.read(arguments);
    const TensorView memory = read_workspace(workspace, bytes);
    step::run_plan(plan->step.get(), executor_on(plan->device, stream, lists.are_empty()), read,
                   workspace == nullptr ? nullptr : &memory);
  });
}

faltung_status faltung_iterate(void* stream, faltung_function function, void* context, const faltung_loop* loop,
                               int64_t steps, const faltung_options* options) {
  return guarded([&] {
    Lists lists;
    const auto inputs = lists.read(loop);
    step::iterate_once(lists.executor(stream), function_of(function, context, loop->state_count), inputs, steps,
                       read_options(options));
  });
}

faltung_status faltung_plan_iterate(faltung_plan** plan, void* stream, faltung_function function, void* context,
                                    const faltung_loop* loop, int64_t steps, const faltung_options* options) {
  return guarded([&] {
    required(plan, "plan") = nullptr;
    Lists lists;
    const auto inputs = lists.read(loop);
    const Executor executor = lists.executor(stream);
    const auto known = steps == FALTUNG_ANY_STEPS ? std::nullopt : std::optional<faltung::Index>(steps);
    const auto state = step::make_loop(executor, function_of(function, context, loop->state_count), inputs, known,
                                       read_options(options));
    *plan = new faltung_plan{nullptr, nullptr, executor.stream->device(), step::describe(state.get()),
                             {},      state,   loop->state_count};
  });
}

faltung_status faltung_plan_run_loop(const faltung_plan* plan, void* stream, const faltung_loop* loop, int64_t steps,
                                     void* workspace, size_t bytes) {
  return guarded([&] {
    if (!required(plan, "plan").loop) plan->refuse();
    thread_local Lists lists;  // so that a run allocates nothing
    const auto inputs = lists.read(loop);
    if (loop->state_count != plan->state_count)
      reject("state: it has ", loop->state_count, " arrays, but the plan was made for ", plan->state_count);
    const TensorView memory = read_workspace(workspace, bytes);
    step::run_loop(plan->loop.get(), executor_on(plan->device, stream, lists.are_empty()), inputs, steps,
                   workspace == nullptr ? nullptr : &memory);
  });
}
