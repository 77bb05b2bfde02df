#include <array>
#include <cstring>

#include "kernels/gpu/compile/images.hpp"
#include "kernels/gpu/device/prebuilt.hpp"
#include "kernels/gpu/launch/launchers.hpp"

namespace faltung::detail::gpu {
namespace {

template <class Arithmetic>
constexpr const char* general_kernel_name = nullptr;

#define FALTUNG_NAME(name, ...) \
  template <>                   \
  constexpr const char* general_kernel_name<__VA_ARGS__> = #name;
FALTUNG_GENERAL_KERNELS(FALTUNG_NAME)

/// The kernels loop over what a grid of bounded size leaves.
LaunchConfig config_for(Index count) {
  return {static_cast<unsigned>(lesser<Index>(ceil_div<Index>(count, general_threads), 1 << 20)), general_threads};
}

class GeneralLauncher final : public Launcher {
 public:
  GeneralLauncher(Device device, const Problem& problem, const Hints& hints)
      : kernel_(prebuilt_kernel(
            device, Image::general,
            with_arithmetic(problem, [](auto tag) { return general_kernel_name<typename decltype(tag)::Type>; }))),
        weight_bytes_(problem.form == Form::copy
                          ? 0
                          : (problem.weight_count() + (problem.renormalize ? 1 : 0)) * size_of(problem.weight_type)),
        in_memory_(weight_bytes_ > 0 &&
                   (hints.host_weights == nullptr || problem.is_bank() || weight_bytes_ > inline_weight_bytes)) {}

  void launch(const StreamRef& stream, const Problem& problem, const Operands& operands) const override {
    Problem argument = problem;
    Operands arrays = operands;
    InlineWeights<std::byte, inline_weight_bytes> weights;
    if (!in_memory_) arrays.weights = nullptr;
    if (!in_memory_ && weight_bytes_ > 0) std::memcpy(weights.values, operands.host_weights, weight_bytes_);
    std::array<void*, 3> parameters{&argument, &arrays, &weights};
    detail::launch(stream, kernel_, config_for(problem.output_count()), parameters.data());
  }

  std::string name() const override { return "general"; }
  std::string describe() const override { return "kernel: general\ntile: none; a thread sums one output\n"; }
  bool needs_weights_in_memory() const override { return in_memory_; }
  bool is_general() const override { return true; }

 private:
  RawKernel kernel_;
  Index weight_bytes_;
  bool in_memory_;
};

}  // namespace

std::shared_ptr<const Launcher> general_launcher(Device device, const Problem& problem, const Hints& hints) {
  return std::make_shared<GeneralLauncher>(device, problem, hints);
}

void pack(const StreamRef& stream, const Packing& packing, void* packed) {
  Packing argument = packing;
  std::array<void*, 2> parameters{&argument, &packed};
  launch(stream, prebuilt_kernel(stream.device(), Image::general, "faltung_pack"), config_for(packing.size()),
         parameters.data());
}

}  // namespace faltung::detail::gpu
