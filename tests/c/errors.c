/* What a C program can get wrong. None of it writes the output. */
#include <pthread.h>

#include "check.h"

static const float samples[4] = {1, 2, 3, 4};
static float y[4] = {9, 9, 9, 9};
static faltung_tensor input, weights, output;
static const faltung_filter filter = {.weights = &weights, .count = 1};

static faltung_status with_input(faltung_tensor given) {
  return faltung_correlate(NULL, &given, &filter, &output, NULL);
}
static faltung_status with_filter(faltung_filter given) {
  return faltung_convolve(NULL, &input, &given, &output, NULL);
}
static faltung_status with(faltung_options given) { return faltung_correlate(NULL, &input, &filter, &output, &given); }

static void null_pointers(void) {
  CHECK_INVALID(faltung_correlate(NULL, NULL, &filter, &output, NULL), "input: it is a null pointer");
  CHECK_INVALID(faltung_convolve(NULL, &input, NULL, &output, NULL), "filter: it is a null pointer");
  CHECK_INVALID(faltung_correlate(NULL, &input, &filter, NULL, NULL), "output: it is a null pointer");
  CHECK_INVALID(with_input(line_of(NULL, 4)), "input: its data is a null pointer");
  CHECK_INVALID(with_filter((faltung_filter){.count = 1}), "weights: it is a null pointer");
  CHECK_INVALID(faltung_correlate_extents(&input, &filter, NULL, NULL), "extents");
  CHECK_INVALID(faltung_plan_correlate(NULL, NULL, &input, &filter, &output, NULL), "plan");

  faltung_plan* plan = NULL;
  faltung_list list;
  size_t bytes = 0;
  int corners = 0;
  const char* text = NULL;
  CHECK_INVALID(faltung_plan_run(NULL, NULL, &input, &output), "plan");
  CHECK_INVALID(faltung_plan_run_with_workspace(NULL, NULL, &input, &output, NULL, 0), "plan");
  CHECK_INVALID(faltung_plan_workspace_bytes(NULL, &bytes), "plan");
  CHECK_INVALID(faltung_plan_halo(NULL, &list, &list, &corners), "plan");
  CHECK_INVALID(faltung_plan_describe(NULL, &text), "plan");

  CHECK_OK(faltung_plan_convolve(&plan, NULL, &input, &filter, &output, NULL));
  CHECK_INVALID(faltung_plan_run(plan, NULL, NULL, &output), "input");
  CHECK_INVALID(faltung_plan_run(plan, NULL, &input, NULL), "output");
  CHECK_INVALID(faltung_plan_workspace_bytes(plan, NULL), "bytes");
  CHECK_INVALID(faltung_plan_halo(plan, &list, NULL, &corners), "high");
  CHECK_INVALID(faltung_plan_describe(plan, NULL), "text");
  faltung_plan* other = plan;
  CHECK_INVALID(faltung_plan_correlate(&other, NULL, &input, NULL, &output, NULL), "filter");
  CHECK(other == NULL);
  faltung_plan_destroy(plan);
}

static void descriptors(void) {
  CHECK_INVALID(with_input((faltung_tensor){.data = samples, .rank = 1, .extents = {4}}), "0 is no faltung_type");
  CHECK_INVALID(with_input((faltung_tensor){.data = samples, .type = FALTUNG_FLOAT32, .rank = 9}), "rank is 9");
  CHECK_INVALID(with_input((faltung_tensor){samples, FALTUNG_FLOAT32, 1, {4}, {1}, 0}), "not FALTUNG_STRIDED");
  CHECK_INVALID(with_input((faltung_tensor){samples, FALTUNG_FLOAT32, 1, {4}, {0}, 4}), "faltung_layout");
  CHECK_INVALID(with_input(line_of(samples, -4)), "input: axis 0 has the negative extent");
  CHECK_INVALID(with_input(grid_of(samples, INT64_C(1) << 32, INT64_C(1) << 32)), "64-bit");
  CHECK_INVALID(with_input((faltung_tensor){samples, FALTUNG_FLOAT32, 1, {1}, {INT64_MIN}, FALTUNG_STRIDED}), "stride");
  CHECK_INVALID(with_filter((faltung_filter){.weights = &weights}), "count");
  CHECK_INVALID(with_filter((faltung_filter){.weights = &weights, .count = 1, .form = 5}), "faltung_form");
  CHECK_INVALID(with_filter((faltung_filter){.weights = (faltung_tensor[]){weights, weights}, .count = 2}),
                "needs one");
  CHECK_INVALID(faltung_correlate(y, &input, &filter, &output, NULL), "stream");
}

static void options(void) {
  CHECK_INVALID(with((faltung_options){0}), "faltung_default_options()");
  faltung_options given = faltung_default_options();
  given.anchor.count = 9;
  CHECK_INVALID(with(given), "anchor: its count is 9");
  given = faltung_default_options();
  given.boundary = (faltung_list){1, {256}};
  CHECK_INVALID(with(given), "256 is no faltung_boundary");
  given = faltung_default_options();
  given.window_begin.count = 1;
  CHECK_INVALID(with(given), "window_end");
  given = faltung_default_options();
  given.alpha.integer = 2;
  CHECK_INVALID(with(given), "alpha: its `integer` is set");
  given = faltung_default_options();
  given.workspace_limit = 0;
  CHECK_FAILS(faltung_correlate(NULL, &output, &filter, &output, &given), FALTUNG_ERROR_OUT_OF_MEMORY, "limit");
}

static void* fail_in_another_way(void* had_none) {
  *(int*)had_none = faltung_error_message()[0] == '\0';
  faltung_plan_run(NULL, NULL, &input, &output);
  return NULL;
}

static void each_thread_has_its_message(void) {
  pthread_t thread;
  int had_none = 0;
  CHECK_INVALID(with_input(line_of(samples, 3)), "expected 3");
  CHECK(pthread_create(&thread, NULL, fail_in_another_way, &had_none) == 0 && pthread_join(thread, NULL) == 0);
  CHECK(had_none && strstr(faltung_error_message(), "expected 3") != NULL);
}

int main(void) {
  input = line_of(samples, 4);
  weights = line_of(samples, 3);
  output = line_of(y, 4);
  null_pointers();
  descriptors();
  options();
  each_thread_has_its_message();
  CHECK_FLOATS(y, 9, 9, 9, 9);
  return verdict();
}
