// Looks for a better streaming tile than the table's.
#pragma once

#include "kernels/gpu/choose/estimate.hpp"

namespace faltung::detail::gpu {

/// The table's tiles are for large, aligned arrays. On others, rows are shorter, loads narrower and the last wave
/// emptier. This climbs from what `fit_tile` gave to the finished Design with the least `log_streaming_time`, and takes
/// that if it is ahead by the margin.
Design fastest_stream(const Design& fitted, int unrolled, double margin, Cost cost, const DeviceProperties& device);

}  // namespace faltung::detail::gpu
