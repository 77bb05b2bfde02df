// Whether a call goes through FFT, and its Steps if it does.
#pragma once

#include "core/plan/planner.hpp"
#include "kernels/gpu/engine.hpp"

namespace faltung::detail {

/// Fills in the Schedule of a call that has outputs and returns true, or leaves it to the direct method. Throws if
/// Method::fft was asked for and cannot serve.
bool schedule_fft(const Request& request, const Canonical& canonical, gpu::Compilation compilation, Schedule& schedule);

}  // namespace faltung::detail
