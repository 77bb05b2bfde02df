// Whole steps of applications, as functions of expressions.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include <faltung/faltung.hpp>

namespace bench {

using faltung::Expr;
using Exprs = std::vector<Expr>;
using Taps = std::vector<double>;

/// The filters of a step, in its type and with its boundary. It counts their multiply-adds.
class Filters {
 public:
  Filters(bool in_double, faltung::Boundary boundary) : in_double_(in_double), boundary_(boundary) {}

  Expr line(const Expr& x, const Taps& taps, int axis, int anchor = -1);
  Expr ahead(const Expr& x, int axis) { return line(x, {-1, 1}, axis, 0); }
  Expr behind(const Expr& x, int axis) { return line(x, {-1, 1}, axis, 1); }
  Expr star(const Expr& x, const Taps& arm);
  Expr separable(const Expr& x, const std::vector<Taps>& factors);
  Expr dense(const Expr& x, const Taps& weights, const faltung::Indices& extents);

  faltung::Index taps = 0;

 private:
  template <class Apply>
  Expr in_type(const std::vector<Taps>& lists, const faltung::Indices& extents, const Apply& apply);

  bool in_double_;
  faltung::Boundary boundary_;
};

struct Step {
  std::string name;
  int inputs;
  int outputs;
  bool in_double;
  faltung::Indices extents;  ///< on a GPU
  std::function<Exprs(Filters&, const Exprs&)> function;
};

/// Those that the kernels were tuned on, or else others, of which many have odd extents.
std::vector<Step> steps(bool others);

/// Steps whose outputs become their first inputs.
std::vector<Step> loops();

}  // namespace bench
