// The test filter of a large-eddy simulation, on a channel that is split among MPI ranks: periodic along the flow and
// across it, with walls at which the velocity changes sign. Run it with `mpiexec -n 4 faltung-les`.
#include <cmath>
#include <cstdio>

#include <faltung/mpi.hpp>

#include "picture.hpp"

using namespace faltung;
using Field = Kokkos::View<double***>;

namespace {

constexpr int size[3] = {190, 63, 30};

/// A parabolic profile with eddies of many sizes, on the points from `first`.
Field velocity(const int (&first)[3], const int (&extents)[3]) {
  Field u("u", extents[0], extents[1], extents[2]);
  const auto host = Kokkos::create_mirror_view(u);
  for (int i = 0; i < extents[0]; ++i) {
    for (int j = 0; j < extents[1]; ++j) {
      for (int k = 0; k < extents[2]; ++k) {
        const double x = first[0] + i, y = first[1] + j + 0.5, z = first[2] + k;
        const double eddies = std::sin(0.2 * x + 3 * std::sin(0.2 * y)) + std::sin(x * x + 7 * y * y + x * y + z);
        host(i, j, k) = 4 * y / size[1] * (1 - y / size[1]) * (1 + 0.2 * eddies);
      }
    }
  }
  Kokkos::deep_copy(u, host);
  return u;
}

auto on_host(const Field& field) { return Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), field); }

/// Filters the channel on the ranks of `comm`, and counts the values that differ from those of one rank.
int filter_channel(MPI_Comm comm) {
  int ranks = 0, rank = 0, shape[3] = {}, periodic[3] = {1, 0, 1}, place[3], first[3], extents[3];
  MPI_Comm grid = MPI_COMM_NULL;
  MPI_Comm_size(comm, &ranks);
  MPI_Dims_create(ranks, 3, shape);
  MPI_Cart_create(comm, 3, shape, periodic, 1, &grid);
  MPI_Comm_rank(grid, &rank);
  MPI_Cart_coords(grid, rank, 3, place);
  for (int a = 0; a < 3; ++a) {
    first[a] = size[a] * place[a] / shape[a];
    extents[a] = size[a] * (place[a] + 1) / shape[a] - first[a];
  }

  const Kokkos::DefaultExecutionSpace exec;
  const double taps[] = {1.0 / 9, 2.0 / 9, 3.0 / 9, 2.0 / 9, 1.0 / 9};
  const auto hat = tensor(taps, {5});
  const Options channel{.boundary = {Boundary::wrap, Boundary::odd_reflect, Boundary::wrap}};
  const Field u = velocity(first, extents);
  const Field filtered("filtered", extents[0], extents[1], extents[2]);

  const auto plan = mpi::plan_correlate(exec, grid, u, separable(hat, hat, hat), filtered, channel);
  plan(exec, u, filtered);

  // The channel is small enough for each rank to filter all of it, too.
  const Field whole = velocity({0, 0, 0}, size);
  const auto expected = on_host(correlate(exec, whole, separable(hat, hat, hat), channel));
  const auto block = on_host(filtered);
  int different = 0;
  for (int i = 0; i < extents[0]; ++i) {
    for (int j = 0; j < extents[1]; ++j) {
      for (int k = 0; k < extents[2]; ++k)
        different += block(i, j, k) != expected(first[0] + i, first[1] + j, first[2] + k);
    }
  }
  MPI_Allreduce(MPI_IN_PLACE, &different, 1, MPI_INT, MPI_SUM, grid);
  MPI_Comm_free(&grid);
  if (rank != 0) return different;

  std::printf("%s\n%d values on %d ranks differ from those on one.\n", plan.describe().c_str(), different, ranks);
  const auto raw = on_host(whole);
  draw("les.png", 4 * size[1], 2 * size[0], 0, 1.4, [&](int row, int column) {
    return row / 2 < size[1] ? raw(column / 2, row / 2, 0) : expected(column / 2, row / 2 - size[1], 0);
  });
  return different;
}

}  // namespace

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  int different = 0;
  try {
    const Kokkos::ScopeGuard kokkos(argc, argv);
    different = filter_channel(MPI_COMM_WORLD);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "faltung-les: %s\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
  return different == 0 ? 0 : 1;
}
