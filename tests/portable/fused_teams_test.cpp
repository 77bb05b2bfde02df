// The team functors as a fused call has them: with static taps, a source and a sink.
#include <faltung/detail/kokkos/functor_operands.hpp>

#include "emulated_teams.hpp"

namespace faltung::testing {
namespace {

using namespace detail;
using portable::Kernel;
using portable::Known;
using enum Form;

using Volume = Kokkos::View<float***, Kokkos::LayoutRight, Kokkos::HostSpace>;

/// An array behind functors, which count the indices that are out of range.
struct Indexed {
  float* data;
  int* faults;
  Index extents[3];
  Index strides[3];

  KOKKOS_FUNCTION float& operator()(Index i, Index j, Index k) const {
    if (i < 0 || i >= extents[0] || j < 0 || j >= extents[1] || k < 0 || k >= extents[2]) {
      ++*faults;
      return *data;
    }
    return data[i * strides[0] + j * strides[1] + k * strides[2]];
  }
  KOKKOS_FUNCTION void operator()(Index i, Index j, Index k, float sum) const { (*this)(i, j, k) = sum; }
};

/// With `rotated`, the caller's axes are in another order than the Problem's, so that no axis is the expected one.
template <class Shape>
Ran check(Example example, bool rotated) {
  Problem& problem = example.problem;
  for (int a = 0; a < 3; ++a) problem.axes[a].user_axis = rotated ? (a + 1) % 3 : a;
  Arrays arrays(example, 0);
  const Operands operands = arrays.operands();
  int faults = 0;
  Indexed input{static_cast<float*>(const_cast<void*>(operands.input)), &faults, {}, {}};
  Indexed output{static_cast<float*>(operands.output), &faults, {}, {}};
  for (int a = 0; a < 3; ++a) {
    const Axis& axis = problem.axes[a];
    input.extents[axis.user_axis] = output.extents[axis.user_axis] = axis.input_extent;
    input.strides[axis.user_axis] = output.strides[axis.user_axis] = axis.input_stride;
  }
  using Source = portable::SourceInput<float, Volume, Indexed>;
  using Sink = portable::SinkOutput<float, float, Scaling<float>, Volume, Indexed>;
  using Output = portable::StageableOutput<float, Sink>;
  const portable::Work<Plain<float>, Source, Output> work{
      {input, {}},
      {Sink{output, Scaling<float>::of(problem.alpha, problem.beta), {}}, nullptr},
      static_cast<const float*>(operands.weights),
      0};
  const Ran ran = run_on<Shape>(EmulatedTeams{.reversed = rotated}, problem, work);
  EXPECT_TRUE(arrays.is_right()) << describe(ran.tiling, ran.static_taps);
  EXPECT_EQ(faults, 0);
  return ran;
}

template <class Shape>
void expect(Kernel kernel, bool static_taps, Form form, const std::vector<Index>& taps) {
  for (const bool rotated : {false, true}) {
    const Boundary boundary = rotated ? Boundary::odd_mirror : Boundary::constant;
    const Ran ran = check<Shape>(plain_example(ElementType::float32, form, {7, 70, 102}, taps, boundary), rotated);
    EXPECT_EQ(ran.tiling.kernel, kernel);
    EXPECT_EQ(ran.static_taps, static_taps);
  }
}

TEST(PortableFusedTeams, AStarWithStaticArmsStreams) {
  using Wave = Known<true, star, 3, 9, 9, 9>;
  expect<Wave>(Kernel::team_stream, true, star, {9, 9, 9});
  expect<Known<true, star, 3, 4, 0, 3>>(Kernel::team_stream, true, star, {4, 5, 3});
}

TEST(PortableFusedTeams, TapsInAnotherOrderFallBackToRunTimeExtents) {
  expect<Known<true, star, 3, 4, 0, 3>>(Kernel::team_tiles, false, star, {3, 5, 4});
  expect<Known<true, dense, 2, 0, 3, 5>>(Kernel::team_tiles, false, dense, {0, 5, 3});
  expect<Known<true, dense, 2, 0, 3, 5>>(Kernel::team_tiles, false, dense, {3, 5, 0});
}

TEST(PortableFusedTeams, DenseFiltersWithStaticTaps) {
  expect<Known<true, dense, 3, 3, 3, 3>>(Kernel::team_stream, true, dense, {3, 3, 3});
  expect<Known<true, dense, 2, 0, 3, 5>>(Kernel::team_tiles, true, dense, {0, 3, 5});
}

TEST(PortableFusedTeams, SeparableFiltersWithStaticTaps) {
  expect<Known<true, separable, 3, 5, 5, 5>>(Kernel::team_stream, true, separable, {5, 5, 5});
  expect<Known<true, separable, 2, 0, 7, 21>>(Kernel::team_tiles, true, separable, {7, 0, 21});
}

}  // namespace
}  // namespace faltung::testing
