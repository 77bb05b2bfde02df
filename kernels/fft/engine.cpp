#include "kernels/fft/engine.hpp"

#include <limits>

#include "kernels/fft/convolvers.hpp"
#include "kernels/fft/gpu/vendor.hpp"
#include "kernels/host/instruction_set.hpp"

namespace faltung::detail::fft {
namespace {

/// No hardware that was measured gains from FFT up to here, so these filters keep the reproducible bits everywhere.
constexpr Index always_direct = 100;

double direct_cost(Device device, const Problem& problem) {
  return tap_cost(device, problem) * static_cast<double>(problem.weight_count()) *
         static_cast<double>(problem.output_count());
}

std::shared_ptr<const Convolver> on_gpu(const StreamRef& stream, const Problem& problem, const Budget& budget,
                                        gpu::Compilation compilation, gpu::Fallbacks& fallbacks) {
  const double in_blocks = block_cost(stream.device(), problem, compilation);
  const bool fits_block = in_blocks < std::numeric_limits<double>::infinity();
  if (!fits_block || batch_cost(problem, budget) < in_blocks) {
    try {
      return batch_convolver(stream, problem, budget);
    } catch (const Error& error) {
      if (!fits_block || error.code() == ErrorCode::device) throw;
      fallbacks.add("not by the vendor's FFT", error.what());
    }
  }
  return block_convolver(stream.device(), problem, compilation);
}

}  // namespace

double tap_cost(Device device, const Problem& problem) {
  const double in_float = device.is_host() ? 11.0 * 64 / host::instruction_set().vector_bytes : 1.0 / 27;
  return in_float * size_of(problem.sum_type) / 4 * (holds_complex(problem.weight_type) ? 2 : 1);
}

Budget within_reason(const Problem& problem, const Budget& budget, double (*cost)(const Problem&, const Budget&)) {
  const Budget all{budget.limit, budget.limit, budget.threads};
  return budget.wanted >= budget.limit || cost(problem, budget) < 16 * cost(problem, all) ? budget : all;
}

void throw_no_room(Index bytes, Index limit) {
  throw Error(ErrorCode::out_of_memory, "workspace_limit: the smallest tile of fft takes " + std::to_string(bytes) +
                                            " bytes of workspace, but the limit leaves " + std::to_string(limit));
}

bool is_faster(Device device, const Problem& problem) {
  if (problem.weight_count() <= always_direct || problem.renormalize) return false;
  const Problem large = on_large_input(problem);
  const double direct = direct_cost(device, large);
  constexpr Budget unlimited{std::numeric_limits<Index>::max(), std::numeric_limits<Index>::max()};
  if (device.is_host()) return host_cost(large, unlimited) < direct;
  return block_cost(device, large, gpu::Compilation::always) < direct ||
         (batch_cost(large, unlimited) < direct && why_no_vendor_transforms().empty());
}

std::shared_ptr<const Convolver> choose(const StreamRef& stream, const Problem& problem, const Budget& budget,
                                        gpu::Compilation compilation, gpu::Fallbacks& fallbacks) {
  if (stream.device().is_host()) return host_convolver(problem, budget);
  if (const char* obstacle = gpu::why_not_now(stream); *obstacle != 0 && compilation != gpu::Compilation::never) {
    fallbacks.add("not specialised", obstacle);
    compilation = gpu::Compilation::never;
  }
  try {
    return on_gpu(stream, problem, budget, compilation, fallbacks);
  } catch (const Error& error) {
    const bool optional = compilation != gpu::Compilation::always && compilation != gpu::Compilation::never;
    if (!optional || !gpu::blames_the_compiler(error)) throw;
    fallbacks.add("not specialised", error.what());
    return on_gpu(stream, problem, budget, gpu::Compilation::never, fallbacks);
  }
}

}  // namespace faltung::detail::fft
