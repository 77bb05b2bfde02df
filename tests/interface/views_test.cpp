// The typed interface: Views, tensors, the overloads that allocate, and what Plan is as a C++ type.
#include <thread>

#include "kokkos_fixture.hpp"

namespace faltung::test {
namespace {

#define VIEWS FALTUNG_KOKKOS_SUITE(Views)
class VIEWS : public WithKokkos {
 protected:
  Case c{.input = random.integers(Type::float64, {20, 30}), .weights = {random.integers(Type::float64, {3, 4})}};
};

template <class... Properties>
using Matrix = Kokkos::View<double**, Properties...>;

TEST_F(VIEWS, OfAnyLayoutGoTogether) {
  const Matrix<Kokkos::LayoutLeft> left = filled(Matrix<Kokkos::LayoutLeft>("left", 20, 30), c.input);
  const Matrix<Kokkos::LayoutRight> right("right", 20, 30);
  const Kokkos::View<const double[3][4]> weights = filled(Kokkos::View<double[3][4]>("weights"), c.weights[0]);
  correlate(Exec(), Kokkos::View<const double**, Kokkos::LayoutLeft>(left), weights, right);
  EXPECT_TRUE(equal(contents(right), reference(c)));

  const Kokkos::View<double***> field("field", 24, 3, 33);
  const auto component = [&](int i) { return Kokkos::subview(field, std::pair(2, 22), i, std::pair(1, 31)); };
  const auto host_weights = filled(Matrix<Kokkos::HostSpace>("host weights", 3, 4), c.weights[0]);
  convolve(Exec(), filled(component(0), c.input), host_weights, component(1));
  c.op = Op::convolve;
  EXPECT_TRUE(equal(contents(component(1)), reference(c)));
  EXPECT_TRUE(equal(contents(component(2)), Array(Type::float64, {20, 30})));
}

TEST_F(VIEWS, WithAStrideBeyondAnyMemoryAreRefused) {
  const Matrix<> data("data", 1, 30);
  const Matrix<> output("output", 1, 30);
  const Matrix<Kokkos::LayoutStride> input(data.data(), Kokkos::LayoutStride(1, std::size_t{1} << 60, 30, 1));
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"View", "axis 0", "2^48 bytes"},
                     [&] { correlate(Exec(), input, Matrix<>("weights", 3, 3), output); }));
}

TEST_F(VIEWS, OfRankEight) {
  c.input = random.integers(Type::float64, {2, 3, 2, 3, 2, 1, 4, 5});
  c.options.axes = {-1, 1};
  const auto input = filled(Kokkos::View<double********>("input", 2, 3, 2, 3, 2, 1, 4, 5), c.input);
  EXPECT_TRUE(equal(contents(correlate(Exec(), input, filled(Matrix<>("weights", 3, 4), c.weights[0]), c.options)),
                    reference(c)));
}

TEST_F(VIEWS, AnAllocatedResultIsLikeTheInput) {
  const auto input = filled(Matrix<Kokkos::LayoutLeft>("input", 20, 30), c.input);
  const auto weights = filled(Matrix<>("weights", 3, 4), c.weights[0]);
  c.op = Op::convolve;
  c.options = {.extent = Extent::full, .stride = {1, 2}};
  const auto result = convolve(Exec(), input, weights, c.options);
  static_assert(std::is_same_v<decltype(result)::array_layout, Kokkos::LayoutLeft>);
  static_assert(std::is_same_v<decltype(result)::memory_space, Exec::memory_space>);
  EXPECT_EQ(output_extents(input, weights, c.options), (Indices{22, 17}));
  EXPECT_TRUE(equal(contents(result), reference(c)));

  // Here the extents of a convolution are not those of the correlation.
  c.options = {.boundary = Sides{Boundary::ghost, Boundary::mirror}};
  EXPECT_TRUE(equal(contents(convolve(Exec(), input, weights, c.options)), reference(c)));
}

TEST_F(VIEWS, AnAllocatedResultStartsAsZero) {
  const auto input = filled(Matrix<>("input", 20, 30), c.input);
  const auto weights = filled(Matrix<>("weights", 3, 4), c.weights[0]);
  c.before = Array(Type::float64, {20, 30});
  for (const Options& options : {Options{}, Options{.window = {{2, 5}, {0, 30}}}, Options{.beta = 3}}) {
    c.options = options;
    EXPECT_TRUE(equal(contents(correlate(Exec(), input, weights, options)), reference(c)));
  }
}

template <class Input, class Weight>
using ResultOf = typename decltype(correlate(Exec(), Kokkos::View<Input*>(), Kokkos::View<Weight*>()))::value_type;

static_assert(std::is_same_v<ResultOf<std::uint16_t, float>, float>);
static_assert(std::is_same_v<ResultOf<std::uint8_t, std::int8_t>, std::int64_t>);
static_assert(std::is_same_v<ResultOf<const Half, BFloat16>, float>);
static_assert(std::is_same_v<ResultOf<Kokkos::Experimental::half_t, Kokkos::Experimental::half_t>, float>);
static_assert(std::is_same_v<ResultOf<Kokkos::complex<float>, double>, Kokkos::complex<double>>);

TEST_F(VIEWS, OfBothKindsOfComplexGoTogether) {
  c.input = random.integers(Type::complex64, {20, 30});
  c.weights = {random.integers(Type::complex128, {3, 4})};
  c.options.alpha = Kokkos::complex<float>(1, 2);
  c.output_type = Type::complex128;
  const auto input = filled(Kokkos::View<Kokkos::complex<float>**>("input", 20, 30), c.input);
  const auto weights = tensor(reinterpret_cast<const std::complex<double>*>(c.weights[0].data()), {3, 4});
  EXPECT_TRUE(equal(contents(correlate(Exec(), input, weights, c.options), Type::complex128), reference(c)));
}

