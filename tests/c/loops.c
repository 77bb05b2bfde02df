/* Time loops. */
#include <stdlib.h>

#include "check.h"

/* The state is a line, which is turned by one and has a number added, and its largest element. */
static void turn(const faltung_expr* x, faltung_expr* results, void* context) {
  (void)context;
  const faltung_list by_one = {1, {1}};
  faltung_options options = faltung_default_options();
  options.boundary = (faltung_list){1, {FALTUNG_WRAP}};
  results[0] = faltung_expr_add(faltung_expr_shift(x[0], &by_one, &options), x[2]);
  results[1] = faltung_expr_reduce(results[0], FALTUNG_MAX);
}

static void widens(const faltung_expr* x, faltung_expr* results, void* context) {
  (void)context;
  results[0] = faltung_expr_cast(x[0], FALTUNG_FLOAT64);
  results[1] = x[1];
}

static void run_sample(faltung_function step, const faltung_tensor* inputs) {
#include "c_loop.inc"
  CHECK(status == FALTUNG_SUCCESS);
}

int main(void) {
  float u[] = {1, 4, 9, 16};
  float most = 0;
  double gain = 1;
  const faltung_tensor inputs[] = {line_of(u, 4),
                                   {.data = &most, .type = FALTUNG_FLOAT32},
                                   {.data = &gain, .type = FALTUNG_FLOAT64, .layout = FALTUNG_NUMBER}};
  const faltung_loop loop = {inputs, 3, 2};
  CHECK_OK(faltung_iterate(NULL, turn, NULL, &loop, 5, NULL));
  CHECK_FLOATS(u, 9, 14, 21, 6);
  CHECK(most == 21);

  faltung_plan* plan = NULL;
  CHECK_OK(faltung_plan_iterate(&plan, NULL, turn, NULL, &loop, FALTUNG_ANY_STEPS, NULL));
  gain = -2;
  CHECK_OK(faltung_plan_run_loop(plan, NULL, &loop, 2, NULL, 0));
  CHECK_FLOATS(u, 17, 2, 5, 10);
  int64_t depth = 0;
  size_t bytes = 0;
  const char* text = NULL;
  CHECK_OK(faltung_plan_depth(plan, &depth));
  CHECK_OK(faltung_plan_workspace_bytes(plan, &bytes));
  CHECK_OK(faltung_plan_describe(plan, &text));
  CHECK(depth >= 1 && bytes >= sizeof u && strstr(text, "depth: ") != NULL);
  void* const workspace = malloc(bytes);
  CHECK_INVALID(faltung_plan_run_loop(plan, NULL, &loop, 1, workspace, bytes - 1), "workspace");
  CHECK_OK(faltung_plan_run_loop(plan, NULL, &loop, 1, workspace, bytes));
  free(workspace);
  CHECK_FLOATS(u, 0, 3, 8, 15);

  const faltung_arguments arguments = {inputs, 3, inputs, 2};
  faltung_list side;
  int corners = 0;
  CHECK_INVALID(faltung_plan_run_loop(plan, NULL, &loop, FALTUNG_ANY_STEPS, NULL, 0), "steps");
  CHECK_INVALID(faltung_plan_run_loop(plan, NULL, &(faltung_loop){inputs, 3, 1}, 1, NULL, 0), "made for 2");
  CHECK_INVALID(faltung_plan_run_step(plan, NULL, &arguments, NULL, 0), "faltung_plan_run_loop");
  CHECK_INVALID(faltung_plan_run(plan, NULL, inputs, inputs), "faltung_plan_run_loop");
  CHECK_INVALID(faltung_plan_set_weights(plan, NULL, NULL), "loop's");
  CHECK_INVALID(faltung_plan_halo(plan, &side, &side, &corners), "no halo");
  faltung_plan_destroy(plan);

  CHECK_OK(faltung_plan_evaluate(&plan, NULL, turn, NULL, &arguments, NULL));
  CHECK_INVALID(faltung_plan_run_loop(plan, NULL, &loop, 1, NULL, 0), "faltung_plan_run_step");
  CHECK_OK(faltung_plan_depth(plan, &depth));
  CHECK(depth == 1);
  faltung_plan_destroy(plan);

  CHECK_INVALID(faltung_plan_iterate(&plan, NULL, turn, NULL, &loop, -2, NULL), "steps");
  CHECK(plan == NULL);
  CHECK_INVALID(faltung_iterate(NULL, turn, NULL, &loop, -1, NULL), "steps");
  CHECK_INVALID(faltung_iterate(NULL, turn, NULL, NULL, 1, NULL), "loop");
  CHECK_INVALID(faltung_iterate(NULL, NULL, NULL, &loop, 1, NULL), "function");
  CHECK_INVALID(faltung_iterate(NULL, turn, NULL, &(faltung_loop){inputs, 3, 0}, 1, NULL), "state");
  CHECK_INVALID(faltung_iterate(NULL, turn, NULL, &(faltung_loop){inputs, 3, 4}, 1, NULL), "state");
  CHECK_INVALID(faltung_iterate(NULL, turn, NULL, &(faltung_loop){inputs, 3, 3}, 1, NULL), "never set");
  CHECK_INVALID(faltung_iterate(NULL, widens, NULL, &loop, 1, NULL), "keeps its type");
  CHECK_FLOATS(u, 0, 3, 8, 15);

  run_sample(turn, inputs);
  CHECK_FLOATS(u, -240, -237, -232, -225);
  return verdict();
}
