// A streaming kernel that is compiled for the emulator.
#pragma once

#include <span>

#include "kernels/gpu/device/gather_parts.hpp"
#include "kernels/gpu/device/stream_kernel.hpp"

namespace faltung::testing {

/// One thread of a kernel. `weights` is its second parameter.
using EmulatedKernel = void (*)(const detail::gpu::StreamArguments& arguments, const void* weights);

template <class S>
void emulated_kernel(const detail::gpu::StreamArguments& arguments, const void* weights) {
  detail::gpu::stream_kernel<S>(arguments, *static_cast<const detail::gpu::WeightsFor<S>*>(weights));
}

/// The kernels of `specialisations(random_specialisations)`, in that order. The build generates their source.
std::span<const EmulatedKernel> specialised_kernels();
extern const int random_specialisations;

/// Likewise, those of `gathered_examples`.
using EmulatedGather = void (*)(const detail::gpu::GatherArguments& arguments);
std::span<const EmulatedGather> gather_kernels();

}  // namespace faltung::testing
