// Method::fft through the public interface, against the reference.
#include <atomic>
#include <thread>

#include "available.hpp"
#include "support/fixture.hpp"
#include "support/geometry.hpp"

namespace faltung::test {
namespace {

bool is_finite(const Value& x) { return std::isfinite(x.real()) && std::isfinite(x.imag()); }

/// The relative error in norm over the finite values below 1e20. It is infinite unless the others agree.
long double error_of(const Array& actual, const Array& expected) {
  long double error = 0;
  long double norm = 0;
  for (Index i = 0; i < expected.size(); ++i) {
    const Value a = actual[i];
    const Value e = expected[i];
    if (is_finite(e) && std::abs(e) < 1e20L) {
      error += std::norm(a - e);
      norm += std::norm(e);
    } else if (!equal(Array::line({a}, Type::complex128), Array::line({e}, Type::complex128), 1e-4)) {
      return infinity;
    }
  }
  return std::sqrt(error / std::max(norm, 1.0L));
}

Case direct_in_doubles(Case c) {
  const Type type = is_complex(c.input.type()) ? Type::complex128 : Type::float64;
  c.input = c.input.as(type);
  c.weights[0] = c.weights[0].as(type);
  c.options.method = Method::direct;
  return c;
}

class Fft : public OnFftTarget {
 protected:
  Case dense(Type type, const Indices& extents, const Indices& taps, Options options = {}) {
    options.method = Method::fft;
    return {.input = random.reals(type, extents), .weights = {random.reals(type, taps)}, .options = options};
  }

  testing::AssertionResult is_close(const Case& c) { return is_close(c, reference(c)); }

  /// The reference would take minutes here, and its long chains in float err more than FFT does.
  testing::AssertionResult is_close_to_direct_doubles(const Case& c) {
    return is_close(c, result_of(*all_targets().front().open(), direct_in_doubles(c)));
  }

  testing::AssertionResult is_close(const Case& c, const Array& expected) {
    const bool narrow = expected.type() == Type::half || expected.type() == Type::bfloat16;
    const bool doubles = has_doubles(expected.type()) && has_doubles(c.input.type());
    const long double error = error_of(result_of(target(), c), expected);
    if (error <= (narrow ? 1e-2 : doubles ? 1e-13 : 1e-5)) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "the relative error is " << static_cast<double>(error) << " in "
                                       << to_string(c);
  }

