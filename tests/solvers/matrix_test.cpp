// Seeded calls with walls, banks and upsampling, their adjoints and their weight gradients, against their matrices.
#include "solvers/matrix.hpp"

#include <algorithm>
#include <span>

#include "support/fixture.hpp"
#include "support/with_filter.hpp"

namespace faltung::test {
namespace {

/// The adjoint of a case, for a cotangent.
Case adjoint_of(Case c, const Array& cotangent) {
  c.input = cotangent;
  c.options.adjoint = true;
  std::swap(c.input_layout, c.output_layout);
  return c;
}

Array run(Target& target, Case c, const Array& before) {
  c.before = before;
  Staged staged(target, c, before.extents());
  if (c.planned) {
    const auto plan = staged.plan();
    staged.spoil_weights();
    target.run(*plan, staged.input.view(), staged.output.view());
  } else {
    staged.call();
  }
  return staged.output.read();
}

Array run_as_step(Target& target, const Case& c, const Array& before) {
  Staged staged(target, c, before.extents());
  const Target::Step step = [&](const std::vector<Expr>& x) {
    const Expr y = with_filter(staged.filter, [&](const auto& weights) {
      return c.op == Op::correlate ? correlate(x[0] + 0, weights, c.options) : convolve(x[0] + 0, weights, c.options);
    });
    return std::vector{y + 0};
  };
  target.evaluate(step, {staged.input.view()}, {staged.output.view()});
  return staged.output.read();
}

Value dot(const Array& a, const Array& b) {
  Value sum = 0;
  for (Index n = 0; n < a.size(); ++n) sum += std::conj(a[n]) * b[n];
  return sum;
}

class Matrices : public OnTarget {
 protected:
  /// `fault(target, case, its matrix, dice)` is empty for all of some drawn cases.
  template <class Fault>
  void hold(Index count, bool affine, const Fault& fault, Index longest = 9) {
    const std::uint64_t first = first_seed();
    count = (kind().specialize == Specialize::always ? count / 10 : sanitized ? count / 5 : count) * rounds();
    const auto faults = faults_among(kind(), count, [&](Target& target, Index n) {
      Case c = draw_for_solvers(first + n, affine, longest);
      Random dice(first + n);
      std::string found;
      try {
        found = fault(target, c, Matrix(c, c.input.extents()), dice);
      } catch (const Error& error) {
        found = error.what();
      }
      return found.empty() ? found : found + "\n    in " + describe(c);
    });
    for (const std::string& found : std::span(faults).first(std::min<std::size_t>(faults.size(), 5)))
      ADD_FAILURE() << found;
    EXPECT_EQ(faults.size(), 0U);
  }

