#include "kernels/gpu/choose/candidates.hpp"

#include <cmath>

#include <faltung/detail/model/chains.hpp>

#include "kernels/gpu/choose/time_model.hpp"
#include "kernels/model/engine.hpp"
#include "kernels/model/traffic.hpp"

namespace faltung::detail::gpu {
namespace {

constexpr double a_launch = 2;

/// Of moving so many bytes.
double moving(double bytes, const DeviceProperties& device) { return bytes / 22e3 / device.multiprocessors; }

/// Of a kernel that only moves the arrays.
double least_of(const Problem& problem, const DeviceProperties& device) {
  return 1 + moving(static_cast<double>(problem.output_count()) *
                        (size_of(problem.input_type) + size_of(problem.output_type)),
                    device);
}

/// The time model was fitted to contiguous rows with short rims. Any other sample is copied by itself.
double microseconds_of(const Problem& problem, const Design& design, const DeviceProperties& device) {
  const Axis& x = design.mapping.x;
  const double outside =
      greater(1 - static_cast<double>(x.input_extent) / static_cast<double>(x.span(x.output_extent)), 0.0);
  const double slowness =
      (design.spec.unit_stride ? 1 : 2.5) * (design.spec.folds_again ? 1.5 : 1) * (1 + 8 * outside * outside);
  // A part of a sector takes as long to write as several whole ones.
  const double apart = lesser<double>(magnitude(x.output_stride) * design.spec.output_bytes, sector_bytes);
  const double scattering =
      x.output_stride == 1 ? 0 : moving(2 * apart * static_cast<double>(problem.output_count()), device);
  return greater(slowness * TimeModel(design, device.multiprocessors, design.spec.blocking.blocks).best_chunk().time,
                 scattering);
}

}  // namespace

Candidates::Candidates(const Problem& problem, const Hints& hints, const DeviceProperties& device)
    : design(design_kernel(problem, hints, device)) {
  if (!design) design = design_masked(problem, hints, device);
  microseconds = design ? microseconds_of(problem, *design, device) : unbounded_cost;
  // The estimates are rough, and the tiles are tuned.
  constexpr double margin = 1.3;
  if (microseconds < 1.2 * margin * least_of(problem, device)) return;
  gathers = gathers_for(problem, hints, device.multiprocessors);
  if (!gathers.empty() && margin * gathers[0].microseconds >= microseconds) gathers.clear();
  if (!gathers.empty()) microseconds = gathers[0].microseconds;
}

/// A kernel that renormalizes shares no pass between its threads.
bool has_long_factors(const Problem& problem) {
  const int factors = problem.filtered_rank();
  const Index most = (factors == 2 ? 90 : 57) / (problem.renormalize ? 2 : 1);
  return problem.form == Form::separable && factors > 1 && problem.weight_count() > most;
}

bool is_faster_apart(const Problem& problem, const Hints& hints, const DeviceProperties& device) {
  const auto in_one = [&] { return Candidates(problem, hints, device).microseconds; };
  if (problem.form == Form::separable || problem.renormalize) {
    Problem pass = problem;
    pass.input_type = pass.output_type = problem.sum_type;
    const double filters = problem.renormalize ? 2 : 1;
    const double launches =
        filters * (problem.form == Form::separable ? problem.filtered_rank() : 1) + 3 * (filters - 1);
    const double sums = cost_of_taps(problem, 1e-6 / 27) * static_cast<double>(problem.output_count());
    return in_one() > 1.5 * (launches * (a_launch + least_of(pass, device)) + filters * sums);
  }
  if (problem.form != Form::dense || !cuts_chains(problem)) return false;
  // Parts that gather would each be compiled for themselves.
  const Cut cut = Cut::of(problem);
  const Problem part = cut.part(problem, cut.count(problem) / 2);
  const Candidates of_a_part(part, hints, device);
  const double each = of_a_part.gathers.empty() ? a_launch + of_a_part.microseconds : unbounded_cost;
  return in_one() >= each * static_cast<double>(cut.count(problem));
}

}  // namespace faltung::detail::gpu
