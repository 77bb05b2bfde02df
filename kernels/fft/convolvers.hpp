// The three ways to transform. Each tells what it would cost, in picoseconds on the hardware that it was measured on.
#pragma once

#include "kernels/fft/engine.hpp"
#include "kernels/fft/tiles/tiling.hpp"

namespace faltung::detail::fft {

/// The picoseconds of one tap of one output in the direct kernels.
double tap_cost(Device device, const Problem& problem);

// In one block of a GPU. The cost is infinite if the filter fits in none, and then there is no Convolver to ask for.
double block_cost(Device device, const Problem& problem, gpu::Compilation compilation);
std::shared_ptr<const Convolver> block_convolver(Device device, const Problem& problem, gpu::Compilation compilation);

// In batches, by the GPU vendor's library.
double batch_cost(const Problem& problem, const Budget& budget);
std::shared_ptr<const Convolver> batch_convolver(const StreamRef& stream, const Problem& problem, const Budget& budget);

// By FFTW. The cost is infinite in a build without it.
double host_cost(const Problem& problem, const Budget& budget);
std::shared_ptr<const Convolver> host_convolver(const Problem& problem, const Budget& budget);

/// A tile that only just holds the filter gives next to no outputs. So where the wanted bytes allow no better, as with
/// a filter about as large as the input, the limit alone counts.
Budget within_reason(const Problem& problem, const Budget& budget, double (*cost)(const Problem&, const Budget&));

/// Throws the Error for a smallest tile that takes `bytes` of workspace.
[[noreturn]] void throw_no_room(Index bytes, Index limit);

}  // namespace faltung::detail::fft
