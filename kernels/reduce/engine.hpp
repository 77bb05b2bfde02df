// The native engines of `reduce`.
#pragma once

#include <span>

#include <faltung/detail/model/reduction.hpp>
#include <faltung/detail/model/threads.hpp>
#include <faltung/runtime/stream.hpp>

namespace faltung::detail::reduction {

/// The workspace of Space::reduce.
inline constexpr Index portable_bytes = 16384 * sizeof(AnyValue);

/// Sets the axes of `job`, whose `data` and `type` are set, from an array's. It may move `data`.
void set_axes(Job& job, std::span<const Index> extents, std::span<const Index> strides);

/// Returns when the result is stored. The bits do not depend on the number of threads.
void run_on_host(const Job& job, const host::Threads& threads);

/// One launch, which uses the stream's scratchpad. The GPU must reach both the data and the result.
void run_on_gpu(const Job& job, StreamRef stream);

}  // namespace faltung::detail::reduction
