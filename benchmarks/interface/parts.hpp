#pragma once

#include <string>

#include "bench/ceilings.hpp"
#include "common/case.hpp"

namespace bench {

/// Prints a time, its share of the floor if that is not 0, and a remark.
void print_line(const std::string& name, double ms, double floor_ms, const std::string& remark = "");

/// "1.23 times the plain call".
std::string ratio_text(double ratio, const std::string& of_what);

/// Element types, `window` and `renormalize`, on n x n images. Throws if a result is wrong.
void measure_images(faltung::StreamRef stream, Ceilings& ceilings, Index n);

/// A step of the wave equation on n^3 floats in Kokkos's default space, fused and unfused. Throws likewise.
void measure_wave(Index n);

/// A source and a sink, on images and fields of these sides in the same space.
void measure_functors(Index image, Index field);

}  // namespace bench
