#include "../support/tap_by_tap.hpp"
#include "trial.hpp"

namespace faltung::detail::host {

void run_without_fma(const Problem& problem, const Operands& operands) {
  testing::sum_tap_by_tap<false>(problem, operands);
}

}  // namespace faltung::detail::host
