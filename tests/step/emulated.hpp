// The GPU's generated kernels without a GPU. One program writes their code for some random steps, which the build
// compiles for the emulator, and the test then plans the same steps.
#pragma once

#include <span>

#include "kernels/gpu/formula/code.hpp"
#include "step/drawn.hpp"

namespace faltung::test {

/// One thread of a kernel.
using Thread = void (*)(const void* parameter, bool packs);

/// What takes the place of the run-time compiler. If it gives null, the kernel does nothing.
using Compiler =
    std::function<Thread(const detail::gpu::FormulaCode& code, const detail::gpu::FormulaBlocking& blocking)>;

/// Runs the nth step or loop on the host, with a blocking that is drawn from those of each Formula. Returns what is
/// wrong.
std::string fault_in_emulated(int n, const Compiler& compile);

/// Those of the first `emulated_steps`, in the order in which they are compiled.
std::span<const Thread> emulated_threads();
extern const int emulated_steps;

}  // namespace faltung::test
