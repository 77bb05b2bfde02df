// The distributed plans of docs/mpi.md.
#include <faltung/mpi.hpp>

#include "interface/kokkos_fixture.hpp"

namespace faltung::test {
namespace {

class DistributedManual : public WithKokkos {};

TEST_F(DistributedManual, ItsPlanReadsTheNeighboursBlock) {
  int ranks = 0, rank = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int dimensions[] = {ranks, 1, 1}, periods[] = {0, 0, 0};
  MPI_Comm grid = MPI_COMM_NULL;
  MPI_Cart_create(MPI_COMM_WORLD, 3, dimensions, periods, 0, &grid);
  MPI_Comm_rank(grid, &rank);

  const Exec exec;
  const Kokkos::View<double***> u("u", 4, 4, 4), v("v", 4, 4, 4);
  const Kokkos::View<double*> g("g", 3);
  Kokkos::deep_copy(u, rank + 1.0);
  Kokkos::deep_copy(g, 1.0);
#include "mpi_plan.inc"

  const int own = rank + 1, before = (rank + ranks - 1) % ranks + 1;
  const Array result = contents(v);
  EXPECT_EQ(result[0], Value(3 * (before + 2 * own)));  // at the wall, two of the three taps cancel
  EXPECT_EQ(result[4], Value(9 * (before + 2 * own)));
  EXPECT_EQ(result[16 + 4], Value(27 * own));
  MPI_Comm_free(&grid);
}

TEST_F(DistributedManual, ItsStepAndItsLoopSeeAllBlocks) {
  int ranks = 0, rank = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int periods[] = {0};
  MPI_Comm grid = MPI_COMM_NULL;
  MPI_Cart_create(MPI_COMM_WORLD, 1, &ranks, periods, 0, &grid);
  MPI_Comm_rank(grid, &rank);

  const Exec exec;
  const Kokkos::View<double**> u("u", 4, 4), v("v", 4, 4);
  const Kokkos::View<double> total("total");
  const double second[] = {1, -2, 1};
  const auto d2 = tensor(second, 3);
  Kokkos::deep_copy(u, 2.0 * rank);
#include "mpi_step.inc"

  // The heat is kept, and spreads evenly.
  EXPECT_EQ(contents(total)[0], Value(16 * ranks * (ranks - 1)));
  EXPECT_EQ(difference(contents(u), Array(Type::float64, {4, 4}, ranks - 1), 1e-9), "");
  MPI_Comm_free(&grid);
}

}  // namespace
}  // namespace faltung::test

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  testing::InitGoogleTest(&argc, argv);
  const int result = RUN_ALL_TESTS();
  faltung::test::stop_kokkos();
  MPI_Finalize();
  return result;
}
