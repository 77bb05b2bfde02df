// generate-kernels FILE N: writes what the run-time compiler would be given for the random kernels, for the emulator.
#include <fstream>
#include <iostream>
#include <string>

#include "kernels/gpu/compile/source.hpp"

#include "problems.hpp"

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: generate-kernels FILE N\n";
    return 2;
  }
  std::ofstream out(argv[1]);
  out << "#include \"emulated_kernel.hpp\"\nnamespace faltung::detail::gpu {\nnamespace {\n";
  std::string table;
  int n = 0;
  for (const auto& [example, design] : faltung::testing::specialisations(std::stoi(argv[2]))) {
    std::string name = "Kernel";
    name += std::to_string(n++);
    out << faltung::detail::gpu::description_of(example.problem, design, name);
    table += "  testing::emulated_kernel<" + name + ">,\n";
  }
  std::string gathers;
  for (const auto& [example, code] : faltung::testing::gathered_examples(2 * std::stoi(argv[2]))) {
    out << "namespace gather" << n << " {\n" << code.text << "}\n";
    gathers += "  gather" + std::to_string(n++) + "::gather,\n";
  }
  out << "constexpr testing::EmulatedGather gathers[] = {\n" << gathers << "};\n";
  out << "constexpr testing::EmulatedKernel kernels[] = {\n"
      << table << "};\n}\n}\nnamespace faltung::testing {\n"
      << "std::span<const EmulatedKernel> specialised_kernels() { return detail::gpu::kernels; }\n"
      << "std::span<const EmulatedGather> gather_kernels() { return detail::gpu::gathers; }\n"
      << "const int random_specialisations = " << argv[2] << ";\n}\n";
  return out.flush() ? 0 : 1;
}
