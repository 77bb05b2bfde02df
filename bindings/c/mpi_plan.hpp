#pragma once

#include <faltung/mpi.h>

#include <faltung/detail/distributed.hpp>

struct faltung_mpi_plan {
  std::shared_ptr<faltung::detail::distributed::State> state;
  faltung::Device device;
  std::string description;
  std::int64_t state_count = 0;  ///< of a loop
};
