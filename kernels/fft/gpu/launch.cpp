#include "kernels/fft/gpu/launch.hpp"

#include "backends/modules/embedded.hpp"
#include "kernels/gpu/compile/compilation.hpp"

namespace faltung::detail {

const Embedded& fft_kernels();
Source block_kernel_source();

namespace fft {

RawKernel prebuilt_kernel(Device device, const std::string& stem, ElementType type) {
  const Module module = embedded_module(device, fft_kernels());
  return {module, "faltung_fft_" + stem + (holds_complex(type) ? "_c" : "_f") + (holds_doubles(type) ? "64" : "32")};
}

void launch_plain(const StreamRef& stream, const RawKernel& kernel, Arguments arguments, Index items, Index threads) {
  arguments.items = Divisor::of(items);
  void* parameter = &arguments;
  launch(stream, kernel,
         {static_cast<unsigned>(items * ceil_div<Index>(threads, plain_threads)), plain_threads,
          guard_bytes(plain_threads)},
         &parameter);
}

void close_gate(Arguments& arguments, const LaunchContext& context) {
  static_assert(sizeof(GateState) <= gate_bytes);
  context.site.stream->fill_bytes(context.gate, 0, sizeof(GateState));
  arguments.gate = static_cast<GateState*>(context.gate);
}

Source block_source(const Problem& problem, const Radices& radices) {
  using gpu::name_in_source;
  using std::to_string;
  Source source = block_kernel_source();
  source.text += "namespace faltung::detail::fft {\n";
  source.text += std::string("using Given = Types<") + name_in_source(problem.sum_type) + ", " +
                 name_in_source(problem.input_type) + ", " + name_in_source(problem.output_type) + ", false, " +
                 (problem.renormalize ? "Renormalized<" : "Plain<") + name_in_source(problem.sum_type) + ", " +
                 name_in_source(problem.weight_type) + (problem.beta.is(0) ? ">, false>;\n" : ">, true>;\n");
  source.text += "FALTUNG_FFT_BLOCK_KERNEL(faltung_fft, Given, " + to_string(radices.first) + ", " +
                 to_string(radices.second) + ", " + to_string(radices.third) + ")\n}\n";
  return source;
}

}  // namespace fft
}  // namespace faltung::detail
