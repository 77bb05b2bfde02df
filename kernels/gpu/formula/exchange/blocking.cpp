// The tiles of a kernel whose threads exchange values.
#include "kernels/gpu/formula/exchange/stencil.hpp"

namespace faltung::detail::gpu {
namespace {

/// The warps of each of the four schedulers of a multiprocessor share so many registers for a lane.
constexpr int registers_a_scheduler = 512;
constexpr int most_registers = 255;

void add_with_blocks(const formula::Formula& formula, FormulaBlocking blocking, std::vector<FormulaBlocking>& list) {
  const Stencil stencil(formula, blocking);
  if (!stencil.outline()) return;
  const int registers = round_up(stencil.registers(), 8);
  blocking.blocks = 4 * Stencil::lanes * lesser(registers_a_scheduler / registers, 8) / blocking.threads();
  if (registers <= most_registers && blocking.blocks > 0) list.push_back(blocking);
}

}  // namespace

/// A small array is done sooner by tiles that hold all their planes at once, as rows.
std::vector<FormulaBlocking> exchanging_blockings(const formula::Formula& formula, bool is_small) {
  std::vector<int> axes;
  for (int a = 0; a + 1 < formula.rank; ++a) {
    if (std::ranges::any_of(formula.passes, [&](const formula::Pass& pass) { return pass.reach[a] > 0; }))
      axes.push_back(a);
  }
  int widest = 4;
  for (const formula::Term& term : formula.terms)
    widest = greater(widest, term.op == Op::filter ? size_of(term.type) : 0);
  std::vector<FormulaBlocking> list;
  if (axes.size() > 2) return list;
  for (int columns = 1; columns * widest <= 32; columns *= 2) {
    if (axes.size() < 2) {
      add_with_blocks(
          formula,
          {.z = axes.empty() ? -1 : axes[0], .columns = columns, .threads_x = 64, .threads_y = 1, .exchanges = true},
          list);
    }
    if (axes.empty() || (axes.size() == 1 && !is_small) || columns * widest > 16) continue;
    for (const int rows : {1, 2, 3, 4, 6}) {
      for (const int warps : {8, 12, 16}) {
        add_with_blocks(formula,
                        {.y = axes.back(),
                         .z = axes.size() == 2 ? axes[0] : -1,
                         .columns = columns,
                         .rows = rows,
                         .threads_x = Stencil::lanes,
                         .threads_y = warps,
                         .exchanges = true},
                        list);
      }
    }
  }
  return list;
}

}  // namespace faltung::detail::gpu