  /// Each case of other types compiles a kernel where that is allowed.
  void check_random(Index count, const Mix& mix) {
    count = (kind().specialize == Specialize::always ? 2 : count) * rounds();
    for (std::uint64_t seed = first_seed(); count > 0; ++seed) {
      Case c = random_case(seed, mix);
      if (c.form == Form::star || c.form == Form::sparse || is_integral(c.output_type.value_or(c.input.type())))
        continue;
      if (is_integral(c.input.type()) && is_integral(c.weights[0].type())) continue;
      c.options.method = Method::fft;
      EXPECT_TRUE(is_close(c));
      --count;
    }
  }
};

TEST_P(Fft, RandomProblems) { check_random(40, {.ranks = {1, 5}, .samples = 20'000, .work = 300'000, .extras = 0.3}); }

TEST_P(Fft, RandomProblemsOfAnyTypeAndRank) {
  check_random(30,
               {.ranks = {1, 9}, .filtered = {1, 6}, .samples = 8000, .work = 200'000, .types = 0.8, .extras = 0.3});
}

TEST_P(Fft, LargeFiltersAreAccurate) {
  for (const Case& c : {dense(Type::float32, {30'000}, {1025}, {.boundary = Boundary::reflect}),
                        dense(Type::float32, {200, 300}, {63, 63}, {.boundary = Boundary::wrap}),
                        dense(Type::float64, {100, 150}, {31, 31}),
                        dense(Type::complex64, {100'000}, {70'000}, {.window = {{500, 600}}}),
                        dense(Type::float32, {30, 40, 50}, {15, 15, 15}, {.boundary = Boundary::nearest}),
                        dense(Type::complex128, {20, 9, 30}, {13, 17, 16}, {.extent = Extent::full, .stride = 3})}) {
    EXPECT_TRUE(is_close_to_direct_doubles(c));
  }
}

TEST_P(Fft, ANanReachesOnlyItsFootprint) {
  Case c = dense(Type::float32, {100'000}, {1000});
  c.input.set(43'210, not_a_number);
  const Array result = result_of(target(), c);
  Index nans = 0;
  for (Index i = 0; i < result.size(); ++i) nans += is_finite(result[i]) ? 0 : 1;
  EXPECT_EQ(nans, 1000);
  EXPECT_FALSE(is_finite(result[43'210 - 499]) || is_finite(result[43'210 + 500]));
}

TEST_P(Fft, WildSamplesSpoilNoOtherOutput) {
  for (const long double wild : {not_a_number, infinity, -infinity, 1e37L}) {
    for (Case c : {dense(Type::float32, {3, 40, 50}, {4, 3}, {.axes = {1, 2}, .dilation = 2}),
                   dense(Type::float32, {3, 4, 5, 6, 7}, {2, 2, 2, 2, 2}, {.beta = 2})}) {
      c.before = random.reals(Type::float32, c.input.extents());
      c.input.set(c.input.size() / 2, wild);
      EXPECT_TRUE(is_close(c));
    }
  }
}

TEST_P(Fft, FewTapsAlongTheSlowestAxisAreSummedPlaneByPlane) {
  if (!kind().on_gpu) GTEST_SKIP() << "only the vendor's transforms take planes";
  Case bank = dense(Type::float32, {3, 24, 150, 160}, {3, 5, 41, 45}, {.axes = {1, 2, 3}});
  bank.form = Form::bank;
  for (Case c : {dense(Type::float32, {70, 150, 160}, {5, 41, 45}, {.boundary = Boundary::odd_mirror}), bank}) {
    c.input.set(c.input.size() / 5, not_a_number);
    c.input.set(c.input.size() * 4 / 5 + 75 * 160 + 80, 1e37L);
    EXPECT_NE(Staged(target(), c).plan()->describe().find("fft of planes"), std::string::npos);
    EXPECT_TRUE(is_close(c, result_of(target(), direct_in_doubles(c))));
  }
}

TEST_P(Fft, WeightsThatAreNotFiniteAreSummedDirectly) {
  Case c = dense(Type::float32, {500}, {9});
  c.weights[0].set(3, infinity);
  EXPECT_TRUE(is_close(c));
}

TEST_P(Fft, WorksInPlaceWithinALimit) {
  Case c = dense(Type::float32, {300, 200}, {3, 4}, {.boundary = Boundary::mirror});
  const Array expected = reference(c);
  for (const std::size_t limit : {Options().workspace_limit, std::size_t{100'000}}) {
    c.options.workspace_limit = limit;
    const Staged apart(target(), c);
    const Placed both(target(), c.input, {}, Role::output);
    const auto plan = target().plan(c.op, both.view(), apart.filter, both.view(), c.options);
    EXPECT_LE(plan->workspace_bytes(), std::min<std::size_t>(limit, 3 * 4 * c.input.size()));
    target().run(*plan, both.view(), both.view());
    EXPECT_LE(error_of(both.read(), expected), 1e-5);
  }
}

TEST_P(Fft, LargeTilesKeepToTheWorkspace) {
  Case c = dense(Type::float32, {1'000'000}, {100'000}, {.stride = 20'000});
  EXPECT_LE(Staged(target(), c).plan()->workspace_bytes(), 3 * 4 * c.input.size());
  c.options.workspace_limit = 2'500'000;
  c.planned = true;
  EXPECT_LE(Staged(target(), c).plan()->workspace_bytes(), c.options.workspace_limit);
  EXPECT_TRUE(is_close_to_direct_doubles(c));

  c = dense(Type::float32, {300'000}, {200'000}, {.workspace_limit = 1000});
  EXPECT_TRUE(throws(ErrorCode::out_of_memory, {"workspace_limit", "1000"}, [&] { Staged(target(), c).call(); }));
}

TEST_P(Fft, RoundsAndSaturatesIntegerOutputs) {
  target().chooses_methods = true;
  for (const Method method : {Method::fft, Method::automatic}) {
    Case c{.input = random.integers(Type::int16, {150, 170}), .weights = {random.integers(Type::float32, {25, 23})}};
    c.options = {.boundary = Boundary::reflect, .method = method};
    for (const Type type : {Type::int16, Type::uint8}) {
      c.output_type = type;
      EXPECT_TRUE(matches_reference(c));
    }
  }
}

TEST_P(Fft, AutomaticStaysDirectWhereTheHaloDwarfsTheOutputs) {
  target().chooses_methods = true;
  const auto is_by_fft = [&](const Indices& extents) {
    Case c = dense(Type::float32, extents, {31, 31}, {.axes = {1, 2}, .specialize = Specialize::never});
    c.options.method = Method::automatic;
    return Staged(target(), c).plan()->describe().find("method: fft") != std::string::npos;
  };
  EXPECT_TRUE(is_by_fft({2, 1024, 1024}));
  EXPECT_FALSE(is_by_fft({32768, 8, 8}));
}

TEST_P(Fft, RefusesWhatItCannotServe) {
  const auto refuses = [&](const Case& c, const std::string& word) {
    return throws(ErrorCode::unsupported, {"fft", word}, [&] { Staged(target(), c).call(); });
  };
  Case c = dense(Type::float32, {50}, {5});
  c.form = Form::sparse;
  EXPECT_TRUE(refuses(c, "sparse"));
  c = dense(Type::float32, {50}, {5});
  c.input = c.input.as(Type::int8);
  c.weights[0] = c.weights[0].as(Type::int8);
  EXPECT_TRUE(refuses(c, "integers"));
}

TEST_P(Fft, PlansOnManyThreadsAtOnce) {
  if (!kind().is_stream) GTEST_SKIP() << "an execution space is one instance";
  std::atomic<int> right = 0;
  std::vector<std::thread> threads;
  for (Index t = 0; t < 4; ++t) {
    threads.emplace_back([&, c = dense(Type::float32, {300 + 700 * t}, {11 + 9 * t})] {
      right += error_of(result_of(*kind().open(), c), reference(c)) <= 1e-5 ? 1 : 0;
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(right, 4);
}

FALTUNG_TEST_ON(all, Fft);

}  // namespace
}  // namespace faltung::test
