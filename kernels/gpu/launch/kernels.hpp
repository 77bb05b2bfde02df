// Loads kernels, and prepares their launches.
#pragma once

#include <memory>

#include <faltung/runtime/module.hpp>

#include "kernels/gpu/choose/design.hpp"
#include "kernels/gpu/engine.hpp"
#include "kernels/gpu/gather/code.hpp"
#include "kernels/model/script.hpp"

namespace faltung::detail::gpu {

/// These compile the kernel, unless the KernelCache has it.
RawKernel specialised_kernel(Device device, const Problem& problem, const Design& design);
std::shared_ptr<const PreparedKernel> prepare_specialised(Device device, const Problem& problem, const Design& design);

std::shared_ptr<const PreparedKernel> prepare_gathered(Device device, const Problem& problem, const Hints& hints,
                                                       std::span<const RatedGather> rated);

std::shared_ptr<const PreparedKernel> prepare_prebuilt(Device device, const Problem& problem, const Prebuilt& prebuilt);

std::shared_ptr<const PreparedKernel> prepare_general(Device device, const Problem& problem, const Hints& hints);

std::shared_ptr<const PreparedKernel> prepare_weighing(Device device, const Problem& problem);

std::shared_ptr<const PreparedKernel> prepare_chore(Device device, const Problem& problem);

void interpret(formula::Script& script, const Site& site);

}  // namespace faltung::detail::gpu
