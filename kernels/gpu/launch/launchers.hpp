// Loads kernels, and makes the Launchers for them.
#pragma once

#include <memory>

#include <faltung/runtime/module.hpp>

#include "kernels/gpu/choose/prebuilt.hpp"

namespace faltung::detail::gpu {

/// These compile the kernel, unless the KernelCache has it.
RawKernel specialised_kernel(Device device, const Problem& problem, const Design& design);
std::shared_ptr<const Launcher> specialised_launcher(Device device, const Problem& problem, const Design& design);

std::shared_ptr<const Launcher> prebuilt_launcher(Device device, const Problem& problem, const Prebuilt& prebuilt);

std::shared_ptr<const Launcher> general_launcher(Device device, const Problem& problem, const Hints& hints);

}  // namespace faltung::detail::gpu
