#include <faltung/halo.hpp>

#include "core/call/canonical.hpp"

namespace faltung::detail {
namespace {

/// Whether a tap that is not 0 lies off the anchor on several axes.
bool has_diagonal_tap(const Packing& packing, const void* weights) {
  for (Index n = 0; n < packing.weights; ++n) {
    int axes_off_anchor = 0;
    Index rest = n;
    for (int f = packing.rank - 1; f >= 0; --f) {
      axes_off_anchor += rest % packing.lines[f].taps != packing.lines[f].centre ? 1 : 0;
      rest /= packing.lines[f].taps;
    }
    if (axes_off_anchor < 2) continue;
    const auto weight = load_as<Complex<double>>(weights, packing.weight_type, n);
    if (weight.real != 0 || weight.imag != 0) return true;
  }
  return false;
}

}  // namespace

Halo halo_of(const Canonical& canonical, const void* weights) {
  const Problem& problem = canonical.whole().problem;
  Halo halo;
  for (int a = 0; a < problem.rank; ++a) halo.low.push_back(0);
  halo.high = halo.low;
  int reaching = 0;
  for (int a = 0; a < problem.rank; ++a) {
    const Axis& axis = problem.axes[a];
    halo.low[axis.user_axis] = ceil_div(axis.centre * axis.dilation, axis.upsample);
    halo.high[axis.user_axis] = ceil_div(axis.reach() - axis.centre * axis.dilation, axis.upsample);
    reaching += axis.reach() > 0 ? 1 : 0;
  }
  halo.corners = reaching > 1 && problem.form != Form::star;
  if (halo.corners && problem.form == Form::sparse && weights != nullptr && problem.weight_type != ElementType::other) {
    halo.corners = has_diagonal_tap(canonical.packing, weights);
  }
  return halo;
}

}  // namespace faltung::detail
