#include <array>

#include <faltung/runtime/kernel_cache.hpp>

#include "kernels/gpu/compile/compilation.hpp"
#include "kernels/gpu/launch/kernels.hpp"
#include "kernels/model/upsampling.hpp"

namespace faltung::detail {

Source upsampling_kernel_source();

namespace gpu {
namespace {

/// The words of the weights of one output, which a specialised kernel unrolls.
constexpr Index most_unrolled = 64;

/// The compiler reads a constant's fields from its bytes.
template <class T>
std::string constant(const char* type, const char* name, const T& value) {
  static_assert(has_no_padding<T>());
  std::string words;
  for (const UInt64 word : std::bit_cast<std::array<UInt64, sizeof(T) / sizeof(UInt64)>>(value))
    words += text_of(word, "U,");
  return text_of("static constexpr UInt64 ", name, "_words[] = {", words, "};\nconst auto& ", name,
                 " = reinterpret_cast<const ", type, "&>(", name, "_words);\n");
}

class UpsamplingKernel final : public PreparedKernel {
 public:
  UpsamplingKernel(const Problem& problem, RawKernel kernel, bool is_specialised)
      : shape_(upsampling_shape(problem)), kernel_(std::move(kernel)), is_specialised_(is_specialised) {}

  void run(const Problem& problem, const Operands& operands, const LaunchContext& context) const override {
    Problem argument = problem;
    Operands arrays = operands;
    UpsamplingShape shape = shape_;
    std::array<void*, 3> parameters{&argument, &arrays, &shape};
    launch(*context.site.stream, kernel_,
           {static_cast<unsigned>(ceil_div<Index>(shape.threads, general_threads)), general_threads},
           parameters.data());
  }

  std::string name() const override { return is_specialised_ ? "specialised upsample" : "prebuilt upsample"; }
  std::string describe() const override {
    return text_of("kernel: ", name(), "\ntile: none; a thread has ", shape_.runs, " runs of outputs, and ",
                   kernel_.attributes().registers, " registers\n");
  }

 private:
  UpsamplingShape shape_;
  RawKernel kernel_;
  bool is_specialised_;
};

}  // namespace

Source upsampling_source(const Problem& problem) {
  const UpsamplingShape shape = upsampling_shape(problem);
  Source source = upsampling_kernel_source();
  std::string taps;
  for (const UpsamplingShape::Level& level : shape.level) taps += text_of(", ", level.most_taps());
  source.text += text_of(
      "namespace faltung::detail::gpu {\nFALTUNG_KERNEL(general_threads, 4) faltung_upsample(FALTUNG_IN_PLACE Problem "
      "given, "
      "FALTUNG_IN_PLACE Operands operands, FALTUNG_IN_PLACE UpsamplingShape given_shape) {\n",
      constant("Problem", "problem", without_values(problem)), constant("UpsamplingShape", "shape", shape),
      "upsampling_kernel(Upsampling<Plain<", name_in_source(problem.sum_type), ", ",
      name_in_source(problem.weight_type), ">", taps,
      ">{in_place(given), in_place<Problem>(operands), in_place<Problem, Operands>(given_shape), problem, "
      "shape});\n}\n}\n");
  return source;
}

std::shared_ptr<const PreparedKernel> prepare_upsampling(Device device, const Problem& problem, bool is_specialised) {
  if (!is_specialised)
    return std::make_shared<UpsamplingKernel>(
        problem, prebuilt_kernel(device, Image::general, general_name(problem) + "_upsample"), false);
  Index words = size_of(problem.weight_type) / 4;
  for (const Axis& axis : problem.axes) words *= ceil_div(axis.taps, axis.upsample);
  if (words > most_unrolled || problem.input_type != problem.sum_type) return nullptr;
  const RawKernel kernel(KernelCache::instance().get(device, upsampling_source(problem)), "faltung_upsample");
  return std::make_shared<UpsamplingKernel>(problem, kernel, true);
}

}  // namespace gpu
}  // namespace faltung::detail
