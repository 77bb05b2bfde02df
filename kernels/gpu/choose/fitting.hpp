// Fits a tuned tile to the array and the device at hand.
#pragma once

#include "kernels/gpu/choose/estimate.hpp"

namespace faltung::detail::gpu {

/// A Design up to the shape of its block, or nothing if no shape fits the device.
std::optional<Design> fit_tile(const Problem& problem, const Hints& hints, TapCost cost, const DeviceProperties& device,
                               const Choice& choice);

/// Adds what follows from the shape of the block. The body of a loop over taps has about `unrolled` multiply-adds.
Design finished(Design design, int unrolled, TapCost cost, const DeviceProperties& device);

/// Tries the shapes of a block that are near the present one, keeps the best, and gives its `relative_time`.
std::optional<double> fit_block(Design& design, TapCost cost, const DeviceProperties& device);

/// Makes every tile start at the same place in a wide load, or else gives those up.
void fit_loads(Spec& spec);

/// Whether all the work that `choice` gives a thread keeps to its registers, and to the bound on the code.
bool fits_a_thread(Design design, const Choice& choice, TapCost cost);

/// Whether a tile keeps to the device's registers, shared memory and grid, and to the bound on the code.
bool fits_device(const Design& design, TapCost cost, const DeviceProperties& device);

/// At most so many rows of threads, which cut y into tiles of nearly equal height.
int even_threads_y(const Design& design, int most);

/// The table's tiles are for large, aligned arrays. On others, rows are shorter, loads narrower and the last wave
/// emptier. This climbs from what `fit_tile` gave to the finished Design with the least `log_streaming_time`, and takes
/// that if it is ahead by the margin.
Design fastest_stream(const Design& fitted, int unrolled, double margin, TapCost cost, const DeviceProperties& device);

}  // namespace faltung::detail::gpu
