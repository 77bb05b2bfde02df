// generate-step-kernels FILE N: writes the GPU's code for the first N emulated steps.
#include <fstream>
#include <iostream>

#include "step/emulated.hpp"

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: generate-step-kernels FILE N\n";
    return 2;
  }
  std::ofstream out(argv[1]);
  out << "#include <cstring>\n#include \"kernels/gpu/device/formula_parts.hpp\"\n#include \"step/emulated.hpp\"\n"
      << "namespace faltung::detail::gpu {\n";
  int kernels = 0;
  const auto write = [&](const faltung::detail::gpu::FormulaCode& code, const auto& /*blocking*/) {
    out << "namespace kernel" << kernels++ << " {\n"
        << code.text << "void thread(const void* parameter, bool packs) {\n"
        << "Arguments p;\nstd::memcpy(static_cast<void*>(&p), parameter, sizeof(p));\n"
        << "packs ? packed(p) : " << (code.alignments.empty() ? "packed" : "unpacked") << "(p);\n}\n}\n";
    return nullptr;
  };
  for (int n = 0; n < std::stoi(argv[2]); ++n) faltung::test::fault_in_emulated(n, write);
  out << "constexpr test::Thread threads[] = {\n";
  for (int n = 0; n < kernels; ++n) out << "kernel" << n << "::thread,\n";
  out << "};\n}\nnamespace faltung::test {\n"
      << "std::span<const Thread> emulated_threads() { return detail::gpu::threads; }\n"
      << "const int emulated_steps = " << argv[2] << ";\n}\n";
  return out.flush() ? 0 : 1;
}
