#include <array>
#include <utility>

#include <faltung/runtime/kernel_cache.hpp>

#include "kernels/gpu/choose/walks/walk.hpp"
#include "kernels/gpu/compile/compilation.hpp"
#include "kernels/gpu/compile/source.hpp"
#include "kernels/gpu/launch/grid.hpp"
#include "kernels/gpu/launch/kernels.hpp"

namespace faltung::detail::gpu {
namespace {

int resident_blocks(const RawKernel& kernel, int threads, std::size_t shared_bytes) {
  kernel.set_max_shared_bytes(shared_bytes);
  return greater(kernel.blocks_per_multiprocessor(threads, shared_bytes), 1);
}

std::string name_of(const Problem& problem, const Spec& spec, bool specialised) {
  std::string name = specialised ? "specialised " : "prebuilt ";
  name += spec.skips_zeros ? "sparse" : rules_of(spec.walk).name;
  char separator = ' ';
  for (int a = 0; a < problem.rank; ++a) {
    if (!problem.axes[a].filtered) continue;
    name += std::exchange(separator, 'x');
    name += std::to_string(problem.axes[a].taps);
  }
  return name;
}

class TiledKernel final : public PreparedKernel {
 public:
  TiledKernel(RawKernel kernel, const Problem& problem, const Design& design, bool specialised)
      : kernel_(std::move(kernel)),
        spec_(design.spec),
        shared_bytes_(greater(frame_of(spec_).bytes, design.least_shared_bytes)),
        resident_(resident_blocks(kernel_, frame_of(spec_).threads, shared_bytes_)),
        grid_(problem, design, kernel_.device().properties().multiprocessors, resident_),
        blocks_(problem.is_gated && spec_.is_gated
                    ? lesser<unsigned>(grid_.blocks(), resident_ * kernel_.device().properties().multiprocessors)
                    : grid_.blocks()),
        name_(name_of(problem, spec_, specialised)) {}

  void run(const Problem& problem, const Operands& operands, const LaunchContext& context) const override {
    StreamArguments arguments = grid_.arguments(problem, operands);
    WeightParameter weights;
    grid_.gather_weights(operands, weights);
    std::array<void*, 2> parameters{&arguments, &weights};
    launch(*context.site.stream, kernel_, {blocks_, static_cast<unsigned>(grid_.frame().threads), shared_bytes_},
           parameters.data());
  }

  std::string name() const override { return name_; }

  std::string describe() const override {
    using std::to_string;
    const Frame& frame = grid_.frame();
    const Blocking& blocking = spec_.blocking;
    const std::string layers = blocking.layers > 1 ? to_string(blocking.layers) + " x " : "";
    std::string text = "kernel: " + name_ + "\ntile: " + layers + to_string(frame.outputs_y) + " x " +
                       to_string(frame.outputs_x) + " outputs, " + to_string(blocking.items) + " x " +
                       to_string(blocking.columns) + " a thread";
    if (spec_.streams) {
      text += ", streaming " + to_string(grid_.chunk()) + " planes through " + to_string(blocking.stages) +
              " stages of " + to_string(blocking.steps);
    }
    const auto attributes = kernel_.attributes();
    const std::string spills =
        attributes.local_bytes > 0 ? ", " + to_string(attributes.local_bytes) + " bytes of spills" : "";
    return text + "\ngrid: " + to_string(grid_.blocks()) + " blocks of " + to_string(frame.threads) + " threads, " +
           to_string(attributes.registers) + " registers" + spills + " and " + to_string(shared_bytes_) +
           " bytes of shared memory; " + to_string(resident_) + " at once on a multiprocessor\n";
  }

  bool needs_weights_in_memory() const override { return spec_.weights_in_memory; }

 private:
  RawKernel kernel_;
  Spec spec_;
  std::size_t shared_bytes_;
  int resident_;
  Grid grid_;
  unsigned blocks_;
  std::string name_;
};

}  // namespace

RawKernel specialised_kernel(Device device, const Problem& problem, const Design& design) {
  return {KernelCache::instance().get(device, source_of(problem, design)), specialised_kernel_name};
}

std::shared_ptr<const PreparedKernel> prepare_specialised(Device device, const Problem& problem, const Design& design) {
  return std::make_shared<TiledKernel>(specialised_kernel(device, problem, design), problem, design, true);
}

std::shared_ptr<const PreparedKernel> prepare_prebuilt(Device device, const Problem& problem,
                                                       const Prebuilt& prebuilt) {
  return std::make_shared<TiledKernel>(prebuilt_kernel(device, Image::streaming, prebuilt.name), problem,
                                       prebuilt.design, false);
}

}  // namespace faltung::detail::gpu
