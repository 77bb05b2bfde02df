#include <cstdio>
#include <vector>

#include <faltung/faltung.hpp>

namespace {

// {1, 10, 100} along the rows of {{1, 2, 3}, {4, 5, 6}}, which wrap around.
bool is_right(faltung::Engine engine) {
  const Kokkos::DefaultExecutionSpace exec;
  const Kokkos::View<double**> u("u", 2, 3);
  const Kokkos::View<double**> v("v", 2, 3);
  const auto host = Kokkos::create_mirror(u);
  for (int i = 0; i < 6; ++i) host(i / 3, i % 3) = i + 1;
  Kokkos::deep_copy(u, host);

  const std::vector<double> taps = {1, 10, 100};
  faltung::correlate(exec, u, faltung::tensor(taps.data(), {3}), v,
                     {.axes = {1}, .boundary = faltung::Boundary::wrap, .engine = engine});

  Kokkos::deep_copy(host, v);
  const double expected[] = {213, 321, 132, 546, 654, 465};
  for (int i = 0; i < 6; ++i) {
    if (host(i / 3, i % 3) == expected[i]) continue;
    std::printf("output %d is %g, expected %g\n", i, host(i / 3, i % 3), expected[i]);
    return false;
  }
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  return is_right(faltung::Engine::native) && is_right(faltung::Engine::portable) ? 0 : 1;
}
