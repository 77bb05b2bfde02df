// Tries random Problems on the instruction set that the engine picks. This is what runs under an emulator.
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "trial.hpp"

int main(int argc, char** argv) {
  using namespace faltung::detail::host;
  if (argc != 5) {
    std::puts("usage: faltung-host-sweep EXPECTED_SET FIRST_SEED SEEDS MULTIPLY_ADDS");
    return 2;
  }
  const InstructionSet& set = instruction_set();
  if (std::strcmp(set.name, argv[1]) != 0) {
    std::printf("the engine picks %s, not %s\n", set.name, argv[1]);
    return 1;
  }
  const auto with = [&](auto draw) {
    return try_seeds(std::atoll(argv[2]), std::atoi(argv[3]), std::atof(argv[4]), set, draw);
  };
  const std::string failure = with(draw_problem) + (set.has_strips ? with(draw_rows) : "");
  std::printf("%s: %s\n", set.name, failure.empty() ? "every bit is right" : failure.c_str());
  return failure.empty() ? 0 : 1;
}