  static Array old_output(const Case& c, const Indices& extents, Random& dice) {
    return dice.integers(*c.output_type, extents, -3, 3);
  }
};

TEST_P(Matrices, GiveTheOutputsOfCalls) {
  hold(300, true, [](Target& target, const Case& c, const Matrix& matrix, Random& dice) {
    const Array before = old_output(c, matrix.outputs(), dice);
    return difference(run(target, c, before), matrix.applied(c.input, before));
  });
}

/// Long rows are tiled, and a tile may know the walls itself.
TEST_P(Matrices, GiveTheOutputsOfCallsOnLongerAxes) {
  hold(
      40, true,
      [](Target& target, const Case& c, const Matrix& matrix, Random& dice) {
        const Array before = old_output(c, matrix.outputs(), dice);
        return difference(run(target, c, before), matrix.applied(c.input, before));
      },
      30);
}

TEST_P(Matrices, TransposedGiveThoseOfAdjoints) {
  hold(300, true, [](Target& target, const Case& c, const Matrix& matrix, Random& dice) {
    const Array cotangent = dice.integers(c.input.type(), matrix.outputs(), -3, 3);
    const Array before = old_output(c, c.input.extents(), dice);
    return difference(run(target, adjoint_of(c, cotangent), before), matrix.adjoint(cotangent, before));
  });
}

TEST_P(Matrices, GiveThoseOfFiltersInSteps) {
  hold(120, true, [](Target& target, Case& c, const Matrix& matrix, Random& dice) {
    c.options.beta = 0;
    c.options.window = {};
    const Array before = old_output(c, matrix.outputs(), dice);
    return difference(run_as_step(target, c, before), matrix.applied(c.input, before));
  });
}

TEST_P(Matrices, GiveThoseOfWallsWhoseValuesAreInputs) {
  hold(120, true, [](Target& target, Case& c, const Matrix& matrix, Random& dice) {
    c.options.beta = 0;
    c.options.window = {};
    if (std::ranges::any_of(c.options.upsample, [](Index factor) { return factor > 1; })) return std::string();
    const Array before = old_output(c, matrix.outputs(), dice);
    Staged staged(target, c, before.extents());
    const Target::Step step = [&](const std::vector<Expr>& x) {
      Options options = c.options;
      for (Sides& sides : options.boundary) {
        const auto varied = [&](Boundary side, const detail::Beyond& beyond) {
          return beyond.kind == detail::Beyond::Kind::value ? wall(side, x[1] + beyond.value.integer())
                                                            : detail::Wall(side, beyond);
        };
        sides = {varied(sides.low, sides.beyond[0]), varied(sides.high, sides.beyond[1])};
      }
      return std::vector{with_filter(staged.filter, [&](const auto& weights) {
        return c.op == Op::correlate ? correlate(x[0], weights, options) : convolve(x[0], weights, options);
      })};
    };
    target.evaluate(step, {staged.input.view(), 0}, {staged.output.view()});
    return difference(staged.output.read(), matrix.applied(c.input, before));
  });
}

TEST_P(Matrices, TransposedGiveThePullbacksOfFilters) {
  hold(150, true, [](Target& target, Case& c, const Matrix& matrix, Random& dice) {
    if (is_integral(c.input.type())) return std::string();
    c.options.beta = 0;
    c.options.window = {};
    const Array cotangent = dice.integers(sum_type_of(c), matrix.outputs(), -3, 3);
    const Array before(is_complex(c.input.type()) ? Type::complex128 : Type::float64, c.input.extents());
    const Staged staged(target, c, matrix.outputs());
    const Placed given(target, cotangent, c.output_layout);
    const Placed gradient(target, before, {}, Role::output);
    const auto filtered = [&](const Expr& x) {
      return with_filter(staged.filter, [&](const auto& weights) {
        return c.op == Op::correlate ? correlate(x, weights, c.options) : convolve(x, weights, c.options);
      });
    };
    target.evaluate(pullback(filtered), {staged.input.view(), given.view()}, {gradient.view()});
    return difference(gradient.read(), matrix.adjoint(cotangent, before));
  });
}

TEST_P(Matrices, GiveWeightGradients) {
  hold(
      500, true,
      [](Target& target, Case& c, const Matrix& matrix, Random& dice) {
        if (c.form != Form::dense || !c.bank_axes.empty()) return std::string();
        c.op = Op::correlate;
        const Matrix own(c, c.input.extents());
        if (own.outputs() != matrix.outputs() || !own.is_valid()) return std::string();
        const Type type = is_complex(sum_type_of(c)) ? Type::complex128 : dice.one_of({Type::float64, Type::float32});
        const Array cotangent = dice.integers(type, own.outputs(), -3, 3);
        const Array before = dice.integers(is_complex(type) ? type : Type::float64, c.weights[0].extents(), -3, 3);
        const Placed x(target, c.input, c.input_layout);
        const Placed dy(target, cotangent, c.output_layout);
        const Placed dw(target, before, c.weight_layouts[0], Role::output);
        target.weight_gradient(x.view(), dy.view(), dw.view(), c.options);
        return difference(dw.read(), own.weight_gradient(c.input, cotangent, before));
      },
      14);
}

/// Long filters go through passes, parts and FFT.
TEST_P(Matrices, OfLargeCallsPassTheDotProductTest) {
  target().chooses_methods = true;
  const Index side = sanitized ? 90 : 300;
  for (const Sides& sides : {Sides(Boundary::reflect), Sides(Boundary::nearest, Boundary::odd_mirror),
                             Sides(Boundary::wrap), Sides(extrapolate(1), Boundary::mirror)}) {
    for (const Form form : {Form::dense, Form::separable, Form::star}) {
      const Type type = random.one_of({Type::float64, Type::complex128});
      const Index taps = random.one_of({3, 8, sanitized || kind().engine == Engine::portable ? 11 : 31});
      Case c{.input = random.reals(type, {side, side + 3}),
             .options = {.axes = {0, 1},
                         .boundary = sides,
                         .anchor = taps / 2,
                         .stride = {random.between(1, 3), 1},
                         .upsample = {1, random.between(1, 2)}},
             .form = form};
      c.weights.assign(form == Form::dense ? 1 : 2,
                       random.reals(type, form == Form::dense ? Indices{taps, taps} : Indices(taps)));
      const Array y = random.reals(type, Matrix(c, c.input.extents()).outputs());
      const Value forward = dot(y, run(target(), c, y));
      const Value backward = dot(run(target(), adjoint_of(c, y), c.input), c.input);
      EXPECT_LT(std::abs(forward - backward), 1e-13 * static_cast<double>(side * side * taps * taps)) << describe(c);
    }
  }
}

FALTUNG_TEST_ON(all, Matrices);

}  // namespace
}  // namespace faltung::test
