// Asks the MPI whether it takes a GPU's addresses.
#pragma once

namespace faltung::detail::distributed {

/// Whether the MPI says that it cannot take addresses of this build's GPUs. One that cannot be asked does not.
bool mpi_refuses_gpu_memory();

}  // namespace faltung::detail::distributed
