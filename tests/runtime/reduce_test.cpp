#include <faltung/reduce.hpp>

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstring>
#include <limits>
#include <numeric>

#include "application.hpp"
#include "contract.hpp"
#include "tests/support/dice.hpp"

namespace faltung::test {
namespace {

FALTUNG_ON_EACH_DEVICE(Reductions);

constexpr Reduction operations[] = {Reduction::sum, Reduction::min, Reduction::max, Reduction::norm2};

template <class T>
Buffer<T> upload(StreamRef stream, const std::vector<T>& values) {
  const Buffer<T> buffer(stream, values.size());
  copy(buffer, values);
  return buffer;
}

template <class Result, class Exec, class Input>
Result reduced(const Exec& exec, const Input& input, Reduction operation) {
  Result result{};
  reduce(exec, input, operation, result);
  return result;
}

template <class Result, class T>
Result of_values(StreamRef stream, const std::vector<T>& values, Reduction operation) {
  return reduced<Result>(stream, tensor(upload(stream, values), {values.size()}), operation);
}

/// Small whole numbers, whose sums are exact in any order, behind random extents and strides.
struct RandomArray {
  RandomArray(Dice& random, Index most) {
    const auto below = [&](Index n) { return static_cast<Index>(random() % static_cast<std::size_t>(n)); };
    std::vector<std::pair<Index, Index>> axes(static_cast<std::size_t>(below(9)));
    Index pitch = below(4) == 0 ? 3 : 1;
    for (auto& [extent, stride] : axes) {
      extent = 1 + below(below(2) == 0 ? most : std::min<Index>(most, 4));
      most /= extent;
      stride = below(8) == 0 ? 0 : below(4) == 0 ? -pitch : pitch;
      pitch = below(2) == 0 ? pitch * extent : (pitch * extent / 16 + 1) * 16;
      if (stride < 0) first -= (extent - 1) * stride;
    }
    std::shuffle(axes.begin(), axes.end(), random);
    first += below(3) == 0 ? 1 : 0;
    for (const auto& [extent, stride] : axes) extents.push_back(extent), strides.push_back(stride);
    memory.resize(static_cast<std::size_t>(pitch + 1));
    for (int& value : memory) value = static_cast<int>(below(120));
  }

  double expected(Reduction operation, std::size_t axis = 0, Index at = 0) const {
    if (axis == extents.size()) return std::pow(memory[first + at], operation == Reduction::norm2 ? 2 : 1);
    double value = expected(operation, axis + 1, at);
    for (Index i = 1; i < extents[axis]; ++i) {
      const double next = expected(operation, axis + 1, at + i * strides[axis]);
      value = operation == Reduction::min   ? std::min(value, next)
              : operation == Reduction::max ? std::max(value, next)
                                            : value + next;
    }
    return value;
  }

  double answer(Reduction operation) const {
    return operation == Reduction::norm2 ? std::sqrt(expected(operation)) : expected(operation);
  }

