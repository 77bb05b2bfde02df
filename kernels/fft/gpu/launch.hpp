// What the GPU's kernels share.
#pragma once

#include <string>

#include <faltung/runtime/module.hpp>

#include "kernels/fft/device/arguments.hpp"
#include "kernels/fft/ways.hpp"

namespace faltung::detail::fft {

/// The kernel `faltung_fft_<stem>_<type>` of kernels.cu, for sums of `type`.
RawKernel prebuilt_kernel(Device device, const std::string& stem, ElementType type);

/// The type of the parts of a Problem's sums.
inline ElementType real_type(const Problem& problem) { return weight_type(problem.sum_type, ElementType::float32); }

/// Launches one of the plain kernels, with `threads` for each of `items` transforms or filters.
void launch_plain(const StreamRef& stream, const RawKernel& kernel, Arguments arguments, Index items, Index threads);

/// How much longer a direct sum takes in a tile of FFT than in the direct kernels.
inline constexpr double tile_sums_slowness = 2.5;

/// Closes the gate of the context, and has the kernels heed it.
void close_gate(Arguments& arguments, const LaunchContext& context);

/// The limit of a gate, for a cost in the units of the Ledger.
inline unsigned as_limit(double cost) { return static_cast<unsigned>(lesser(cost + 1, 0x1p31)); }

/// The source of the block kernel `faltung_fft` for a Problem's types.
Source block_source(const Problem& problem, const Radices& radices);

}  // namespace faltung::detail::fft
