#include "kernels/fft/engine.hpp"

#include "kernels/fft/gpu/vendor.hpp"
#include "kernels/fft/ways.hpp"
#include "kernels/gpu/compile/compilation.hpp"
#include "kernels/gpu/engine.hpp"
#include "kernels/host/engine.hpp"

namespace faltung::detail::fft {
namespace {

/// No hardware that was measured gains from FFT up to here, so these filters keep the reproducible bits everywhere.
constexpr Index always_direct = 100;

/// One block's transform with the launches around it, and the dozen launches of one batch.
constexpr double block_latency = 32e6;
constexpr double batch_latency = 60e6;

/// What a block takes longer where it also guards its outputs, and next to none are lost to the halo.
constexpr double guarding = 1.2;

/// The compiler, the vendor's library and the allocator throw. Short of a fault on the device, that only rules one way
/// out.
template <class Prepare>
Offer unless_it_fails(const Prepare& prepare) {
  try {
    return prepare();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::device) throw;
    return Offer::declined(error.what(), error.code());
  }
}

Offer on_gpu(const Problem& problem, const Conditions& conditions, const Budget& budget, Compilation compilation) {
  const StreamRef& stream = *conditions.site.stream;
  const double cost = block_cost(stream.device(), problem, compilation);
  if (cost == unbounded_cost || batch_cost(problem, budget) < cost) {
    Offer offer = unless_it_fails([&] { return in_batches(stream, problem, budget); });
    if (offer.kernel || cost == unbounded_cost) return offer;
    conditions.note("not by the vendor's FFT", offer.reason);
  }
  Offer offer = unless_it_fails([&] { return in_blocks(stream, problem, compilation); });
  const bool is_optional = compilation != Compilation::always && compilation != Compilation::never;
  if (offer.kernel || !is_optional || !gpu::blames_the_compiler(offer.code)) return offer;
  conditions.note("not specialised", offer.reason);
  return on_gpu(problem, conditions, budget, Compilation::never);
}

class FftEngine final : public ComputeEngine {
 public:
  Offer prepare(const Problem& problem, const Conditions& conditions) const override {
    const StreamRef& stream = *conditions.site.stream;
    const bool is_host = stream.device().is_host();
    if (conditions.may_decline && problem.form == Form::separable) {
      return Offer::declined("outputs that no transform can give would cost the product of the factors");
    }
    const Budget budget{conditions.wanted_bytes, conditions.most_bytes, conditions.site.threads.count};
    if (is_host) return unless_it_fails([&] { return on_host(stream, problem, budget); });
    const std::string_view obstacle = gpu::why_not_now(stream);
    if (conditions.compilation != Compilation::never) conditions.note("not specialised", obstacle);
    return on_gpu(problem, conditions, budget, obstacle.empty() ? conditions.compilation : Compilation::never);
  }

  Cost cost(const Problem& problem, Device device) const override {
    if (problem.weight_count() <= always_direct) return {};
    const Problem large = on_large_input(problem);
    const auto outputs = static_cast<double>(large.output_count());
    constexpr Budget unlimited{std::numeric_limits<Index>::max(), std::numeric_limits<Index>::max()};
    if (device.is_host()) return {host_cost(large, unlimited) / outputs};
    // To look for the vendor's library loads it, which only a filter that no block wins on is worth.
    const double direct = direct_cost(device, problem).each;
    if (const double cost = guarding * block_cost(device, large, Compilation::always) / outputs; cost < direct)
      return {cost, block_latency};
    const double cost = batch_cost(large, unlimited) / outputs;
    return cost < direct && why_no_vendor_transforms().empty() ? Cost{cost, batch_latency} : Cost{};
  }
};

}  // namespace

const ComputeEngine& engine() {
  static constexpr FftEngine instance;
  return instance;
}

Offer SpectralKernel::offer(const StreamRef& stream, std::shared_ptr<SpectralKernel> kernel) {
  kernel->spectra_ = Buffer<std::byte>(stream, kernel->spectra_bytes());
  return {std::move(kernel)};
}

Cost direct_cost(Device device, const Problem& problem) {
  return (device.is_host() ? host::engine() : gpu::engine()).cost(problem, device);
}

Budget within_reason(const Problem& problem, const Budget& budget, double (*cost)(const Problem&, const Budget&)) {
  const Budget all{budget.limit, budget.limit, budget.threads};
  return budget.wanted >= budget.limit || cost(problem, budget) < 4 * cost(problem, all) ? budget : all;
}

Offer no_room(Index bytes, Index limit) {
  return Offer::declined("workspace_limit: the smallest tile of fft takes " + std::to_string(bytes) +
                             " bytes of workspace, but the limit leaves " + std::to_string(limit),
                         ErrorCode::out_of_memory);
}

}  // namespace faltung::detail::fft
