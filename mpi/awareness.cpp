#include "mpi/exchange.hpp"

#include <faltung/runtime/device.hpp>

// The standard has no such question. These are the extensions of Open MPI and MPICH, and null in an MPI without them.
extern "C" {
__attribute__((weak)) int MPIX_Query_cuda_support();
__attribute__((weak)) int MPIX_Query_hip_support();
__attribute__((weak)) int MPIX_Query_rocm_support();
}

namespace faltung::detail::distributed {

bool mpi_refuses_gpu_memory() {
  const auto denies = [](int (*query)()) { return query != nullptr && query() == 0; };
  if (gpu_backend() == "HIP") return denies(MPIX_Query_hip_support) || denies(MPIX_Query_rocm_support);
  return denies(MPIX_Query_cuda_support);
}

}  // namespace faltung::detail::distributed
