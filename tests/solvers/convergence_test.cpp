// Manufactured solutions converge at the design order of their walls and grids.
#include <cmath>
#include <functional>
#include <numbers>

#include "support/fixture.hpp"

namespace faltung::test {
namespace {

double solution(double x) { return std::exp(x) * std::sin(3 * x + 0.4); }
double slope(double x) { return std::exp(x) * (std::sin(3 * x + 0.4) + 3 * std::cos(3 * x + 0.4)); }
double curvature(double x) { return std::exp(x) * (6 * std::cos(3 * x + 0.4) - 8 * std::sin(3 * x + 0.4)); }

using Function = std::function<double(double)>;

Array sampled(const Function& function, const std::vector<double>& grid) {
  Array values(Type::float64, std::ssize(grid));
  for (Index n = 0; n < values.size(); ++n) values.set(n, function(grid[n]));
  return values;
}

/// The centres of n cells of the unit interval.
std::vector<double> centres(Index n) {
  std::vector<double> grid(n);
  for (Index i = 0; i < n; ++i) grid[i] = (static_cast<double>(i) + 0.5) / static_cast<double>(n);
  return grid;
}

double largest_error(const Array& found, const Array& exact) {
  long double error = 0;
  for (Index n = 0; n < exact.size(); ++n) error = std::max(error, std::abs(found[n] - exact[n]));
  return static_cast<double>(error);
}

class Convergence : public OnTarget {
 protected:
  Array applied(Case c, const Array& input) {
    c.input = input;
    Staged staged(target(), c, input.extents());
    staged.call();
    return staged.output.read();
  }

  /// The u that a call of three taps turns into `sources`. Its matrix is found by probing it, and is tridiagonal.
  Array solved(const Case& c, const Array& sources) {
    const Index n = sources.size();
    const Array constant = applied(c, Array(Type::float64, n));
    std::vector<Array> probes;
    for (Index first = 0; first < 3; ++first) {
      Array comb(Type::float64, n);
      for (Index i = first; i < n; i += 3) comb.set(i, 1);
      probes.push_back(applied(c, comb));
    }
    const auto entry = [&](Index row, Index column) {
      return column < 0 || column >= n ? 0 : (probes[column % 3][row] - constant[row]).real();
    };
    std::vector<long double> upper(n + 1);
    std::vector<long double> right(n + 1);
    for (Index i = 0; i < n; ++i) {
      const long double pivot = entry(i, i) - entry(i, i - 1) * upper[i];
      upper[i + 1] = entry(i, i + 1) / pivot;
      right[i + 1] = ((sources[i] - constant[i]).real() - entry(i, i - 1) * right[i]) / pivot;
    }
    Array u(Type::float64, n);
    for (Index i = n - 1; i >= 0; --i) u.set(i, right[i + 1] - (i + 1 < n ? upper[i + 1] * u[i + 1].real() : 0));
    return u;
  }

  static double order_of(const std::function<double(Index)>& error) { return std::log2(error(64) / error(128)); }

  double order_of_poisson(const std::function<Sides(double)>& sides) {
    return order_of([&](Index n) {
      const double h = 1 / static_cast<double>(n);
      const Case c{.weights = {Array::line({1, -2, 1}, Type::float64)},
                   .options = {.boundary = sides(h), .alpha = 1 / (h * h)}};
      return largest_error(solved(c, sampled(curvature, centres(n))), sampled(solution, centres(n)));
    });
  }
};

TEST_P(Convergence, IsOfSecondOrderBetweenDirichletWalls) {
  EXPECT_NEAR(order_of_poisson([](double /*h*/) {
                return Sides{wall(Boundary::odd_reflect, solution(0)), wall(Boundary::odd_reflect, solution(1))};
              }),
              2, 0.1);
}

TEST_P(Convergence, IsOfSecondOrderWithANeumannWall) {
  EXPECT_NEAR(order_of_poisson([](double h) {
                return Sides{wall(Boundary::reflect, -slope(0) * h), wall(Boundary::odd_reflect, solution(1))};
              }),
              2, 0.1);
  EXPECT_NEAR(order_of_poisson([](double h) {
                return Sides{wall(Boundary::odd_reflect, solution(0)), wall(Boundary::reflect, slope(1) * h)};
              }),
              2, 0.1);
}

TEST_P(Convergence, OfAOneSidedDerivativeIsOfItsDegree) {
  for (const int degree : {1, 2, 3, 4}) {
    const auto error = [&](Index n) {
      const Case c{.weights = {Array::line({1, -8, 0, 8, -1}, Type::float64)},
                   .options = {.boundary = extrapolate(degree), .alpha = static_cast<double>(n) / 12}};
      return largest_error(applied(c, sampled(solution, centres(n))), sampled(slope, centres(n)));
    };
    EXPECT_NEAR(order_of(error), degree, 0.2);
  }
}

TEST_P(Convergence, IsOfSecondOrderOnAStretchedGrid) {
  const auto stretched = [](double s) { return s - 0.6 * std::sin(2 * std::numbers::pi * s) / (2 * std::numbers::pi); };
  const auto error = [&](Index n) {
    const double h = 1 / static_cast<double>(n);
    std::vector<double> grid = centres(n);
    Array rows(Type::float64, {n, 3});
    for (Index i = 0; i < n; ++i) {
      const double before = stretched(grid[i]) - stretched(grid[i] - h);
      const double after = stretched(grid[i] + h) - stretched(grid[i]);
      rows.set(3 * i, 2 / (before * (before + after)));
      rows.set(3 * i + 1, -2 / (before * after));
      rows.set(3 * i + 2, 2 / (after * (before + after)));
      grid[i] = stretched(grid[i]);
    }
    const Case c{.weights = {rows},
                 .options = {.boundary = Sides{wall(Boundary::odd_reflect, solution(0)),
                                               wall(Boundary::odd_reflect, solution(1))}},
                 .bank_axes = 0};
    return largest_error(solved(c, sampled(curvature, grid)), sampled(solution, grid));
  };
  EXPECT_NEAR(order_of(error), 2, 0.1);
}

FALTUNG_TEST_ON(all, Convergence);

}  // namespace
}  // namespace faltung::test
