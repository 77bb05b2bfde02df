#include <cstdio>
#include <string_view>
#include <vector>

#include <faltung/faltung.hpp>

struct Ramp {
  KOKKOS_FUNCTION double operator()(faltung::Index i) const { return static_cast<double>(i); }
};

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

// A kernel that is compiled here, and an Error that crosses from the library.
bool fuses_and_throws() {
  const Kokkos::DefaultHostExecutionSpace exec;
  const Kokkos::View<double*, Kokkos::HostSpace> line("line", 3);
  Kokkos::deep_copy(line, 1);
  const auto sums = faltung::correlate(exec, faltung::source(line, Ramp{}), line);
  exec.fence();
  try {
    faltung::correlate(exec, line, line, sums, {.axes = 1});
  } catch (const faltung::Error& error) {
    return error.code() == faltung::ErrorCode::invalid_argument && sums(0) == 1 && sums(1) == 3;
  }
  return false;
}

// The kernel's source must come from the library, since the package has none. 77 stands for a skip.
int specialises() {
  using namespace faltung;
  if (Device::gpu_count() == 0 || !compiler_available()) return 77;
  const Stream stream(Device::gpu(0));
  std::vector<float> values(64 * 64, 1);
  const Buffer<float> x(stream, values.size());
  const Buffer<float> y(stream, values.size());
  stream.copy(x, values);
  KernelCache::instance().set_options({});
  correlate(stream, tensor(x, {64, 64}), tensor(values.data(), {6, 4}), tensor(y, {64, 64}),
            {.boundary = Boundary::wrap, .specialize = Specialize::always});
  stream.copy(values, y).synchronize();
  return KernelCache::instance().statistics().compilations == 1 && values == std::vector<float>(64 * 64, 24) ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 1 && std::string_view(argv[1]) == "specialise") return specialises();
  const Kokkos::ScopeGuard kokkos(argc, argv);
  return is_right(faltung::Engine::native) && is_right(faltung::Engine::portable) && fuses_and_throws() ? 0 : 1;
}
