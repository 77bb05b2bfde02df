#include <array>
#include <cstring>

#include "kernels/gpu/compile/compilation.hpp"
#include "kernels/gpu/device/prebuilt.hpp"
#include "kernels/gpu/launch/kernels.hpp"
#include "kernels/model/border.hpp"
#include "kernels/model/gradient.hpp"

namespace faltung::detail::gpu {
namespace {

template <class Arithmetic>
constexpr const char* general_kernel_name = nullptr;

#define FALTUNG_NAME(name, ...) \
  template <>                   \
  constexpr const char* general_kernel_name<__VA_ARGS__> = #name;
FALTUNG_GENERAL_KERNELS(FALTUNG_NAME)

/// The kernels loop over what a grid of bounded size leaves. A small one ends at once behind a closed gate.
LaunchConfig config_for(Index count, bool is_gated = false) {
  const Index most = is_gated ? 1 << 11 : 1 << 20;
  return {static_cast<unsigned>(lesser(ceil_div<Index>(count, general_threads), most)), general_threads};
}

class GpuWeighing final : public WeighingKernel {
 public:
  GpuWeighing(Device device, const Problem& problem)
      : kernel_(prebuilt_kernel(device, Image::general, general_name(problem) + "_weigh")) {}

  void run(const Problem& problem, const Operands& operands, const LaunchContext& context) const override {
    const StreamRef& stream = *context.site.stream;
    if (problem.weighing == Weighing::check) stream.fill_bytes(operands.output, 0, sizeof(unsigned));
    Problem argument = problem;
    Operands arrays = operands;
    Index count = problem.output_count();
    std::array<void*, 3> parameters{&argument, &arrays, &count};
    launch(stream, kernel_, config_for(ceil_div<Index>(count, weighed_together), problem.is_gated), parameters.data());
  }

 private:
  RawKernel kernel_;
};

class GpuChore final : public ChoreKernel {
 public:
  GpuChore(Device device, const Problem& problem)
      : ChoreKernel(problem),
        kernel_(prebuilt_kernel(
            device, Image::general,
            general_name(problem) + (is_gradient(problem.chore) ? "_PrefetchedGradient" : "_Bordering"))) {}

  void run(const Problem& problem, const Operands& operands, const LaunchContext& context) const override {
    Problem argument = problem;
    Operands arrays = operands;
    std::array<void*, 2> parameters{&argument, &arrays};
    const Index threads = is_gradient(problem.chore) ? GradientMarch(problem).threads : BorderShare(problem).threads;
    launch(*context.site.stream, kernel_, config_for(threads), parameters.data());
  }

 private:
  RawKernel kernel_;
};

class GeneralKernel final : public PreparedKernel {
 public:
  GeneralKernel(Device device, const Problem& problem, const Hints& hints)
      : kernel_(prebuilt_kernel(device, Image::general, general_name(problem))),
        weight_bytes_(problem.form == Form::copy
                          ? 0
                          : (problem.weight_count() + (problem.renormalize ? 1 : 0)) * size_of(problem.weight_type)),
        in_memory_(weight_bytes_ > 0 &&
                   (!hints.knows_weights || problem.is_bank() || weight_bytes_ > inline_weight_bytes)) {}

  void run(const Problem& problem, const Operands& operands, const LaunchContext& context) const override {
    Problem argument = problem;
    Operands arrays = operands;
    InlineWeights<std::byte, inline_weight_bytes> weights;
    if (!in_memory_) arrays.weights = nullptr;
    if (!in_memory_ && weight_bytes_ > 0) std::memcpy(weights.values, operands.host_weights, weight_bytes_);
    std::array<void*, 3> parameters{&argument, &arrays, &weights};
    launch(*context.site.stream, kernel_, config_for(problem.output_count(), problem.is_gated), parameters.data());
  }

  std::string name() const override { return "general"; }
  std::string describe() const override { return "kernel: general\ntile: none; a thread sums one output\n"; }
  bool needs_weights_in_memory() const override { return in_memory_; }

 private:
  RawKernel kernel_;
  Index weight_bytes_;
  bool in_memory_;
};

}  // namespace

std::string general_name(const Problem& problem) {
  return with_arithmetic(problem, [](auto tag) { return general_kernel_name<typename decltype(tag)::Type>; });
}

std::shared_ptr<const PreparedKernel> prepare_general(Device device, const Problem& problem, const Hints& hints) {
  return std::make_shared<GeneralKernel>(device, problem, hints);
}

std::shared_ptr<const PreparedKernel> prepare_weighing(Device device, const Problem& problem) {
  return std::make_shared<GpuWeighing>(device, problem);
}

std::shared_ptr<const PreparedKernel> prepare_chore(Device device, const Problem& problem) {
  return std::make_shared<GpuChore>(device, problem);
}

void interpret(formula::Script& script, const Site& site) {
  void* parameter = &script;
  launch(*site.stream, prebuilt_kernel(site.stream->device(), Image::interpreter, "faltung_interpret"),
         config_for(script.size), &parameter);
}

void pack(const StreamRef& stream, const Packing& packing, void* packed) {
  Packing argument = packing;
  std::array<void*, 2> parameters{&argument, &packed};
  launch(stream, prebuilt_kernel(stream.device(), Image::general, "faltung_pack"), config_for(packing.size()),
         parameters.data());
}

void look_for_tiny(const StreamRef& stream, const void* weights, ElementType type, Index count, double least,
                   unsigned* gates) {
  if (holds_complex(type)) count *= 2;
  type = weight_type(type, ElementType::float32);
  std::array<void*, 5> parameters{&weights, &type, &count, &least, &gates};
  launch(stream, prebuilt_kernel(stream.device(), Image::general, "faltung_look_for_tiny"), {1, general_threads},
         parameters.data());
}

}  // namespace faltung::detail::gpu
