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

/// The kernel itself, unless it is faster with up to so much workspace.
std::shared_ptr<const PreparedKernel> with_workspace(const std::shared_ptr<const PreparedKernel>& kernel, Index bytes);

std::shared_ptr<const PreparedKernel> prepare_prebuilt(Device device, const Problem& problem, const Prebuilt& prebuilt);

std::shared_ptr<const PreparedKernel> prepare_general(Device device, const Problem& problem, const Hints& hints);

std::shared_ptr<const PreparedKernel> prepare_weighing(Device device, const Problem& problem);

std::shared_ptr<const PreparedKernel> prepare_chore(Device device, const Problem& problem);

/// For a Problem that has an UpsamplingShape. It is null if it is to be specialised, and has too many taps.
std::shared_ptr<const PreparedKernel> prepare_upsampling(Device device, const Problem& problem, bool is_specialised);
Source upsampling_source(const Problem& problem);

/// What the names of the prebuilt kernels for a Problem's arithmetic begin with.
std::string general_name(const Problem& problem);

void interpret(formula::Script& script, const Site& site);

}  // namespace faltung::detail::gpu
