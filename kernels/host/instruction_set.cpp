#include "kernels/host/instruction_set.hpp"

#include <cstdlib>
#include <string>

#include <faltung/runtime/error.hpp>

#include "backends/host/fork.hpp"

namespace faltung::detail::host {

const InstructionSet& find_instruction_set(const char* name) {
  // Even the function that describes a set may use its instructions, so it is called only on a CPU that has them.
  const InstructionSet* sets[3] = {&baseline_set()};
  int count = 1;
#ifdef __x86_64__
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    sets[count++] = &avx2_set();
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl")) {
      sets[count++] = &avx512_set();
    }
  }
#endif
  if (name == nullptr || *name == '\0') return *sets[count - 1];

  const std::string wanted = name;
  if (wanted == "baseline") return *sets[0];
  std::string present;
  for (int n = 0; n < count; ++n) {
    if (wanted == sets[n]->name) return *sets[n];
    present += std::string(n == 0 ? "" : ", ") + sets[n]->name;
  }
  const bool known = wanted == "avx2" || wanted == "avx512" || wanted == "neon";
  throw Error(known ? ErrorCode::unsupported : ErrorCode::invalid_argument,
              "FALTUNG_HOST_ISA: it is \"" + wanted + "\", and this CPU has " + present);
}

const InstructionSet& instruction_set() {
  return *first_result([] { return &find_instruction_set(std::getenv("FALTUNG_HOST_ISA")); });
}

}  // namespace faltung::detail::host
