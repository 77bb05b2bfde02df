#include "formula.hpp"

#include <map>
#include <sstream>

#include "core/step/loop.hpp"

namespace bench {
namespace {

using namespace faltung::detail;

struct IdleKernel final : formula::Kernel {
  void run(const formula::Values& /*values*/, const Site& /*site*/) const override {}
  std::string describe() const override { return "idle"; }
};

struct Collector final : ComputeEngine {
  Offer prepare(const Problem& /*problem*/, const Conditions& /*conditions*/) const override {
    return Offer::declined("it has no filters");
  }

  formula::Offer fuse(const formula::Formula& formula, const Conditions& /*conditions*/) const override {
    formulas.push_back(formula);
    return {std::make_shared<IdleKernel>()};
  }

  mutable std::vector<formula::Formula> formulas;
};

template <class Range, class Print>
void print_list(std::ostream& out, const Range& range, const Print& print) {
  const char* separator = "";
  out << '[';
  for (const auto& item : range) out << std::exchange(separator, ", "), print(item);
  out << ']';
}

}  // namespace

StepFormula::StepFormula(const Step& step, const StepArrays& arrays, Index depth) {
  const step::Arguments arguments{arrays.inputs, arrays.outputs};
  const Executor executor{faltung::calling_thread()};
  Filters filters(step.in_double, faltung::Boundary::nearest);
  const step::Function function{-1, [&](const Exprs& inputs) { return step.function(filters, inputs); }};
  const Collector collector;
  const step::Recorded once = record(executor, function, arguments.inputs, false);
  const step::Schedule schedule(executor, repeated(once, arguments.inputs, depth), arguments, {}, false, &collector);
  if (collector.formulas.size() != 1 || schedule.workspace_bytes() > 0) throw std::runtime_error(step.name + " is cut");
  formula = collector.formulas[0];
  numbers = schedule.recorded().recording->numbers;
}

std::string StepFormula::json() const {
  const std::map<Op, const char*> names{{Op::load, "load"},      {Op::number, "number"}, {Op::filter, "filter"},
                                        {Op::add, "add"},        {Op::subtract, "sub"},  {Op::multiply, "mul"},
                                        {Op::divide, "truediv"}, {Op::less, "lt"},       {Op::sqrt, "sqrt"},
                                        {Op::min, "minimum"},    {Op::max, "maximum"},   {Op::where, "where"}};
  const bool in_double = holds_doubles(formula.layouts[0].type);
  std::ostringstream out;
  out.precision(17);
  const auto plain = [&](auto value) { out << value; };
  const auto number = [&](int n) { return in_double ? numbers[n].as<double>() : numbers[n].as<float>(); };
  out << R"({"type": ")" << (in_double ? "float64" : "float32") << R"(", "shape": )";
  print_list(out, std::span(formula.extents, formula.rank), plain);
  out << R"(, "results": )";
  print_list(out, formula.results, [&](const formula::Result& result) { out << result.term; });
  out << R"(, "terms": )";
  print_list(out, formula.terms, [&](const formula::Term& term) {
    out << R"({"op": ")" << names.at(term.op) << R"(", "operands": )";
    print_list(out, std::span(term.operands, std::find(term.operands, term.operands + 3, -1)), plain);
    if (term.op == Op::load) out << R"(, "array": )" << formula.layouts[term.index].array;
    if (term.op == Op::number) out << R"(, "value": )" << number(term.index);
    if (term.op == Op::filter) {
      out << R"(, "taps": )";
      print_list(out, formula.taps_of(formula.passes[term.index]), [&](const formula::Tap& tap) {
        print_list(out << '[', std::span(tap.offsets, formula.rank), plain);
        out << ", " << number(tap.weight) << ']';
      });
    }
    out << '}';
  });
  return out.str() + "}";
}

}  // namespace bench
