#pragma once

#include <faltung/runtime.hpp>

namespace faltung::detail {
/// kernels.cu, compiled with the tests.
std::span<const std::byte> runtime_test_kernels();
}  // namespace faltung::detail

namespace faltung::test {

/// y[i] = x[i] + term, for i below n.
using Add = Kernel<int*, const int*, int, int>;

inline Source add_source(const std::string& comment = "") {
  return {.name = "add.cu",
          .text =
              "#include \"index.h\"\n"
              "extern \"C\" __global__ void add(int* y, const int* x, int term, int n) {\n"
              "  if (thread_index() < n) y[thread_index()] = x[thread_index()] + term;\n"
              "}  // " +
              comment,
          .headers = {{"index.h", "inline int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }\n"}}};
}

inline LaunchConfig over(std::size_t n) { return {.grid = static_cast<unsigned>((n + 127) / 128), .block = 128}; }

}  // namespace faltung::test
