/* Walls, banks, adjoints and gradients. */
#include "check.h"

static float taps[] = {1, -2, 1};

static void bends(const faltung_expr* x, faltung_expr* results, void* context) {
  const faltung_tensor weights = line_of(taps, 3);
  const faltung_filter filter = {&weights, 1, FALTUNG_DENSE, 0};
  faltung_options options = faltung_default_options();
  (void)context;
  options.walls =
      (faltung_walls){1, {{{.boundary = FALTUNG_ODD_REFLECT, .profile = x[1]}, {.boundary = FALTUNG_REFLECT}}}};
  results[0] = faltung_expr_correlate(faltung_expr_multiply(x[0], x[0]), &filter, &options);
}

static void gradients(const faltung_expr* x, faltung_expr* results, void* context) {
  faltung_expr_pullback(bends, context, x, 2, x + 2, 1, results);
}

int main(void) {
  float u[] = {1, 4, 9, 16};
  float v[4] = {0};
  const faltung_tensor input = line_of(u, 4);
  const faltung_tensor output = line_of(v, 4);
  const faltung_tensor weights = line_of(taps, 3);
  const faltung_filter filter = {&weights, 1, FALTUNG_DENSE, 0};

  faltung_options options = faltung_default_options();
  options.walls = (faltung_walls){
      1, {{{.boundary = FALTUNG_ODD_REFLECT, .value = {.real = 5}}, {.boundary = FALTUNG_NEAREST, .degree = 2}}}};
  CHECK_OK(faltung_correlate(NULL, &input, &filter, &output, &options));
  CHECK_FLOATS(v, 11, 2, 2, 2);
  options.adjoint = 1;
  CHECK_OK(faltung_correlate(NULL, &input, &filter, &output, &options));
  CHECK_FLOATS(v, 1, 18, -46, 25);
  options.boundary = (faltung_list){1, {FALTUNG_WRAP}};
  CHECK_INVALID(faltung_correlate(NULL, &input, &filter, &output, &options), "both are given");

  options = faltung_default_options();
  options.upsample = (faltung_list){1, {3}};
  const faltung_tensor two = line_of(u, 2);
  CHECK_OK(faltung_correlate(NULL, &two, &filter, &output, &options));
  CHECK_FLOATS(v, -2, 1, 4, -8);

  float rows[4][2] = {{0, 1}, {0, 2}, {1, 0}, {1, 1}};
  const faltung_tensor varying = {.data = rows, .type = FALTUNG_FLOAT32, .rank = 2, .extents = {4, 2}};
  const faltung_filter bank = {&varying, 1, FALTUNG_DENSE, 0};
  options = faltung_default_options();
  options.bank_axes = (faltung_list){1, {0}};
  faltung_plan* plan = NULL;
  CHECK_OK(faltung_plan_correlate(&plan, NULL, &input, &bank, &output, &options));
  rows[0][1] = 7;
  CHECK_OK(faltung_plan_set_weights(plan, NULL, &bank));
  CHECK_INVALID(faltung_plan_set_weights(plan, NULL, &filter), "filter");
  CHECK_OK(faltung_plan_run(plan, NULL, &input, &output));
  CHECK_FLOATS(v, 7, 8, 4, 25);
  faltung_plan_destroy(plan);

  float dw[3] = {0};
  const faltung_tensor gradient = line_of(dw, 3);
  CHECK_OK(faltung_weight_gradient(NULL, &input, &input, &gradient, NULL));
  CHECK_FLOATS(dw, 184, 354, 184);

  float wall = 3;
  float dwall = 0;
  float first[] = {1, 0, 0, 0};
  const faltung_tensor inputs[] = {
      input, {.data = &wall, .type = FALTUNG_FLOAT32, .layout = FALTUNG_NUMBER}, line_of(first, 4)};
  const faltung_tensor outputs[] = {output, {.data = &dwall, .type = FALTUNG_FLOAT32}};
  const faltung_arguments arguments = {inputs, 3, outputs, 2};
  CHECK_OK(faltung_evaluate(NULL, gradients, NULL, &arguments, NULL));
  CHECK_FLOATS(v, -6, 8, 0, 0);
  CHECK(dwall == 2);
  return verdict();
}
