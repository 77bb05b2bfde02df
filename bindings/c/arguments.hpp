// The arguments of calls, steps and loops, and the device that they run on.
#pragma once

#include <algorithm>

#include <faltung/detail/step.hpp>
#include <faltung/runtime.hpp>

#include "descriptors.hpp"

namespace faltung::detail::c {

/// The arguments of a call or of planning.
class Arguments {
 public:
  Arguments(const faltung_tensor* input, const faltung_filter* filter, const faltung_tensor* output,
            const faltung_options* options)
      : input_(read_tensor(input, "input")),
        filter_(read_filter(filter, read_bank_axes(options))),
        output_(read_tensor(output, "output")),
        options_(read_options(options)) {}

  Call call(Operation operation) const { return {operation, {input_, output_}, filter_, options_}; }

  Executor executor(void* stream) const {
    const Device memory = device_of_arrays();
    return executor_on(memory.is_host() && output_.empty() ? memory : device_of_stream(stream, memory), stream,
                       output_.empty());
  }

 private:
  /// Arrays without elements may have no address to tell their device by, and then their weights do.
  Device device_of_arrays() const {
    if (!output_.device.is_host()) return output_.device;
    return input_.device.is_host() && output_.empty() ? filter_.parts.front().device : input_.device;
  }

  TensorView input_;
  FilterView filter_;
  TensorView output_;
  Options options_;
};

FALTUNG_API void read_list(const faltung_tensor* tensors, int64_t count, const char* word,
                           std::vector<step::Argument>& list);

/// Those of a step or a loop.
struct Lists {
  step::Arguments read(const faltung_arguments* arguments) {
    const faltung_arguments& given = required(arguments, "arguments");
    read_list(given.inputs, given.input_count, "input", inputs);
    read_list(given.outputs, given.output_count, "output", outputs);
    return {inputs, outputs};
  }

  /// Returns the inputs. The outputs are the state.
  std::span<const step::Argument> read(const faltung_loop* loop) {
    const faltung_loop& given = required(loop, "loop");
    read_list(given.inputs, given.input_count, "input", inputs);
    if (given.state_count < 1 || given.state_count > given.input_count)
      reject("state: it has ", given.state_count, " arrays; expected at least 1, and at most all inputs");
    outputs.assign(inputs.begin(), inputs.begin() + given.state_count);
    return inputs;
  }

  bool are_empty() const {
    return std::all_of(outputs.begin(), outputs.end(),
                       [](const step::Argument& output) { return output.array.empty(); });
  }

  /// That of the first array on a GPU, if there is one.
  Executor executor(void* stream) const {
    Device memory = Device::host();
    for (const auto* list : {&outputs, &inputs}) {
      for (const step::Argument& argument : *list) memory = memory.is_host() ? argument.array.device : memory;
    }
    return executor_on(memory.is_host() && are_empty() ? memory : device_of_stream(stream, memory), stream,
                       are_empty());
  }

  std::vector<step::Argument> inputs;
  std::vector<step::Argument> outputs;
};

}  // namespace faltung::detail::c
