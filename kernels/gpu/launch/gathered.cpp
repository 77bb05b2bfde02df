#include <faltung/runtime/kernel_cache.hpp>

#include "kernels/gpu/gather/code.hpp"
#include "kernels/gpu/launch/kernels.hpp"

namespace faltung::detail::gpu {
namespace {

/// So many are compiled at most, until one has no spills.
constexpr std::size_t most_attempts = 3;

/// Behind a gate.
constexpr Index most_gated_blocks = 2048;

class GatherKernel final : public PreparedKernel {
 public:
  GatherKernel(Device device, const Problem& problem, const Hints& hints, const GatherBlocking& blocking)
      : blocking_(blocking),
        code_(write_gather(problem, hints, blocking)),
        kernel_(KernelCache::instance().get(device, source_of(code_)), "faltung_gather"),
        has_weights_(problem.form != Form::copy),
        spread_(problem.is_gated ? 1 : code_.spread(device.properties().multiprocessors)) {
    code_.text = {};
    for (int a = 0; a < problem.rank; ++a) tile_ += text_of(a == 0 ? "" : " x ", blocking.tile(a));
  }

  GatherKernel(const GatherKernel& other, bool has_workspace)
      : blocking_(other.blocking_),
        code_(other.code_),
        kernel_(other.kernel_),
        has_weights_(other.has_weights_),
        spread_(other.spread_),
        has_workspace_(has_workspace),
        tile_(other.tile_) {}

  void run(const Problem& problem, const Operands& operands, const LaunchContext& context) const override {
    GatherArguments arguments = GatherArguments::of(problem, operands);
    void* parameter = &arguments;
    const Index blocks = problem.is_gated ? lesser(code_.blocks, most_gated_blocks) : code_.blocks;
    const auto launch_blocks = [&](Index count) {
      launch(*context.site.stream, kernel_,
             {static_cast<unsigned>(count), static_cast<unsigned>(code_.threads),
              static_cast<std::size_t>(code_.shared_bytes)},
             &parameter);
    };
    if (has_workspace_) {
      arguments.parts = context.workspace;
      arguments.spread = static_cast<int>(spread_);
      launch_blocks(blocks * spread_);
      arguments.spread = 0;
    }
    launch_blocks(blocks);
  }

  /// The same kernel for more blocks, if it has too few and their parts fit.
  std::shared_ptr<const PreparedKernel> spread_within(Index bytes) const {
    if (spread_ == 1 || code_.parts_bytes > bytes) return nullptr;
    return std::make_shared<GatherKernel>(*this, true);
  }

  Index workspace_bytes() const override { return has_workspace_ ? code_.parts_bytes : 0; }

  std::string name() const override { return "specialised gather"; }

  std::string describe() const override {
    return text_of("kernel: ", name(), "\ntile: ", tile_, " outputs, ", blocking_.run,
                   " a thread\ngrid: ", code_.blocks * (has_workspace_ ? spread_ : 1), " blocks of ", code_.threads,
                   " threads, ", kernel_.attributes().registers, " registers",
                   spills() > 0 ? text_of(", ", spills(), " bytes of spills") : "", " and ", code_.shared_bytes,
                   " bytes of shared memory\n");
  }

  bool needs_weights_in_memory() const override { return has_weights_; }

  std::size_t spills() const { return kernel_.attributes().local_bytes; }

 private:
  GatherBlocking blocking_;
  GatherCode code_;
  RawKernel kernel_;
  bool has_weights_;
  Index spread_;
  bool has_workspace_ = false;
  std::string tile_;
};

}  // namespace

std::shared_ptr<const PreparedKernel> with_workspace(const std::shared_ptr<const PreparedKernel>& kernel, Index bytes) {
  const auto* const gathering = dynamic_cast<const GatherKernel*>(kernel.get());
  const auto spread = gathering == nullptr ? nullptr : gathering->spread_within(bytes);
  return spread ? spread : kernel;
}

std::shared_ptr<const PreparedKernel> prepare_gathered(Device device, const Problem& problem, const Hints& hints,
                                                       std::span<const RatedGather> rated) {
  constexpr std::size_t few_spills = 64;
  std::shared_ptr<const GatherKernel> best;
  for (const RatedGather& each : rated.first(lesser(rated.size(), most_attempts))) {
    const auto kernel = std::make_shared<const GatherKernel>(device, problem, hints, each.blocking);
    if (!best || kernel->spills() < best->spills()) best = kernel;
    if (best->spills() <= few_spills) break;
  }
  return best;
}

}  // namespace faltung::detail::gpu
