// The arrays of a step, in the memory of a stream.
#pragma once

#include "common/case.hpp"
#include "steps.hpp"

namespace bench {

/// `options` with the step's shape.
Layout layout_of(const Step& step, Case options);

class StepArrays {
 public:
  /// The inputs have random samples. Without a stream, the arrays have addresses and no memory, which suits planning.
  StepArrays(const Step& step, const Layout& layout, const std::optional<faltung::StreamRef>& stream);

  /// Of the inputs, and then of the outputs.
  std::vector<void*> addresses() const;

  std::vector<faltung::Buffer<std::byte>> buffers;
  std::vector<faltung::StepArgument> inputs;
  std::vector<faltung::StepArgument> outputs;
};

}  // namespace bench
