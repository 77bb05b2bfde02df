// Sizes at the ends of what can be asked for: each gives its result or an Error at once.
#include "support/fixture.hpp"

namespace faltung::test {
namespace {

class Extremes : public OnTarget {};

TEST_P(Extremes, PassesThatNoMemoryHolds) {
  Case c{.input = Array(Type::float32, {1, 1, 1, 1, 1, 1, 1, 1}, 1),
         .weights = std::vector(8, Array(Type::float32, 1024, 1)),
         .form = Form::separable};
  EXPECT_LE(Staged(target(), c).plan()->workspace_bytes(), 1024);
  c.options.fill = 1;
  EXPECT_TRUE(gives(c, Array(Type::float32, c.input.extents(), 0x1p80L)));
  c.options.boundary = Sides(Boundary::odd_reflect, Boundary::constant);  // so that the first pass extends all axes
  EXPECT_TRUE(throws(ErrorCode::out_of_memory, {"workspace"}, [&] { Staged(target(), c).call(); }));
}

TEST_P(Extremes, ALimitThatWouldCutTheWorkToCrumbs) {
  const Array ones(Type::float32, 1'000'000, 1);
  const Placed x(target(), ones, {}, Role::output);
  const Placed w(target(), Array(Type::float32, 3, 1), {}, Role::host_input);
  EXPECT_TRUE(throws(ErrorCode::out_of_memory, {"workspace_limit"},
                     [&] { target().call(Op::correlate, x.view(), {{w.view()}}, x.view(), {.workspace_limit = 64}); }));
  EXPECT_TRUE(equal(x.read(), ones));
}

FALTUNG_TEST_ON(all, Extremes);

}  // namespace
}  // namespace faltung::test
