// On larger arrays than a Matrix can serve, a GPU has kernels of their own for walls, banks and upsampling. They give
// the outputs of the host.
#include "solvers/matrix.hpp"
#include "support/fixture.hpp"

namespace faltung::test {
namespace {

/// Its sums are exact, and its arrays contiguous.
Case volume(Random& random, Form form, const Indices& taps, const Indices& leading = {}) {
  const Type type = random.one_of({Type::float32, Type::float64});
  Case c{.input = random.integers(type, {19, 22, random.one_of({67, 136})}, -3, 3), .form = form, .planned = true};
  Indices box;
  for (const Index axis : leading) box.push_back(c.input.extents()[axis]);
  for (const Index count : taps) {
    Indices own = box;
    (form == Form::dense ? box : own).push_back(count);
    if (form != Form::dense) c.weights.push_back(random.integers(type, own, -2, 2));
  }
  if (form == Form::dense) c.weights.push_back(random.integers(type, box, -2, 2));
  c.bank_axes = leading;
  c.options.axes = {0, 1, 2};
  return c;
}

detail::Wall any_wall(Random& random, bool extrapolates) {
  const auto boundary = static_cast<Boundary>(random.between(0, static_cast<Index>(Boundary::odd_mirror)));
  return boundary != Boundary::nearest ? wall(boundary, random.between(-3, 3)) : extrapolate(extrapolates ? 3 : 0);
}

class Volumes : public OnTarget {
 protected:
  void hold(Index count, const std::function<Case(Random&, Index)>& draw) {
    const std::uint64_t seed = first_seed();
    const auto faults = faults_among(kind(), count * rounds(), [&](Target& where, Index n) {
      Random dice(seed + n);
      const Case c = draw(dice, n);
      const auto result_on = [&](Target& each) {
        const Staged shape(each, c, 0);
        Staged staged(each, c, library_extents(shape.input.view(), shape.filter, c.options));
        each.run(*staged.plan(), staged.input.view(), staged.output.view());
        return staged.output.read();
      };
      const std::string fault = difference(result_on(where), result_on(*all_targets().front().open()));
      return fault.empty() ? fault : fault + "\n    in " + describe(c);
    });
    for (const std::string& fault : faults) ADD_FAILURE() << fault;
  }
};

TEST_P(Volumes, HaveWalls) {
  hold(16, [](Random& dice, Index n) {
    Case c = n % 2 == 0 ? volume(dice, Form::dense, {3, 2, 3}) : volume(dice, Form::star, {5, 3, 5});
    c.options.boundary = {};
    for (int a = 0; a < 3; ++a) {
      const detail::Wall low = any_wall(dice, n % 4 < 2);
      c.options.boundary.push_back({low, any_wall(dice, n % 4 < 2)});
    }
    c.options.axes = dice.permutation(3);
    return c;
  });
}

TEST_P(Volumes, HaveBanks) {
  hold(12, [](Random& dice, Index n) {
    const Indices along = n % 4 == 3 ? Indices{0, 1} : Indices(n % 4);
    Case c = volume(dice, n % 3 == 0 ? Form::star : Form::dense, {3, 3, 2}, along);
    c.options.boundary = static_cast<Boundary>(dice.between(0, static_cast<Index>(Boundary::wrap)));
    return c;
  });
}

TEST_P(Volumes, AreUpsampled) {
  hold(6, [](Random& dice, Index n) {
    Case c = volume(dice, n % 2 == 0 ? Form::dense : Form::separable, {3, 2, 4});
    c.options.upsample = {2, 1, dice.between(2, 3)};
    c.options.stride = {1, 2, dice.between(1, 2)};
    if (n % 3 == 2)
      c = {.input = dice.integers(Type::float64, {3, 2000}),
           .weights = {dice.integers(Type::float64, 47)},
           .options = {.axes = 1, .stride = 3, .upsample = 5}};
    c.options.extent = dice.one_of({Extent::same, Extent::full});
    return c;
  });
}

INSTANTIATE_TEST_SUITE_P(Gpu, Volumes, testing::ValuesIn(target_names(true, Targets::all)), name_of_parameter);

}  // namespace
}  // namespace faltung::test
