// The checks of a step's arguments.
#pragma once

#include <bit>

#include "core/step/recording.hpp"

namespace faltung::detail::step {

/// All that can be told without the function.
FALTUNG_API void check_call(const Executor& executor, const Arguments& arguments, const Options& options);

/// The parts of that which differ between the runs of a plan.
void check_memory(const Executor& executor, const Arguments& arguments);
void require_apart(const Arguments& arguments, std::size_t output, std::size_t other);

FALTUNG_API void check_results(const Recorded& recorded, std::span<const Argument> outputs);

/// An argument without its memory.
struct FALTUNG_API Planned : Argument {
  explicit Planned(const Argument& argument);

  /// Whether the bytes of two arguments like these are interleaved, which is far quicker to tell than an overlap.
  bool meets(const Argument& given, const Planned& other, const Argument& other_given) const {
    const Index gap =
        std::bit_cast<Index>(given.array.data) - std::bit_cast<Index>(other_given.array.data) + first - other.first;
    return gap < other.bytes && -gap < bytes;
  }

  Index first = 0;
  Index bytes = 0;
};

/// Throws unless a plan that was made for some arguments takes these. `word` is what they are.
FALTUNG_API void check_like(const std::vector<Planned>& planned, std::span<const Argument> given, const char* word);

/// The caller's workspace for one run. Throws if it is too small, or overlaps an argument.
Allocation borrow(const Executor& executor, const Arguments& arguments, const TensorView& workspace, Index bytes);

}  // namespace faltung::detail::step
