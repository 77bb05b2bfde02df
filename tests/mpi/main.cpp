// Every rank runs every test, so a test must not leave early on one rank alone.
#include <gtest/gtest.h>

#include "mpi/blocks.hpp"

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  GTEST_FLAG_SET(brief, faltung::test::world_rank() != 0);
  testing::InitGoogleTest(&argc, argv);
  const int result = RUN_ALL_TESTS();
  faltung::test::stop_kokkos();
  MPI_Finalize();
  return result;
}
