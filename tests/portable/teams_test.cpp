// The team functors as the library has them, against the chain of the general sum, bit for bit.
#include <map>

#include "emulated_teams.hpp"

namespace faltung::testing {
namespace {

using namespace detail;
using portable::Kernel;
using enum Form;
constexpr ElementType f32 = ElementType::float32;
constexpr ElementType f64 = ElementType::float64;

/// The other arithmetics would add compile time and no indexing.
template <class Arithmetic>
constexpr bool is_tested =
    is_same<Arithmetic, Plain<float>> || is_same<Arithmetic, Plain<double>> || is_same<Arithmetic, Renormalized<float>>;

portable::TileMap check(const Example& example, const EmulatedTeams& teams, int offset = 0) {
  return with_arithmetic(example.problem, [&]<class Arithmetic>(Tag<Arithmetic>) {
    portable::TileMap tiling;
    if constexpr (is_tested<Arithmetic>) {
      Arrays arrays(example, offset);
      const auto work = portable::standard_work<Arithmetic, true>(example.problem, arrays.operands());
      tiling = run_on<portable::Known<>>(teams, example.problem, work).tiling;
      if (tiling.kernel != Kernel::general) {
        EXPECT_TRUE(arrays.is_right()) << describe(tiling, false);
      }
    }
    return tiling;
  });
}

void expect_kernel(Kernel kernel, const std::vector<Example>& examples) {
  for (std::size_t n = 0; n < examples.size(); ++n) {
    SCOPED_TRACE("example " + std::to_string(n));
    for (const bool reversed : {false, true}) {
      EXPECT_EQ(check(examples[n], {.reversed = reversed}, reversed ? 1 : 0).kernel, kernel);
    }
  }
}

TEST(PortableTeams, TilesTakeLinesImagesAndDeepVolumes) {
  expect_kernel(Kernel::team_tiles, {plain_example(f32, dense, {9000}, {7}),
                                     plain_example(f32, dense, {2, 2500}, {0, 63}, Boundary::odd_reflect),
                                     plain_example(f64, dense, {70, 200}, {15, 0}, Boundary::constant),
                                     plain_example(f32, dense, {130, 210}, {7, 4}, Boundary::wrap),
                                     plain_example(f64, dense, {40, 70}, {15, 15}, Boundary::mirror),
                                     plain_example(f32, dense, {33, 40}, {63, 63}, Boundary::reflect),
                                     plain_example(f32, dense, {6, 23, 23}, {0, 5, 5}),
                                     plain_example(f32, dense, {40, 90, 3}, {5, 5, 0}, Boundary::reflect),
                                     plain_example(f32, separable, {70, 150}, {17, 17}),
                                     plain_example(f32, star, {70, 150}, {9, 6}, Boundary::odd_mirror),
                                     plain_example(f32, sparse, {6, 20, 40}, {3, 4, 5}),
                                     plain_example(f32, dense, {7, 20, 40}, {11, 3, 3}, Boundary::odd_reflect),
                                     plain_example(f64, separable, {7, 20, 40}, {11, 5, 3}, Boundary::constant),
                                     plain_example(f32, star, {7, 20, 40}, {13, 13, 13}, Boundary::wrap)});
}

TEST(PortableTeams, StreamsTakeFewTapsAlongTheSlowestAxis) {
  expect_kernel(Kernel::team_stream, {plain_example(f32, dense, {12, 40, 20}, {5, 5, 0}, Boundary::reflect),
                                      plain_example(f32, star, {9, 20, 70}, {3, 7, 0}, Boundary::odd_reflect),
                                      plain_example(f64, separable, {9, 20, 70}, {6, 3, 0}, Boundary::mirror),
                                      plain_example(f64, dense, {9, 70, 100}, {3, 3, 3}, Boundary::odd_mirror),
                                      plain_example(f32, dense, {6, 36, 70}, {7, 7, 7}, Boundary::constant),
                                      plain_example(f32, dense, {40, 12, 12}, {2, 3, 9}),
                                      plain_example(f32, star, {12, 70, 100}, {9, 9, 9}, Boundary::wrap),
                                      plain_example(f64, star, {12, 20, 70}, {9, 9, 9}),
                                      plain_example(f64, star, {5, 20, 70}, {3, 3, 3}, Boundary::constant),
                                      plain_example(f32, separable, {8, 40, 70}, {9, 9, 9}, Boundary::odd_reflect),
                                      plain_example(f64, separable, {8, 40, 70}, {5, 5, 5}, Boundary::reflect)});
}

TEST(PortableTeams, StreamsTakeTheArmsOfAStarFromAnyAnchor) {
  for (Index centre = 0; centre < 5; ++centre) {
    Example example = plain_example(f32, star, {6, 20, 70}, {5, 5, 5}, Boundary::odd_reflect);
    for (Index a = 0; a < 3; ++a) {
      example.problem.axes[a].centre = (centre + a) % 5;
      example.problem.axes[a].origin = -example.problem.axes[a].centre;
    }
    expect_kernel(Kernel::team_stream, {example});
  }
}

TEST(PortableTeams, WhatDoesNotFitIsLeftToTheGeneralFunctor) {
  expect_kernel(Kernel::general,
                {plain_example(f32, dense, {3, 3, 4, 5}, {3, 3, 3, 3}), plain_example(f64, dense, {3000}, {5000}),
                 plain_example(f32, dense, {50, 2}, {3, 9}, Boundary::reflect)});
}

#if !defined(KOKKOS_ENABLE_CUDA) && !defined(KOKKOS_ENABLE_HIP)  // which need a GPU to start
TEST(PortableTeams, RunInTheTeamScratchOfAHostSpace) {
  setenv("OMP_PROC_BIND", "false", 0);  // Kokkos warns if it is not set
  const Kokkos::ScopeGuard kokkos;
  const Kokkos::DefaultHostExecutionSpace space;
  const Example example = plain_example(f32, separable, {30, 50}, {5, 3}, Boundary::odd_mirror);
  Arrays arrays(example, 0);
  const auto work = portable::standard_work<Plain<float>, true>(example.problem, arrays.operands());
  const portable::KokkosTeams<Kokkos::DefaultHostExecutionSpace> teams{space};
  EXPECT_EQ(run_on<portable::Known<>>(teams, example.problem, work).tiling.kernel, Kernel::team_tiles);
  EXPECT_TRUE(arrays.is_right());
}
#endif

TEST(PortableTeams, RandomProblemsHaveTheBitsOfTheGeneralSum) {
  std::map<Kernel, int> runs;
  for (unsigned seed = 0; seed < 700 && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    const EmulatedTeams teams{.reversed = seed % 2 == 1,
                              .threads = seed % 5 < 3 ? 256 : 32,
                              .scratch = seed % 7 == 0 ? 8'000 : 40'000,
                              .workers = seed % 3 == 0 ? 1 : 100'000};
    ++runs[check(random_example(seed, seed % 4 == 0), teams, static_cast<int>(seed % 3)).kernel];
  }
  EXPECT_GT(runs[Kernel::team_tiles], 250);
  EXPECT_GT(runs[Kernel::team_stream], 10);
}

}  // namespace
}  // namespace faltung::testing
