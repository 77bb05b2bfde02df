// What ceilings.cu and the code that launches it agree on.
#pragma once

namespace bench {

constexpr int threads_per_block = 256;
constexpr int fma_chains = 8;
constexpr int fmas_per_round = 512;

}  // namespace bench
