#include "steps.hpp"

#include <cmath>
#include <span>

#include <faltung/gaussian.hpp>

namespace bench {
namespace {

using faltung::Index;

/// Its derivative is for `correlate`.
Taps gaussian(double sigma, int radius, bool derivative = false) {
  const auto bell = faltung::gaussian(sigma, derivative ? 1 : 0, radius);
  const std::span taps(bell.data(), bell.buffer().size());
  return {taps.rbegin(), taps.rend()};
}

Taps second(int order) {
  if (order == 2) return {1, -2, 1};
  if (order == 4) return {-1. / 12, 4. / 3, -2.5, 4. / 3, -1. / 12};
  if (order == 6) return {1. / 90, -3. / 20, 1.5, -49. / 18, 1.5, -3. / 20, 1. / 90};
  return {-1. / 560, 8. / 315, -0.2, 1.6, -205. / 72, 1.6, -0.2, 8. / 315, -1. / 560};
}

Taps first(int order) {
  if (order == 2) return {-0.5, 0, 0.5};
  if (order == 4) return {1. / 12, -2. / 3, 0, 2. / 3, -1. / 12};
  return {-1. / 60, 0.15, -0.75, 0, 0.75, -0.15, 1. / 60};
}

Exprs wave(Filters& f, const Exprs& x) { return {2 * x[0] - x[1] + x[2] * f.star(x[0], second(8))}; }

Exprs gradient(Filters& f, const Exprs& x) {
  return {f.line(x[0], first(4), 0), f.line(x[0], first(4), 1), f.line(x[0], first(4), 2)};
}

Exprs divergence(Filters& f, const Exprs& x) { return {f.ahead(x[0], 0) + f.ahead(x[1], 1) + f.ahead(x[2], 2)}; }

Exprs advection(Filters& f, const Exprs& x) {
  const auto along = [&](int a) { return x[1 + a] * f.line(x[0], first(6), a); };
  const Expr carried = along(0) + along(1) + along(2);
  return {x[0] + 0.01 * (0.1 * f.star(x[0], second(6)) - carried)};
}

/// The residual of div(k grad u) = rhs, with k averaged onto the faces.
Exprs poisson(Filters& f, const Exprs& x) {
  const auto along = [&](int a) { return f.behind(f.line(x[1], {0.5, 0.5}, a, 0) * f.ahead(x[0], a), a); };
  return {x[2] - (along(0) + along(1) + along(2))};
}

/// Yee's scheme: H from E, and then E from the new H.
Exprs maxwell(Filters& f, const Exprs& x) {
  Exprs next = x;
  const auto curl = [&](auto difference, const Expr* v, int a) {
    return (f.*difference)(v[(a + 2) % 3], (a + 1) % 3) - (f.*difference)(v[(a + 1) % 3], (a + 2) % 3);
  };
  for (int a = 0; a < 3; ++a) next[3 + a] -= 0.5 * curl(&Filters::ahead, x.data(), a);
  for (int a = 0; a < 3; ++a) next[a] += 0.5 * curl(&Filters::behind, next.data() + 3, a);
  return next;
}

/// A weather model's diffusion of fourth order, with limited fluxes. Axis 0 is the level.
Exprs horizontal_diffusion(Filters& f, const Exprs& x) {
  const Expr laplacian = -1 * (f.line(x[0], second(2), 1) + f.line(x[0], second(2), 2));
  const auto outflow = [&](int a) {
    const Expr flux = f.ahead(laplacian, a);
    return f.behind(where(flux * f.ahead(x[0], a) > 0, 0, flux), a);
  };
  return {x[0] - x[1] * (outflow(1) + outflow(2))};
}

Exprs gray_scott(Filters& f, const Exprs& x) {
  const auto diffused = [&](const Expr& u) {
    return f.dense(u, {0.05, 0.2, 0.05, 0.2, -1, 0.2, 0.05, 0.2, 0.05}, {3, 3});
  };
  const Expr reaction = x[0] * x[1] * x[1];
  return {x[0] + 0.2 * diffused(x[0]) - reaction + 0.04 * (1 - x[0]),
          x[1] + 0.1 * diffused(x[1]) + reaction - 0.1 * x[1]};
}

Exprs subgrid_stress(Filters& f, const Exprs& x) {
  const auto smooth = [&](const Expr& u) { return f.separable(u, std::vector(3, gaussian(1, 2))); };
  return {smooth(x[0] * x[1]) - smooth(x[0]) * smooth(x[1])};
}

Exprs edges(Filters& f, const Exprs& image) {
  const Expr x = f.separable(image[0], {gaussian(2, 8), gaussian(2, 8, true)});
  const Expr y = f.separable(image[0], {gaussian(2, 8, true), gaussian(2, 8)});
  return {sqrt(x * x + y * y)};
}

Exprs ssim(Filters& f, const Exprs& x) {
  const auto mean = [&](const Expr& u) { return f.separable(u, std::vector(2, gaussian(1.5, 5))); };
  const Expr a = mean(x[0]);
  const Expr b = mean(x[1]);
  const Expr variances = mean(x[0] * x[0] + x[1] * x[1]) - a * a - b * b;
  const Expr covariance = mean(x[0] * x[1]) - a * b;
  return {(2 * a * b + 1e-4) * (2 * covariance + 9e-4) / ((a * a + b * b + 1e-4) * (variances + 9e-4))};
}

Exprs heat(Filters& f, const Exprs& x) { return {x[0] + 0.1 * f.star(x[0], second(2))}; }

Exprs leapfrog(Filters& f, const Exprs& x) { return {2 * x[0] - x[1] + 0.1 * x[2] * f.star(x[0], second(4)), x[0]}; }

/// Its velocity is low enough for many steps to stay finite.
Exprs waves(Filters& f, const Exprs& x) { return {2 * x[0] - x[1] + 0.02 * x[2] * f.star(x[0], second(8)), x[0]}; }

Exprs cahn_hilliard(Filters& f, const Exprs& x) {
  return {x[0] + 0.01 * f.star(x[0] * x[0] * x[0] - x[0] - 0.5 * f.star(x[0], second(2)), second(2))};
}

Exprs shallow_water(Filters& f, const Exprs& x) {
  const auto d = [&](const Expr& u, int a) { return f.line(u, first(2), a); };
  const auto carried = [&](const Expr& u) { return x[1] * d(u, 0) + x[2] * d(u, 1); };
  return {x[0] - 0.01 * (d(x[0] * x[1], 0) + d(x[0] * x[2], 1)), x[1] - 0.01 * (carried(x[1]) + 9.8 * d(x[0], 0)),
          x[2] - 0.01 * (carried(x[2]) + 9.8 * d(x[0], 1))};
}

Exprs vorticity(Filters& f, const Exprs& x) {
  const auto curl = [&](int a, int b) { return f.line(x[b], first(4), a) - f.line(x[a], first(4), b); };
  return {curl(1, 2), curl(2, 0), curl(0, 1)};
}

Exprs unsharp(Filters& f, const Exprs& x) {
  return {min(max(x[0] + 1.5 * (x[0] - f.separable(x[0], std::vector(2, gaussian(1.2, 4)))), 0), 1)};
}

Exprs harris(Filters& f, const Exprs& image) {
  const Expr x = f.dense(image[0], {-1, 0, 1, -2, 0, 2, -1, 0, 1}, {3, 3});
  const Expr y = f.dense(image[0], {-1, -2, -1, 0, 0, 0, 1, 2, 1}, {3, 3});
  const auto mean = [&](const Expr& u) { return f.separable(u, std::vector(2, gaussian(1, 2))); };
  const Expr xx = mean(x * x);
  const Expr xy = mean(x * y);
  const Expr yy = mean(y * y);
  return {xx * yy - xy * xy - 0.04 * (xx + yy) * (xx + yy)};
}

Exprs burgers(Filters& f, const Exprs& x) {
  return {x[0] - 0.01 * f.line(0.5 * x[0] * x[0], first(6), 0) + 0.001 * f.line(x[0], second(6), 0)};
}

Exprs smoother(Filters& f, const Exprs& x) { return {x[0] + 0.03 * (x[1] - f.dense(x[0], Taps(27, -0.1), {3, 3, 3}))}; }

}  // namespace

template <class Apply>
Expr Filters::in_type(const std::vector<Taps>& lists, const faltung::Indices& extents, const Apply& apply) {
  const auto as = [&]<class T>(T) {
    std::vector<std::vector<T>> values;
    std::vector<faltung::Tensor<T>> parts;
    for (const Taps& list : lists) {
      parts.push_back(faltung::tensor(values.emplace_back(list.begin(), list.end()).data(),
                                      extents.empty() ? list.size() : extents));
      taps += std::ssize(list);
    }
    return apply(parts, faltung::Options{.boundary = boundary_});
  };
  return in_double_ ? as(0.0) : as(0.0F);
}

Expr Filters::line(const Expr& x, const Taps& taps, int axis, int anchor) {
  return in_type({taps}, {}, [&](const auto& parts, faltung::Options options) {
    options.axes = axis;
    if (anchor >= 0) options.anchor = anchor;
    return correlate(x, parts[0], options);
  });
}

Expr Filters::star(const Expr& x, const Taps& arm) {
  taps -= x.rank() - 1;
  return in_type(std::vector(x.rank(), arm), {},
                 [&](const auto& parts, const auto& options) { return correlate(x, faltung::star(parts), options); });
}

Expr Filters::separable(const Expr& x, const std::vector<Taps>& factors) {
  return in_type(factors, {}, [&](const auto& parts, const auto& options) {
    return correlate(x, faltung::separable(parts), options);
  });
}

Expr Filters::dense(const Expr& x, const Taps& weights, const faltung::Indices& extents) {
  return in_type({weights}, extents,
                 [&](const auto& parts, const auto& options) { return correlate(x, parts[0], options); });
}

std::vector<Step> steps(bool others) {
  if (others) {
    return {{"heat", 1, 1, true, {411, 389, 403}, heat},
            {"cahn-hilliard", 1, 1, false, {448, 480, 416}, cahn_hilliard},
            {"shallow-water", 3, 3, true, {4999, 5003}, shallow_water},
            {"vorticity", 3, 3, false, {350, 370, 390}, vorticity},
            {"unsharp", 1, 1, false, {7001, 9000}, unsharp},
            {"harris", 1, 1, false, {6000, 8000}, harris},
            {"burgers", 1, 1, true, {50'000'001}, burgers},
            {"smoother", 2, 1, true, {385, 385, 385}, smoother}};
  }
  return {{"wave", 3, 1, false, {512, 512, 512}, wave},
          {"gradient", 1, 3, false, {512, 512, 512}, gradient},
          {"divergence", 3, 1, true, {400, 400, 400}, divergence},
          {"advection", 4, 1, true, {384, 384, 384}, advection},
          {"poisson", 3, 1, true, {400, 400, 400}, poisson},
          {"maxwell", 6, 6, false, {384, 384, 384}, maxwell},
          {"horizontal-diffusion", 2, 1, true, {80, 1024, 1024}, horizontal_diffusion},
          {"gray-scott", 2, 2, false, {8192, 8192}, gray_scott},
          {"subgrid-stress", 2, 1, true, {384, 384, 384}, subgrid_stress},
          {"edges", 1, 1, false, {8192, 8192}, edges},
          {"ssim", 2, 1, false, {8192, 8192}, ssim}};
}

std::vector<Step> loops() {
  return {{"heat2", 1, 1, true, {8192, 8192}, heat},
          {"heat3", 1, 1, true, {512, 512, 512}, heat},
          {"heat3-float", 1, 1, false, {512, 512, 512}, heat},
          {"gray-scott-loop", 2, 2, false, {8192, 8192}, gray_scott},
          {"leapfrog2", 3, 2, false, {8192, 8192}, leapfrog},
          {"wave-loop", 3, 2, false, {512, 512, 512}, waves},
          {"maxwell-loop", 6, 6, false, {384, 384, 384}, maxwell},
          {"cahn-hilliard-loop", 1, 1, false, {7001, 9000}, cahn_hilliard},
          {"heat2-small", 1, 1, true, {256, 256}, heat}};
}

}  // namespace bench
