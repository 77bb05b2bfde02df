/* Expressions and reductions. */
#include "check.h"

#include "c_step.inc"

static void gives(const faltung_expr* x, faltung_expr* results, void* kept) {
  results[0] = results[1] = faltung_expr_negate(*(faltung_expr*)kept);
  *(faltung_expr*)kept = x[0];
}

static void fails_twice(const faltung_expr* x, faltung_expr* results, void* context) {
  (void)context;
  CHECK(faltung_expr_extents(x[0]).values[0] == 4);
  results[0] = faltung_expr_abs(faltung_expr_position(x[0], 3));
  results[1] = faltung_expr_cast(x[0], 0);
}

int main(void) {
  float weights[] = {1, -2, 1};
  float u[] = {1, 4, 9, 16};
  float v[4] = {0};
  double dt = 1;
  float most = 0;
  const faltung_tensor inputs[] = {line_of(u, 4), {.data = &dt, .type = FALTUNG_FLOAT64, .layout = FALTUNG_NUMBER}};
  const faltung_tensor outputs[] = {line_of(v, 4), {.data = &most, .type = FALTUNG_FLOAT32}};
  const faltung_arguments arguments = {inputs, 2, outputs, 2};
  CHECK_OK(faltung_evaluate(NULL, heat, weights, &arguments, NULL));
  CHECK_FLOATS(v, 4, 6, 11, 9);
  CHECK(most == 11);

  faltung_plan* plan = NULL;
  CHECK_OK(faltung_plan_evaluate(&plan, NULL, heat, weights, &arguments, NULL));
  dt = 2;
  CHECK_OK(faltung_plan_run_step(plan, NULL, &arguments, NULL, 0));
  CHECK_FLOATS(v, 7, 8, 13, 2);
  faltung_list low;
  faltung_list high;
  int corners = 0;
  CHECK_OK(faltung_plan_input_halo(plan, 0, &low, &high, &corners));
  CHECK(low.values[0] == 1 && high.values[0] == 1);
  CHECK_INVALID(faltung_plan_run(plan, NULL, inputs, outputs), "faltung_plan_run_step");
  CHECK_INVALID(faltung_plan_run_step(plan, NULL, NULL, NULL, 0), "arguments");
  faltung_plan_destroy(plan);

  faltung_expr kept = faltung_expr_number(1);
  CHECK_INVALID(faltung_evaluate(NULL, gives, &kept, &arguments, NULL), "never set");
  CHECK_INVALID(faltung_evaluate(NULL, gives, &kept, &arguments, NULL), "earlier call");
  CHECK_INVALID(faltung_evaluate(NULL, fails_twice, NULL, &arguments, NULL), "position");
  CHECK_INVALID(faltung_evaluate(NULL, NULL, NULL, &arguments, NULL), "function");
  CHECK_FLOATS(v, 7, 8, 13, 2);

  CHECK_OK(faltung_reduce(NULL, inputs, FALTUNG_SUM, outputs + 1));
  CHECK(most == 30);
  CHECK_INVALID(faltung_reduce(NULL, inputs, 9, outputs + 1), "faltung_reduction");
  CHECK_INVALID(faltung_reduce(NULL, inputs + 1, FALTUNG_SUM, outputs + 1), "FALTUNG_NUMBER");
  return verdict();
}
