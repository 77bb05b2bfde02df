#include "kernels/model/interpreted.hpp"

#include <algorithm>
#include <array>

namespace faltung::detail::formula {
namespace {

class Interpreted final : public Kernel {
 public:
  explicit Interpreted(void (*launch)(Script&, const Site&)) : launch_(launch) {}

  /// Returns whether the Script holds the Formula.
  bool take(const Formula& formula) {
    if (formula.terms.size() > Script::most_lines || formula.layouts.size() > Script::most_arrays) return false;
    script_.rank = formula.rank;
    script_.size = formula.size();
    std::copy_n(formula.extents, max_rank, script_.extents);
    for (const Result& result : formula.results) add_array(formula.layouts[result.layout]);

    const std::vector<int> last = formula.last_uses();
    std::vector<unsigned char> slot_of;
    std::array<int, Script::slots> busy_until{};
    for (const Term& term : formula.terms) {
      const int n = script_.line_count++;
      auto* const free = std::find_if(busy_until.begin(), busy_until.end(), [&](int end) { return end <= n; });
      if (free == busy_until.end() || (term.op == Op::number && numbers_.size() == Script::most_numbers)) return false;
      *free = last[n];
      slot_of.push_back(free - busy_until.begin());
      Script::Line& line = script_.lines[n] = {term.op, term.type, term.type, slot_of[n], {}};
      for (int k = 0; k < 3 && term.operands[k] >= 0; ++k) line.operands[k] = slot_of[term.operands[k]];
      if (term.operands[0] >= 0) line.operand_type = formula.operand_type(term);
      if (term.op == Op::load) line.operands[0] = add_array(formula.layouts[term.index]);
      if (term.op == Op::position) line.operands[0] = term.index;
      if (term.op != Op::number) continue;
      line.operands[0] = numbers_.size();
      numbers_.push_back(term.index);
    }
    for (const Result& result : formula.results) script_.arrays[script_.stores++].slot = slot_of[result.term];
    return true;
  }

  void run(const Values& values, const Site& site) const override {
    Script script = script_;
    for (std::size_t n = 0; n < arrays_.size(); ++n) script.arrays[n].data = values.addresses[arrays_[n]];
    for (std::size_t n = 0; n < numbers_.size(); ++n) script.numbers[n] = values.numbers[numbers_[n]];
    launch_(script, site);
  }

  std::string describe() const override { return "interpreted"; }

 private:
  int add_array(const Layout& layout) {
    Script::Array& array = script_.arrays[arrays_.size()];
    array.type = layout.type;
    std::copy_n(layout.strides, max_rank, array.strides);
    arrays_.push_back(layout.array);
    return static_cast<int>(arrays_.size()) - 1;
  }

  void (*launch_)(Script&, const Site&);
  Script script_{};
  std::vector<int> arrays_;  ///< the places of the Script's
  std::vector<int> numbers_;
};

}  // namespace

Offer interpreted(const Formula& formula, void (*launch)(Script& script, const Site& site)) {
  const auto reduces = [](const Result& result) { return result.reduces != 0; };
  if (!formula.passes.empty() || std::any_of(formula.results.begin(), formula.results.end(), reduces))
    return {nullptr, "the interpreter does only pointwise arithmetic"};
  auto kernel = std::make_shared<Interpreted>(launch);
  if (!kernel->take(formula)) return {nullptr, "the arithmetic is too long for the interpreter"};
  return {std::move(kernel)};
}

}  // namespace faltung::detail::formula
