// Sources and sinks around FFT, and the choice that Method::automatic makes.
#include "available.hpp"
#include "interface/kokkos_fixture.hpp"

namespace faltung::test {
namespace {

constexpr bool on_gpu = !Kokkos::SpaceAccessibility<Exec, Kokkos::HostSpace>::accessible;

#define FFT_FUNCTORS FALTUNG_KOKKOS_SUITE(FftFunctors)
class FFT_FUNCTORS : public WithKokkos {
 protected:
  void SetUp() override {
    if (!has_full_fft(on_gpu)) GTEST_SKIP() << "this build has no FFT library for the device";
    WithKokkos::SetUp();
  }
};

using Image = Kokkos::View<double**, Kokkos::LayoutRight>;

/// Gives a NaN for an index out of range.
struct Doubled {
  Image values;

  KOKKOS_FUNCTION double operator()(Index i, Index j) const {
    const bool inside = i >= 0 && j >= 0 && i < Index(values.extent(0)) && j < Index(values.extent(1));
    return inside ? 2 * values(i, j) : __builtin_nan("");
  }
};

/// Adds, so that a second call for an output shows.
struct HalfAdded {
  Image values;

  KOKKOS_FUNCTION void operator()(Index i, Index j, double sum) const { values(i, j) += sum / 2; }
};

Tensor<double> tensor_of(Array& array) { return tensor(reinterpret_cast<double*>(array.data()), array.extents()); }

TEST_F(FFT_FUNCTORS, AreStagedInBlocksThatFitTheLimit) {
  int within_limit = 0;
  for (Index n = 0, done = 0; done < 60 * rounds(); ++n) {
    Case c = random_case(first_seed() + n, {.ranks = {2, 3}, .filtered = {1, 3}, .samples = 6000, .extras = 0.4});
    if ((c.form != Form::dense && c.form != Form::bank) || c.options.missing != Missing::propagate) continue;
    c.input = c.input.as(Type::float64);
    c.weights[0] = c.weights[0].as(Type::float64);
    c.output_type = Type::float64;
    c.options.beta = 0;
    c.options.method = Method::fft;
    c.before.reset();
    const Indices extents = reference(c).extents();
    if (product(extents) == 0) continue;
    c.before = Array(Type::float64, extents);
    const Array expected = reference(c);
    for (Index i = 0; i < c.input.size(); ++i) c.input.set(i, c.input[i] / 2.0L);
    if (done++ % 2 == 1) c.options.workspace_limit = 8 * c.input.size();

    const Image input = filled(Image("input", c.input.extents()[0], c.input.extents()[1]), c.input);
    const Image output("output", extents[0], extents[1]);
    const auto from = source(input, Doubled{input});
    const auto to = sink(output, HalfAdded{output});
    const auto run_twice = [&](const auto& filter) {
      const auto plan = c.op == Op::convolve ? plan_convolve(Exec(), from, filter, to, c.options)
                                             : plan_correlate(Exec(), from, filter, to, c.options);
      EXPECT_LE(plan.workspace_bytes(), c.options.workspace_limit);
      EXPECT_NE(plan.describe().find("method: fft"), std::string::npos);
      plan(Exec(), from, to);
      c.op == Op::convolve ? convolve(Exec(), from, filter, to, c.options)
                           : correlate(Exec(), from, filter, to, c.options);
    };
    try {
      c.form == Form::bank ? run_twice(bank(tensor_of(c.weights[0]), c.bank_axis)) : run_twice(tensor_of(c.weights[0]));
    } catch (const Error& error) {
      ASSERT_TRUE(done % 2 == 0 && error.code() == ErrorCode::out_of_memory) << error.what() << " in " << to_string(c);
      continue;
    }
    within_limit += done % 2 == 0 ? 1 : 0;
    ASSERT_TRUE(equal(contents(output), expected, 1e-9)) << to_string(c);
  }
  EXPECT_GE(within_limit, 8);
}

TEST_F(FFT_FUNCTORS, MayOverlapAndPlansServeArraysToo) {
  Case c{.input = random.reals(Type::float64, {60, 70}), .weights = {random.reals(Type::float64, {5, 4})}};
  const Image image = filled(Image("image", 60, 70), c.input);
  const auto plan = plan_correlate(Exec(), source(image, Doubled{image}), tensor_of(c.weights[0]), image,
                                   {.alpha = 0.5, .method = Method::fft});
  plan(Exec(), source(image, Doubled{image}), image);
  EXPECT_TRUE(equal(contents(image), c.input = reference(c), 1e-12));
  plan(Exec(), image, image);
  c.options.alpha = 0.5;
  EXPECT_TRUE(equal(contents(image), reference(c), 1e-12));
}

struct One {
  KOKKOS_FUNCTION double operator()(Index /*i*/, Index /*j*/) const { return 1; }
};

TEST_F(FFT_FUNCTORS, GoDirectIfNoMemoryCouldHoldTheirSamples) {
  constexpr std::size_t side = (std::size_t{1} << 30) - 1;
  const Image shape(static_cast<double*>(nullptr), side, side), box("box", 32, 32), sums("sums", 8, 8);
  Kokkos::deep_copy(box, 1);
  correlate(Exec(), source(shape, One{}), box, sink(shape, HalfAdded{sums}),
            {.boundary = Boundary::wrap, .window = {{0, 8}, {0, 8}}});
  EXPECT_EQ(Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), sums)(7, 7), 512);
}

TEST_F(FFT_FUNCTORS, AutomaticGoesByTheFilter) {
  const auto takes_fft = [&](Index rows, const Indices& taps, const Options& options = {}) {
    Array weights = random.reals(Type::float64, taps);
    const Image input("input", rows, 3000);
    const Image output("output", rows, 3000);
    return plan_correlate(Exec(), input, tensor_of(weights), output, options).describe().find("method: fft") !=
           std::string::npos;
  };
  for (const Index rows : {200, 700}) {
    EXPECT_TRUE(takes_fft(rows, {63, 63}));
    EXPECT_TRUE(takes_fft(rows, {4025}, {.axes = {1}}));
    EXPECT_FALSE(takes_fft(rows, {100}, {.axes = {1}}));
    EXPECT_FALSE(takes_fft(rows, {10, 10}));
    EXPECT_FALSE(takes_fft(rows, {63, 63}, {.missing = Missing::renormalize}));
    EXPECT_FALSE(takes_fft(rows, {63, 63}, {.engine = Engine::portable}));
  }
  EXPECT_TRUE(throws(ErrorCode::unsupported, {"fft", "portable"}, [&] {
    takes_fft(9, {3, 3}, {.method = Method::fft, .engine = Engine::portable});
  }));
}

TEST(AutomaticMethod, JudgesALongFilterWithAsLongAStride) {
  for (const auto& [taps, stride] : {std::pair{65'536, 32'768}, {50'000, 40'000}}) {
    const std::vector<float> ones(taps + stride, 1);
    std::array<float, 2> sums{};
    correlate(calling_thread(), tensor(ones.data(), ones.size()), tensor(ones.data(), taps), tensor(sums.data(), 2),
              {.extent = Extent::valid, .stride = stride});
    for (const float sum : sums) EXPECT_NEAR(sum, taps, 1);
  }
}

}  // namespace
}  // namespace faltung::test
