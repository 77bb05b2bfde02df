// Sources and sinks around compound calls.
#include "interface/kokkos_fixture.hpp"
#include "solvers/matrix.hpp"

namespace faltung::test {
namespace {

#define COMPOUND_FUNCTORS FALTUNG_KOKKOS_SUITE(CompoundFunctors)
class COMPOUND_FUNCTORS : public WithKokkos {};

using Image = Kokkos::View<double**, Kokkos::LayoutRight>;

struct Indexed {
  KOKKOS_FUNCTION double operator()(Index i, Index j) const { return static_cast<double>(i * i - 3 * j); }
};

struct Added {
  Image values;

  KOKKOS_FUNCTION void operator()(Index i, Index j, double sum) const { values(i, j) += sum; }
};

Array read(const Image& image) {
  const auto host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), image);
  return Array::of(Type::float64, {image.extent(0), image.extent(1)}, {host.data(), host.data() + host.size()});
}

TEST_F(COMPOUND_FUNCTORS, SeeTheCallersIndices) {
  const Indices extents{20, 30};
  Array samples(Type::float64, extents);
  for (Index n = 0; n < samples.size(); ++n) samples.set(n, Indexed{}(n / 30, n % 30));
  const double taps[] = {1, -2, 4};
  for (const bool adjoint : {false, true}) {
    const Case c{.weights = {Array::line({1, -2, 4})},
                 .options = {.axes = 1,
                             .boundary = Sides{wall(Boundary::mirror, 2), extrapolate(1)},
                             .anchor = 1,
                             .window = {{3, 17}, {0, 29}},
                             .adjoint = adjoint}};
    const Matrix matrix(c, extents);
    const Array zeros(Type::float64, extents);
    const Image shape("shape", 20, 30), sums("sums", 20, 30);
    const auto plan =
        plan_correlate(Exec(), source(shape, Indexed{}), tensor(taps, 3), sink(sums, Added{sums}), c.options);
    plan(Exec(), source(shape, Indexed{}), sink(sums, Added{sums}));
    EXPECT_TRUE(equal(read(sums), adjoint ? matrix.adjoint(samples, zeros) : matrix.applied(samples, zeros)));

    const auto of_arrays = plan_correlate(Exec(), shape, tensor(taps, 3), sums, c.options);
    EXPECT_TRUE(
        throws(ErrorCode::unsupported, {"made with one"}, [&] { of_arrays(Exec(), source(shape, Indexed{}), sums); }));
  }
}

}  // namespace
}  // namespace faltung::test
