#include "core/plan/lower/fft.hpp"

#include <algorithm>
#include <span>

#include "core/call/messages.hpp"
#include "core/plan/lower/functors.hpp"
#include "core/plan/lower/passes.hpp"
#include "kernels/fft/engine.hpp"
#include "kernels/host/engine.hpp"

namespace faltung::detail {
namespace {

/// Null if nothing stands in the way.
const char* obstacle_to_fft(const Request& request, const Problem& problem) {
  if (problem.form != Form::dense && problem.form != Form::separable) {
    return "serves dense and separable filters, not stars or sparse ones";
  }
  if (problem.sum_type == ElementType::other) return "needs one of the standard element types";
  if (holds_integers(problem.sum_type)) return "needs floating sums, but input and weights are integers";
  if (holds_integers(problem.output_type) && !request.arrays.has_sink()) return "needs a floating output";
  if (request.options.engine == Engine::portable) return "is not part of the portable engine";
  if (!request.executor.stream) return "needs the host or this build's GPU";
  return nullptr;
}

class FftScheduler {
 public:
  FftScheduler(const Request& request, const Canonical& canonical, gpu::Compilation compilation)
      : request_(request),
        sizes_(canonical.sizes),
        compilation_(compilation),
        whole_(canonical.whole),
        wanted_(default_workspace(request, whole_.problem, sizes_)) {
    if (!request.fused) whole_.merge_batches();
  }

  Schedule operator()(Schedule schedule) const {
    if (auto passes = worthwhile_passes()) {
      static_cast<Stages&>(schedule) = std::move(*passes);
      schedule.serves_overlap = true;
      schedule.workspace_use = "the passes of the factors";
      const Index staged = schedule.workspace_bytes;
      for (Step& pass : schedule.steps) {
        pass.merge_batches();
        if (fft::is_faster(device(), pass.problem)) pass.fourier = add_fourier(schedule, pass, staged);
      }
      return schedule;
    }
    if (!stage_on_arrays(request_, whole_, sizes_, wanted_, schedule)) {
      fail(ErrorCode::out_of_memory, "workspace_limit: fft needs workspace for functors or for arrays that overlap, ",
           "and no tiling fits in the limit of ", request_.workspace_limit());
    }
    const auto is_sum = [](const Step& step) { return step.problem.form != Form::copy; };
    // The tile suits the first block of outputs, and there is a spectrum for every filter.
    Step first = *std::find_if(schedule.steps.begin(), schedule.steps.end(), is_sum);
    for (int a = 0; a < whole_.problem.rank; ++a) {
      const Axis& axis = whole_.problem.axes[a];
      if (axis.bank_stride != 0) first.problem.axes[a].output_extent = axis.output_extent;
    }
    const auto fourier = add_fourier(schedule, first, schedule.workspace_bytes);
    for (Step& step : schedule.steps) step.fourier = is_sum(step) ? fourier : nullptr;
    return schedule;
  }

 private:
  Device device() const { return request_.executor.stream->device(); }

  /// Outputs that no transform can give are summed directly. Where that would cost the product of a separable filter's
  /// factors, each factor is a filter of its own.
  std::optional<Stages> worthwhile_passes() const {
    if (whole_.problem.form != Form::separable || request_.fused || request_.options.method == Method::fft) return {};
    if (device().is_host() && !host::prefers_passes(host::uncut(whole_.problem))) return {};
    auto passes = in_passes(whole_, sizes_);
    return passes && passes->workspace_bytes <= request_.workspace_limit() ? passes : std::nullopt;
  }

  /// Its workspace follows the `staged` bytes of the Steps.
  std::shared_ptr<const Fourier> add_fourier(Schedule& schedule, const Step& step, Index staged) const {
    Fourier fourier;
    fourier.whole = step;
    fourier.workspace_offset = round_up(staged, workspace_alignment);
    for (const Axis& axis : std::span(step.problem.axes, step.problem.rank)) {
      if (axis.bank_stride != 0) fourier.filter_bytes = axis.bank_stride * sizes_.weight;
    }
    const auto left = [&](Index bytes) { return greater<Index>(bytes - fourier.workspace_offset, 0); };
    const fft::Budget budget{left(wanted_), left(request_.workspace_limit()), request_.executor.threads().count};
    fourier.convolver = fft::choose(*request_.executor.stream, step.problem, budget, compilation_, schedule.fallbacks);
    fourier.spectra = request_.executor.allocate(fourier.convolver->spectra_bytes());
    if (const Index bytes = fourier.convolver->workspace_bytes(); bytes > 0) {
      schedule.workspace_bytes = greater(schedule.workspace_bytes, fourier.workspace_offset + bytes);
      schedule.workspace_use = staged > 0 ? "staged samples or sums, and transforms" : "transforms";
    }
    return schedule.fouriers.emplace_back(std::make_shared<const Fourier>(std::move(fourier)));
  }

  const Request& request_;
  const Sizes& sizes_;
  gpu::Compilation compilation_;
  Step whole_;
  Index wanted_;
};

}  // namespace

bool schedule_fft(const Request& request, const Canonical& canonical, gpu::Compilation compilation,
                  Schedule& schedule) {
  const Method method = request.options.method;
  // A plan that was made with arrays keeps no workspace for functors that it may never see.
  if (method == Method::direct || (request.fused && request.arrays.fusion == nullptr)) return false;
  const Problem& problem = canonical.whole.problem;
  if (const char* obstacle = obstacle_to_fft(request, problem)) {
    if (method == Method::fft) fail(ErrorCode::unsupported, "method: fft ", obstacle);
    return false;
  }
  if (method == Method::automatic && !fft::is_faster(request.executor.stream->device(), problem)) return false;
  try {
    schedule = FftScheduler(request, canonical, compilation)(schedule);
  } catch (const Error& error) {
    const bool direct_may_serve = error.code() == ErrorCode::unsupported || error.code() == ErrorCode::out_of_memory;
    if (method == Method::fft || !direct_may_serve) throw;
    schedule.fallbacks.add("not by FFT", error.what());
    return false;
  }
  return true;
}

}  // namespace faltung::detail
