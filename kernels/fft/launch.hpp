// What the GPU's Convolvers share.
#pragma once

#include <string>

#include <faltung/backends/module.hpp>
#include <faltung/kernels/fft/device/arguments.hpp>

namespace faltung::detail::fft {

/// The kernel `faltung_fft_<stem>_<type>` of kernels.cu, for sums of `type`.
RawKernel prebuilt_kernel(Device device, const std::string& stem, ElementType type);

/// The type of the parts of a Problem's sums.
inline ElementType real_type(const Problem& problem) { return weight_type(problem.sum_type, ElementType::float32); }

/// Launches one of the plain kernels, with `threads` for each of `items` transforms or filters.
void launch_plain(const StreamRef& stream, const RawKernel& kernel, Arguments arguments, Index items, Index threads);

/// The source of the block kernel `faltung_fft` for a Problem's types.
Source block_source(const Problem& problem, const Radices& radices);

}  // namespace faltung::detail::fft
