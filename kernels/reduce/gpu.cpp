#include <cstdint>

#include "backends/modules/embedded.hpp"
#include "kernels/reduce/engine.hpp"
#include "kernels/reduce/gpu_launch.hpp"

namespace faltung::detail {

const Embedded& reduce_kernels();

namespace reduction {
namespace {

/// By ElementType.
constexpr const char* kernel_names[] = {"reduce_int8",      "reduce_int16",     "reduce_int32",   "reduce_int64",
                                        "reduce_uint8",     "reduce_uint16",    "reduce_uint32",  "reduce_uint64",
                                        "reduce_half",      "reduce_bfloat16",  "reduce_float32", "reduce_float64",
                                        "reduce_complex64", "reduce_complex128"};
static_assert(std::size(kernel_names) == static_cast<std::size_t>(ElementType::complex128) + 1);

bool packs_are_aligned(const Job& job) {
  bool aligned = job.strides[0] == 1 && reinterpret_cast<std::uintptr_t>(job.data) % pack_bytes == 0;
  for (int a = 1; a < job.rank; ++a) aligned &= job.strides[a] * size_of(job.type) % pack_bytes == 0;
  return aligned;
}

}  // namespace

void run_on_gpu(const Job& job, StreamRef stream) {
  const RawKernel kernel(embedded_module(stream.device(), reduce_kernels()), kernel_names[static_cast<int>(job.type)]);
  const Scratchpad pad = stream.scratchpad();
  Arguments plan{.job = job, .partials = pad.data, .semaphore = pad.semaphore, .aligned = packs_are_aligned(job)};
  const Index row_packs = ceil_div<Index>(job.extents[0], pack_bytes / size_of(job.type));
  plan.packs = row_packs * job.rows();

  const bool complex_values = holds_complex(job.type) && job.operation == Reduction::sum;
  const Index max_blocks = Scratchpad::bytes / (complex_values ? sizeof(Complex<double>) : sizeof(double));
  const Index wanted = ceil_div<Index>(plan.packs, block_threads * packs_in_flight);
  const Index blocks = lesser(greater<Index>(wanted, 1), max_blocks);
  Index rest = blocks * block_threads;
  for (int a = 0; a < job.rank; ++a) {
    plan.bases[a] = a == 0 ? greater<Index>(row_packs, 1) : job.extents[a];
    plan.step[a] = rest % plan.bases[a];
    rest /= plan.bases[a];
  }

  void* arguments[] = {&plan};
  launch(stream, kernel, {.grid = static_cast<unsigned>(blocks), .block = block_threads}, arguments);
}

}  // namespace reduction
}  // namespace faltung::detail
