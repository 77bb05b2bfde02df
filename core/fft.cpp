#include <faltung/core/fft.hpp>

#include <algorithm>

#include <faltung/core/fft_staging.hpp>
#include <faltung/core/messages.hpp>
#include <faltung/core/overlap.hpp>
#include <faltung/kernels/fft/engine.hpp>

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

/// Three times the input.
Index default_workspace(const Canonical& canonical) {
  const Problem& problem = canonical.whole.problem;
  double bytes = 3 * static_cast<double>(canonical.sizes.input);
  for (int a = 0; a < problem.rank; ++a) bytes *= static_cast<double>(problem.axes[a].input_extent);
  return static_cast<Index>(std::min(bytes, 0x1p62));
}

class FftScheduler {
 public:
  FftScheduler(const Request& request, const Canonical& canonical, gpu::Compilation compilation)
      : request_(request), sizes_(canonical.sizes), compilation_(compilation), whole_(canonical.whole) {
    budget_.limit = request.workspace_limit();
    budget_.wanted = std::min(budget_.limit, default_workspace(canonical));
    if (!request.fused) whole_.merge_batches();
  }

  Schedule operator()(Schedule schedule) {
    stage(schedule);
    const Index staged = round_up(schedule.workspace_bytes, workspace_alignment);
    const auto is_sum = [](const Step& step) { return step.problem.form != Form::copy; };

    // The tile suits the first block of outputs, and there is a spectrum for every filter.
    Fourier& fourier = schedule.fourier;
    fourier.whole = *std::find_if(schedule.steps.begin(), schedule.steps.end(), is_sum);
    Index filter_bytes = 1;
    for (int a = 0; a < whole_.problem.rank; ++a) {
      const Axis& axis = whole_.problem.axes[a];
      if (axis.bank_stride == 0) continue;
      fourier.whole.problem.axes[a].output_extent = axis.output_extent;
      filter_bytes = axis.bank_stride * sizes_.weight;
    }
    const fft::Budget left{greater<Index>(budget_.wanted - staged, 0), greater<Index>(budget_.limit - staged, 0),
                           request_.executor.threads().count};
    fourier.convolver = fft::choose(*request_.executor.stream, fourier.whole.problem, left, compilation_);
    fourier.spectra = request_.executor.allocate(fourier.convolver->spectra_bytes());
    fourier.filter_bytes = filter_bytes;
    if (fourier.convolver->workspace_bytes() > 0) {
      fourier.workspace_offset = staged;
      schedule.workspace_bytes = staged + fourier.convolver->workspace_bytes();
      schedule.workspace_use = staged > 0 ? "staged samples or sums, and transforms" : "transforms";
    }
    return schedule;
  }

 private:
  /// Tries to leave the transforms a third of the wanted bytes, then a third of the limit, and then nothing.
  void stage(Schedule& schedule) const {
    const Arrays& arrays = request_.arrays;
    const bool overlaps = may_overlap(whole_, arrays);
    // A plan that was made with one functor may be run with the other.
    const bool either = request_.fused && request_.for_plan;
    const bool input = either || arrays.has_source();
    const bool output = either || arrays.has_sink() || whole_.problem.output_type == ElementType::other;
    if (!overlaps && !input && !output) return schedule.steps.push_back(whole_);

    schedule.serves_overlap = overlaps;
    schedule.workspace_use = input || output ? "the values of functors" : "the sums, since input and output overlap";
    for (const Index bytes : {budget_.wanted / 3 * 2, budget_.limit / 3 * 2, budget_.limit}) {
      std::optional<Stages> stages;
      if (!overlaps) {
        stages = in_blocks(whole_, sizes_, input, output, bytes);
      } else if (stages = as_one_block(whole_, sizes_, input, output || !input); stages->workspace_bytes > bytes) {
        const Index distance = distance_between(arrays);
        stages = input || bytes < budget_.limit / 3 * 2 ? std::nullopt : in_slabs(whole_, sizes_, distance, bytes);
        if (stages) schedule.overlap_distance = distance;
      }
      if (!stages) continue;
      static_cast<Stages&>(schedule) = std::move(*stages);
      return;
    }
    fail(ErrorCode::out_of_memory, "workspace_limit: fft needs workspace for ", schedule.workspace_use,
         ", and no tiling fits in the limit of ", budget_.limit);
  }

  const Request& request_;
  const Sizes& sizes_;
  gpu::Compilation compilation_;
  Step whole_;
  fft::Budget budget_;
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
    return false;
  }
  return true;
}

}  // namespace faltung::detail