TEST_F(VIEWS, APlanMovesAndAnEmptyOneIsAnError) {
  const auto input = filled(Matrix<>("input", 20, 30), c.input);
  const Matrix<> output("output", 20, 30);
  auto typed = plan_correlate(Exec(), input, filled(Kokkos::View<double[3][4]>("weights"), c.weights[0]), output);
  static_assert(!std::is_same_v<decltype(typed), Plan<>> && !std::is_copy_constructible_v<Plan<>>);
  static_assert(std::is_nothrow_move_constructible_v<Plan<>> && std::is_nothrow_destructible_v<Plan<>>);

  Plan<> any;
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"plan", "empty"}, [&] { any(Exec(), input, output); }));
  any = std::move(typed);
  // NOLINTNEXTLINE(bugprone-use-after-move): that is the test
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"plan", "moved"}, [&] { typed.describe(); }));
  any(Exec(), input, output);
  EXPECT_TRUE(equal(contents(output), reference(c)));
}

class Tensors : public OnTarget {};

TEST_P(Tensors, OverBuffersNeedNoKokkos) {
  const StreamRef stream = target().stream();
  const std::vector<std::uint16_t> pixels{1, 2, 3, 4};
  const std::array<float, 3> taps{1, 2, 3};
  const Buffer<std::uint16_t> input(stream, 4);
  stream.copy(input, pixels);
  const auto on_host = [&](const Buffer<float>& buffer) {
    std::vector<float> values(buffer.size());
    stream.copy(values, buffer).synchronize();
    return values;
  };
  const auto weights = tensor(taps.data(), {taps.size()});

  const Tensor<float> flipped = correlate(stream, tensor(input, {4}, {-1}), weights);
  EXPECT_EQ(on_host(flipped.buffer()), (std::vector<float>{17, 16, 10, 4}));

  const Tensor<float> windowed =
      convolve(stream, tensor(input, {2, 2}), weights, {.axes = 1, .window = {{1, 2}, {0, 2}}});
  EXPECT_EQ(windowed.extents(), (Indices{2, 2}));
  EXPECT_EQ(on_host(windowed.buffer()), (std::vector<float>{0, 0, 10, 17}));

  EXPECT_EQ(correlate(stream, tensor(input, {2}), weights, {.extent = Extent::valid}).extents(), Indices(0));

  const auto plan = plan_correlate(stream, flipped, weights, flipped, {.specialize = kind().specialize});
  plan(stream, flipped, flipped, Buffer<std::byte>(stream, plan.workspace_bytes()));
  EXPECT_EQ(on_host(flipped.buffer()), (std::vector<float>{82, 79, 48, 18}));
}

TEST_P(Tensors, HaveTheExtentsOfEachOperation) {
  const std::array<float, 8> data{};
  const Options options{.boundary = Sides{Boundary::ghost, Boundary::nearest}};
  EXPECT_EQ(output_extents(tensor(data.data(), 8), tensor(data.data(), 4), options), Indices(6));
  EXPECT_EQ(convolve_extents(tensor(data.data(), 8), tensor(data.data(), 4), options), Indices(7));
}

TEST_P(Tensors, GiveAPlanTheWeightsThatAreStillOnTheirWay) {
  const StreamRef stream = target().stream();
  const std::vector<float> diagonal{1, 0, 0, 0, 0, 0, 0, 0, 1};
  const std::vector<float> cross{0, 1, 0, 1, 1, 1, 0, 1, 0};
  const Buffer<float> weights(stream, 9);
  const auto field = tensor(Buffer<float>(stream, 25), {5, 5});
  for (const auto* taps : {&diagonal, &cross}) {
    stream.then([] { std::this_thread::sleep_for(std::chrono::milliseconds(20)); }).copy(weights, *taps);
    const auto plan =
        plan_correlate(stream, field, sparse(tensor(weights, {3, 3})), field, {.specialize = Specialize::never});
    EXPECT_EQ(plan.halo().corners, taps == &diagonal);
  }
}

TEST_P(Tensors, MayBePinnedOrManaged) {
  const StreamRef stream = target().stream();
  for (const auto make : {Buffer<float>::pinned, Buffer<float>::managed}) {
    if (make == Buffer<float>::managed && kind().on_gpu && !stream.device().properties().managed_memory) continue;
    const Buffer<float> memory = make(stream.device(), 11);
    float* const data = memory.data();
    std::copy_n(std::array<float, 7>{1, 2, 3, 4, 1, 2, 1}.begin(), 7, data);
    correlate(stream, tensor(data, {4}), tensor(data + 4, {3}), tensor(data + 7, {4}),
              {.specialize = kind().specialize});
    stream.synchronize();
    EXPECT_EQ(std::vector(data + 7, data + 11), (std::vector<float>{4, 8, 12, 11}));
  }
}

TEST_P(Tensors, ListsTakeAnyIntegers) {
  const std::size_t rows = 7;
  const short columns = 9;
  const Buffer<float> data(target().stream(), rows * columns);
  const std::vector<unsigned> axes{1, 0};
  EXPECT_EQ(output_extents(tensor(data, {rows, columns}), tensor(data, std::array{2L, 3L}),
                           {.axes = axes, .extent = Extent::valid, .stride = {rows - 5, 1}}),
            (Indices{5, 4}));
}

FALTUNG_TEST_ON(streams, Tensors);

}  // namespace
}  // namespace faltung::test
