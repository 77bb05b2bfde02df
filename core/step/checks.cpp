#include "core/step/checks.hpp"

#include <algorithm>

#include "core/call/messages.hpp"
#include "core/call/overlap.hpp"
#include "core/call/validation.hpp"

namespace faltung::detail::step {
namespace {

void check_array(const Executor& executor, const TensorView& array) {
  if (array.type == ElementType::other) fail(ErrorCode::unsupported, ": an expression needs standard element types");
  require_reachable(executor, array, "");
}

void check_arguments(const Executor& executor, const Arguments& arguments) {
  const auto is_array = [](const Argument& argument) { return !argument.number; };
  const auto arrays =
      std::count_if(arguments.inputs.begin(), arguments.inputs.end(), is_array) + std::ssize(arguments.outputs);
  if (arrays > most_arrays)
    reject("inputs and outputs: there are ", arrays, " arrays, but a step takes at most ", most_arrays);
  if (arguments.inputs.size() > most_nodes) reject("inputs: there are more than ", most_nodes);
  check_memory(executor, arguments);
  check_each(arguments.outputs, "output",
             [](const Argument& output, std::size_t /*n*/) { require_distinct(output.array, ""); });
  for (std::size_t n = 0; n < arguments.outputs.size(); ++n) {
    for (std::size_t other = 0; other < n; ++other) require_apart(arguments, n, other);
  }
}

void check_options(const Options& given) {
  check_choices(given);
  const Options usual;
  const auto is_one = [](const Indices& list) { return list.empty() || list == Indices(1); };
  const auto is = [](const Scalar& number, double value) { return number.real() == value && number.imag() == 0; };
  if (!given.axes.empty() || given.extent != usual.extent || given.boundary != usual.boundary || !is(given.fill, 0) ||
      !given.anchor.empty() || !is_one(given.stride) || !is_one(given.dilation) || !given.window.empty() ||
      !is(given.alpha, 1) || !is(given.beta, 0) || !given.conjugate || given.missing != usual.missing ||
      given.method != usual.method || given.adjoint || !is_one(given.upsample)) {
    reject("options: a step takes only engine, specialize and workspace_limit; give the others to its filters");
  }
}

void check_result(const Node& result, const TensorView& output) {
  if (holds_complex(result.type) && !holds_complex(output.type))
    reject(": its result is of type ", result.type, ", but its elements are real: ", output.type);
  const auto is_one = [](Index extent) { return extent == 1; };
  if (result.op == Op::reduce && !std::all_of(output.extents.begin(), output.extents.end(), is_one))
    reject(": its extents are ", output.extents, ", but its result is a reduction; expected one element");
  if (broadcast(result.extents, output.extents) != output.extents)
    reject(": its extents are ", output.extents, ", but those of its result are ", result.extents);
}

}  // namespace

void check_memory(const Executor& executor, const Arguments& arguments) {
  check_each(arguments.inputs, "input", [&](const Argument& input, std::size_t /*n*/) {
    if (input.is_omitted) reject(": it is a null pointer; expected a View, a tensor or a number");
    if (!input.number) check_array(executor, input.array);
  });
  check_each(arguments.outputs, "output", [&](const Argument& output, std::size_t /*n*/) {
    if (output.number) reject(": it is a number; expected a View or a tensor");
    if (!output.array.writable) reject(": its elements are const");
    check_array(executor, output.array);
  });
}

void require_apart(const Arguments& arguments, std::size_t output, std::size_t other) {
  if (may_overlap(arguments.outputs[output].array, arguments.outputs[other].array))
    reject(name_of("output", output), ": it overlaps ", name_of("output", other));
}

void check_call(const Executor& executor, const Arguments& arguments, const Options& options) {
  check_options(options);
  check_arguments(executor, arguments);
}

void check_results(const Recorded& recorded, std::span<const Argument> outputs) {
  if (recorded.results.size() < outputs.size() ||
      (recorded.results.size() > outputs.size() && !recorded.has_optional_results))
    reject("outputs: there are ", outputs.size(), ", but the function returns ", recorded.results.size());
  check_each(outputs, "output", [&](const Argument& output, std::size_t n) {
    if (output.is_omitted) return;
    recorded.recording->require_defined(recorded.results[n], "");
    check_result(recorded.recording->nodes[recorded.results[n]], output.array);
  });
}

Planned::Planned(const Argument& argument) : Argument(argument) {
  array = layout_of(array);
  if (number || array.empty()) return;
  first = bounds_of(array).lowest * array.element_bytes;
  bytes = (bounds_of(array).highest + 1) * array.element_bytes - first;
}

void check_like(const std::vector<Planned>& planned, std::span<const Argument> given, const char* word) {
  if (given.size() != planned.size())
    reject(word, "s: there are ", given.size(), ", but the plan was made for ", planned.size());
  check_each(given, word, [&](const Argument& argument, std::size_t n) {
    if (argument.number.has_value() != planned[n].number.has_value())
      reject(argument.number ? ": it is a number, but the plan was made for an array"
                             : ": it is an array, but the plan was made for a number");
    require_like(planned[n].array, argument.array, "");
  });
}

Allocation borrow(const Executor& executor, const Arguments& arguments, const TensorView& workspace, Index bytes) {
  for (const auto& list : {arguments.inputs, arguments.outputs}) {
    for (const Argument& argument : list) {
      if (!argument.number && may_overlap(workspace, argument.array))
        reject("workspace: it overlaps an input or an output");
    }
  }
  return borrow_workspace(executor, workspace, bytes, alignof(Word));
}

}  // namespace faltung::detail::step
