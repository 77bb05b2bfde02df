#include <array>

#include <faltung/mpi.hpp>

int main(int argc, char** argv) {
  using namespace faltung;
  MPI_Init(&argc, &argv);
  const int one = 1;
  MPI_Comm ring = MPI_COMM_NULL;
  MPI_Cart_create(MPI_COMM_SELF, 1, &one, &one, 0, &ring);

  std::array<double, 3> values{1, 2, 3};
  const std::array<double, 3> taps{1, 10, 100};
  const auto block = tensor(values.data(), 3);
  const auto filter = tensor(taps.data(), 3);
  const Options options{.boundary = Boundary::wrap};
  const bool fits = mpi::convolve_extents(ring, block, filter, options) == block.extents();
  mpi::plan_correlate(calling_thread(), ring, block, filter, block, options)(calling_thread(), block, block);

  MPI_Comm_free(&ring);
  MPI_Finalize();
  return fits && values == std::array<double, 3>{213, 321, 132} ? 0 : 1;
}
