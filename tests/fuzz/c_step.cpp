#include <algorithm>
#include <array>

#include "fuzz/descriptors.hpp"
#include "fuzz/targets.hpp"

namespace faltung::test {
namespace {

constexpr std::array unary{faltung_expr_negate, faltung_expr_abs,  faltung_expr_sqrt, faltung_expr_floor,
                           faltung_expr_conj,   faltung_expr_real, faltung_expr_imag, faltung_expr_isnan,
                           faltung_expr_not,    faltung_expr_exp,  faltung_expr_tanh};
constexpr std::array binary{faltung_expr_add,       faltung_expr_subtract, faltung_expr_multiply, faltung_expr_divide,
                            faltung_expr_remainder, faltung_expr_min,      faltung_expr_pow,      faltung_expr_less,
                            faltung_expr_equal,     faltung_expr_and};

/// Each call reads the same bytes, and so records the same graph.
struct Script {
  Choices choices;
  const Drawn& call;
};

void record(const faltung_expr* inputs, faltung_expr* results, void* context) {
  Choices choices = static_cast<const Script*>(context)->choices;
  const Drawn& call = static_cast<const Script*>(context)->call;
  std::vector<faltung_expr> nodes(inputs, inputs + 2);
  const auto operand = [&] {
    faltung_expr x = nodes.at(nodes.size() - 1 - choices.byte() % nodes.size());
    x.node = choices.mostly(x.node);
    return x;
  };
  for (auto n = choices.between(0, 12); n > 0; --n) {
    const faltung_expr a = operand();
    const faltung_expr b = operand();
    const auto number = static_cast<int>(choices.mostly(choices.between(0, 1)));
    const faltung_list offsets{faltung_expr_extents(a).count, {choices.mostly(1), choices.mostly(-1)}};
    switch (choices.between(0, 15)) {
      case 0: nodes.push_back(faltung_expr_correlate(a, &call.filter, &call.options)); break;
      case 1: nodes.push_back(faltung_expr_shift(a, &offsets, nullptr)); break;
      case 2: nodes.push_back(faltung_expr_position(a, number)); break;
      case 3: nodes.push_back(faltung_expr_cast(a, draw_type(choices, FALTUNG_FLOAT64))); break;
      case 4: nodes.push_back(faltung_expr_where(operand(), a, b)); break;
      case 5: nodes.push_back(faltung_expr_fma(a, b, faltung_expr_integer(choices.mostly(2)))); break;
      case 6: nodes.push_back(number == 0 ? faltung_expr_along(a, number, 2) : faltung_expr_reduce(a, number)); break;
      case 7:
      case 8: nodes.push_back(unary.at(choices.byte() % unary.size())(a)); break;
      default: nodes.push_back(binary.at(choices.byte() % binary.size())(a, b));
    }
  }
  results[0] = nodes.back();
}

}  // namespace

Outcome try_c_step(std::span<const std::uint8_t> bytes) {
  Choices choices(bytes);
  const Drawn call(choices);
  const Described other(choices, call.input.extents, draw_type(choices, FALTUNG_FLOAT32));
  Described output(choices, call.input.extents, draw_type(choices, FALTUNG_COMPLEX128));
  // A stride of 0 lets a few bytes stand for more elements than there is time for.
  double size = 1;
  for (const Index extent : call.input.extents) size *= static_cast<double>(extent);
  if (size > 1e5) return Outcome::survived;

  const std::array inputs{call.input.tensor, other.tensor};
  const faltung_arguments arguments{inputs.data(), 2, &output.tensor, 1};
  Script script{choices, call};
  const Array before = output.memory;
  const faltung_status status = faltung_evaluate(nullptr, record, &script, &arguments, nullptr);
  if (status != FALTUNG_SUCCESS) {
    require(status != FALTUNG_ERROR_INTERNAL && *faltung_error_message() != '\0', "the error is not clean");
    require(difference(output.memory, before).empty(), "a call that failed has written");
    return Outcome::refused;
  }
  const Array once = output.memory;
  std::copy_n(before.data(), before.size() * bytes_of(before.type()), output.memory.data());
  faltung_plan* plan = nullptr;
  const bool has_run = faltung_plan_evaluate(&plan, nullptr, record, &script, &arguments, nullptr) == FALTUNG_SUCCESS &&
                       faltung_plan_run_step(plan, nullptr, &arguments, nullptr, 0) == FALTUNG_SUCCESS;
  faltung_plan_destroy(plan);
  require(has_run && difference(output.memory, once).empty(), "a plan and a one-shot call disagree");
  return Outcome::compared;
}

}  // namespace faltung::test