  Indices extents, strides;
  Index first = 0;
  std::vector<int> memory;
};

template <class T>
void check_random_arrays(StreamRef stream, int count, Index most) {
  Dice random(sizeof(T));
  for (int round = 0; round < count; ++round) {
    const RandomArray array(random, most);
    const Buffer<T> memory = upload(stream, std::vector<T>(array.memory.begin(), array.memory.end()));
    const Tensor<T> input = tensor(memory.data() + array.first, array.extents, array.strides);
    for (const Reduction operation : operations) {
      if (detail::ComplexNumber<T> && (operation == Reduction::min || operation == Reduction::max)) continue;
      ASSERT_EQ(reduced<std::complex<double>>(stream, input, operation), array.answer(operation))
          << "round " << round << ", operation " << static_cast<int>(operation) << ", elements of " << sizeof(T);
    }
  }
}

template <class... Types>
void check_types(StreamRef stream) {
  (check_random_arrays<Types>(stream, 10, 3000), ...);
}

TEST_P(Reductions, MatchAPlainLoopForAnyStridesAndType) {
  const Stream stream(device);
  check_random_arrays<float>(stream, 40, 100000);
  check_types<std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, int, unsigned, std::int64_t, std::uint64_t, Half,
              BFloat16, double, std::complex<float>, std::complex<double>>(stream);
}

TEST_P(Reductions, GiveTheSameBitsEachRunAndAtAnyAlignment) {
  constexpr std::size_t n = 2'500'003;
  const Stream stream(device);
  Dice random(3);
  std::vector<double> values(n);
  for (double& value : values)
    value = std::ldexp(static_cast<double>(random() >> 32), -static_cast<int>(random() % 40));
  const auto exact = static_cast<double>(std::accumulate(values.begin(), values.end(), 0.0L));
  const Buffer<double> aligned = upload(stream, values), odd = Buffer<double>(stream, n + 1).slice(1, n);
  stream.copy(odd, aligned);
  const auto first = reduced<double>(stream, tensor(aligned, {n}), Reduction::sum);
  EXPECT_NEAR(first, exact, exact * 1e-13);
  for (int run = 0; run < 5; ++run) EXPECT_EQ(reduced<double>(stream, tensor(odd, {n}), Reduction::sum), first);
  if (device.is_host()) {
    EXPECT_EQ(reduced<double>(Kokkos::DefaultHostExecutionSpace(), tensor(aligned, {n}), Reduction::sum), first);
  }
  unsigned semaphore = 1;
  calling_thread().copy_bytes(&semaphore, stream.scratchpad().semaphore, sizeof(semaphore));
  EXPECT_EQ(semaphore, 0U);
}

TEST_P(Reductions, KeepRangeAndPrecision) {
  const Stream stream(device);
  constexpr std::int64_t big = (std::int64_t{1} << 62) + 1;
  constexpr std::uint64_t most = std::numeric_limits<std::uint64_t>::max();
  EXPECT_EQ(of_values<std::int64_t>(stream, std::vector<std::int64_t>{big, 2, -1}, Reduction::sum), big + 1);
  EXPECT_EQ(of_values<std::uint64_t>(stream, std::vector<std::uint64_t>{1, most}, Reduction::max), most);
  EXPECT_EQ(of_values<int>(stream, std::vector<std::uint8_t>(3, 200), Reduction::sum), 600);
  EXPECT_EQ(of_values<std::uint8_t>(stream, std::vector<std::uint8_t>(3, 200), Reduction::sum), 255);
  EXPECT_EQ(of_values<int>(stream, std::vector{-5, -3, -4}, Reduction::max), -3);
  EXPECT_EQ(of_values<float>(stream, std::vector{0x3p100F, 0x4p100F}, Reduction::norm2), 0x5p100F);
  EXPECT_EQ(of_values<float>(stream, std::vector{0x1p24F, 1.0F, 1.0F}, Reduction::sum), 0x1p24F + 2);
  EXPECT_EQ(of_values<float>(stream, std::vector{std::complex(3.0F, 4.0F)}, Reduction::norm2), 5.0F);
  EXPECT_EQ(of_values<std::complex<float>>(stream, std::vector(2, std::complex(3.0F, 4.0F)), Reduction::sum),
            std::complex(6.0F, 8.0F));
  std::vector<float> values(70000, 1.0F);
  values[12345] = std::nanf("");
  for (const Reduction operation : operations) EXPECT_TRUE(std::isnan(of_values<float>(stream, values, operation)));
  EXPECT_EQ(of_values<float>(stream, std::vector<float>(), Reduction::norm2), 0.0F);
}

TEST_P(Reductions, LeaveTheResultAnywhereAndTrackHazards) {
  const Stream producer(device), stream(device);
  const Buffer<int> x(producer, 1000), near(stream, 1), pinned = Buffer<int>::pinned(device, 1);
  int pageable = 0;
  reduce(stream, tensor(x, {0}), Reduction::sum, near);  // Loading the kernel may wait for the device.
  EXPECT_EQ(download(near), std::vector{0});
  Gate gate(producer);
  producer.fill(x, 3);
  reduce(stream, tensor(x, {1000}), Reduction::sum, near);
  reduce(stream, tensor(x, {10, 10}), Reduction::sum, tensor(pinned, {1, 1}));
  EXPECT_TRUE(is_held_back(stream));
  gate.open();
  reduce(stream, tensor(x, {10}), Reduction::sum, &pageable);
  stream.synchronize();
  EXPECT_EQ((std::vector{download(near)[0], pinned.data()[0], pageable}), (std::vector{3000, 300, 30}));
  reduce(calling_thread(), tensor(&pageable, {1}), Reduction::max, near);
  EXPECT_EQ(download(near), std::vector{30});
}

TEST_P(Reductions, CanBeCapturedOnAFreshStream) {
  if (device.is_host()) GTEST_SKIP() << "the host has no graphs";
  const Stream stream(device);
  const Buffer<int> x(stream, 100000), sum(stream, 1);
  const auto replay =
      application::capture(stream.native_handle(), [&] { reduce(stream, tensor(x, {x.size()}), Reduction::sum, sum); });
  for (const int value : {1, 2}) {
    stream.fill(x, value);
    replay();
    stream.synchronize();
    EXPECT_EQ(download(sum), std::vector{value * 100000});
  }
}

TEST_P(Reductions, RefuseBadCallsAndWriteNothing) {
  const Stream stream(device);
  const Buffer<int> x = Buffer<int>::zeroed(stream, 4), result = upload(stream, std::vector{7, 7});
  const Buffer<int> one = result.slice(0, 1);
  const Tensor<std::complex<float>> z = tensor(Buffer<std::complex<float>>::zeroed(stream, 2), {2});
  const auto refused = [&](const char* words, const auto& input, Reduction operation, const auto& to) {
    return fails(ErrorCode::invalid_argument, words, [&] { reduce(stream, input, operation, to); });
  };
  EXPECT_TRUE(refused("one element", tensor(x, {4}), Reduction::sum, result));
  EXPECT_TRUE(
      refused("result: its data is a null pointer", tensor(x, {4}), Reduction::sum, static_cast<int*>(nullptr)));
  EXPECT_TRUE(refused("const", tensor(x, {4}), Reduction::sum, static_cast<const int*>(one.data())));
  EXPECT_TRUE(refused("not a Reduction", tensor(x, {4}), static_cast<Reduction>(9), one));
  EXPECT_TRUE(refused("empty input", tensor(x, {2, 0}), Reduction::min, one));
  EXPECT_TRUE(refused("no minimum", z, Reduction::max, one));
  EXPECT_TRUE(refused("sum is complex", z, Reduction::sum, one));
  if (!device.is_host()) {
    EXPECT_TRUE(fails(ErrorCode::invalid_argument, "cannot reach",
                      [&] { reduce(calling_thread(), tensor(x, {4}), Reduction::sum, one); }));
  }
  EXPECT_EQ(download(result), (std::vector{7, 7}));
}

TEST(KokkosReductions, TakeViewsOnEitherEngine) {
  const Kokkos::DefaultExecutionSpace exec;
  const Kokkos::View<double**> u("u", 300, 7);
  const Kokkos::View<double> total("total");
  Kokkos::deep_copy(u, 2.0);
  reduce(exec, Kokkos::subview(u, Kokkos::ALL, std::pair(1, 4)), Reduction::sum, total);
  double sum = 0;
  Kokkos::deep_copy(sum, total);
  EXPECT_EQ(sum, 1800.0);

  Dice random(4);
  for (int round = 0; round < 20; ++round) {
    const RandomArray array(random, 3000);
    const Kokkos::View<int*> memory("memory", array.memory.size());
    Kokkos::deep_copy(memory, Kokkos::View<const int*, Kokkos::HostSpace>(array.memory.data(), array.memory.size()));
    const auto input = tensor(memory.data() + array.first, array.extents, array.strides);
    for (const Reduction operation : operations) {
      const detail::KokkosSpace space(exec);
      const detail::Executor without_stream{std::nullopt, &space};
      const auto job =
          detail::reduce_natively(without_stream, detail::state_of(input), operation, detail::erase_result(&sum));
      detail::reduce_portably(exec, job.value(), true);
      EXPECT_EQ(sum, array.answer(operation));
    }
  }
}

TEST_P(Reductions, IntegerSumsAreExactAndThenSaturate) {
  using Signed = std::numeric_limits<std::int64_t>;
  const Stream stream(device);
  std::vector<std::int64_t> values(1000, Signed::max());
  EXPECT_EQ(of_values<std::int64_t>(stream, values, Reduction::sum), Signed::max());
  EXPECT_EQ(of_values<double>(stream, values, Reduction::sum), 1000 * 0x1p63);
  values.resize(2000, Signed::min());
  EXPECT_EQ(of_values<int>(stream, values, Reduction::sum), -1000);
  EXPECT_EQ(of_values<std::uint64_t>(stream, std::vector<std::uint64_t>{~0ULL, 2}, Reduction::sum), ~0ULL);
}

}  // namespace
}  // namespace faltung::test
