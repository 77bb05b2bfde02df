// libFuzzer's way in to the target that FALTUNG_FUZZ_TARGET names.
#include <cstddef>
#include <cstdio>

#include "fuzz/targets.hpp"

namespace {

struct Tally {
  ~Tally() { std::printf("%ld refused, %ld compared, %ld only survived\n", counts[0], counts[1], counts[2]); }
  long counts[3] = {};
} tally;

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  ++tally.counts[static_cast<int>(faltung::test::FALTUNG_FUZZ_TARGET({data, size}))];
  return 0;
}
