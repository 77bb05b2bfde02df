/* Results through the C interface, worked out by hand. tests/fuzz compares random calls with the reference. */
#include <stdio.h>

#include "check.h"

static const float samples[6] = {1, 2, 3, 4, 5, 6};
static const float taps[3] = {1, 10, 100};

static void version_is_the_header_s(void) {
  char text[32];
  snprintf(text, sizeof text, "%d.%d.%d", FALTUNG_VERSION_MAJOR, FALTUNG_VERSION_MINOR, FALTUNG_VERSION_PATCH);
  CHECK(strcmp(faltung_version(), text) == 0);
}

static void null_options_are_the_defaults(void) {
  float y[4];
  const faltung_tensor input = line_of(samples, 4), weights = line_of(taps, 3), output = line_of(y, 4);
  const faltung_filter filter = {.weights = &weights, .count = 1};
  CHECK_OK(faltung_correlate(NULL, &input, &filter, &output, NULL));
  CHECK_FLOATS(y, 210, 321, 432, 43);
  CHECK_OK(faltung_convolve(NULL, &input, &filter, &output, NULL));
  CHECK_FLOATS(y, 12, 123, 234, 340);
}

static void layouts(void) {
  float y[6];
  const faltung_tensor weights = line_of(taps, 3), output = grid_of(y, 2, 3);
  const faltung_filter filter = {.weights = &weights, .count = 1};
  faltung_tensor input = grid_of(samples, 2, 3);
  faltung_options options = faltung_default_options();
  options.axes = (faltung_list){1, {-1}};
  options.boundary = (faltung_list){1, {FALTUNG_WRAP}};
  CHECK_OK(faltung_correlate(NULL, &input, &filter, &output, &options));
  CHECK_FLOATS(y, 213, 321, 132, 546, 654, 465);

  input.layout = FALTUNG_COLUMN_MAJOR;
  CHECK_OK(faltung_correlate(NULL, &input, &filter, &output, &options));
  CHECK_FLOATS(y, 315, 531, 153, 426, 642, 264);

  input = (faltung_tensor){samples + 2, FALTUNG_FLOAT32, 2, {2, 3}, {0, -1}, FALTUNG_STRIDED};
  CHECK_OK(faltung_correlate(NULL, &input, &filter, &output, &options));
  CHECK_FLOATS(y, 231, 123, 312, 231, 123, 312);
}

static void sides_windows_and_factors(void) {
  float y[4] = {1, 1, 1, 1};
  const faltung_tensor input = line_of(samples, 4), weights = line_of(taps, 3), output = line_of(y, 4);
  const faltung_filter filter = {.weights = &weights, .count = 1};
  faltung_options options = faltung_default_options();
  options.high_boundary = (faltung_list){1, {FALTUNG_ODD_MIRROR}};
  options.fill.real = 7;
  CHECK_OK(faltung_correlate(NULL, &input, &filter, &output, &options));
  CHECK_FLOATS(y, 217, 321, 432, -257);

  options.window_begin = (faltung_list){1, {1}};
  options.window_end = (faltung_list){1, {3}};
  options.alpha.real = 2;
  options.beta.integer = 1;
  CHECK_OK(faltung_correlate(NULL, &input, &filter, &output, &options));
  CHECK_FLOATS(y, 217, 963, 1296, -257);
}

static void integers_are_exact(void) {
  const int64_t large = (INT64_C(1) << 60) + 1, x[1] = {2};
  const int8_t w[2] = {1, 3};
  int64_t y[1];
  const faltung_tensor input = {.data = x, .type = FALTUNG_INT64, .rank = 1, .extents = {1}};
  const faltung_tensor weights = {.data = w, .type = FALTUNG_INT8, .rank = 1, .extents = {2}};
  const faltung_tensor output = {.data = y, .type = FALTUNG_INT64, .rank = 1, .extents = {1}};
  faltung_options options = faltung_default_options();
  options.fill.integer = large;
  CHECK_OK(faltung_correlate(NULL, &input, &(faltung_filter){.weights = &weights, .count = 1}, &output, &options));
  CHECK(y[0] == large + 6);
}

static void an_empty_block_takes_any_stream(void) {
  int stream = 0;
  const faltung_tensor empty = line_of(NULL, 0), weights = line_of(taps, 3);
  const faltung_filter filter = {.weights = &weights, .count = 1};
  faltung_plan* plan = NULL;
  CHECK_OK(faltung_correlate(&stream, &empty, &filter, &empty, NULL));
  CHECK_OK(faltung_plan_correlate(&plan, &stream, &empty, &filter, &empty, NULL));
  CHECK_OK(faltung_plan_run(plan, &stream, &empty, &empty));
  faltung_plan_destroy(plan);
}

static void extents_need_no_data(void) {
  const faltung_tensor input = grid_of(NULL, 10, 20), weights = grid_of(NULL, 4, 3);
  const faltung_filter filter = {.weights = &weights, .count = 1};
  faltung_options options = faltung_default_options();
  options.boundary = (faltung_list){2, {FALTUNG_GHOST, FALTUNG_CONSTANT}};
  options.high_boundary = (faltung_list){1, {FALTUNG_NEAREST}};
  options.stride = (faltung_list){2, {1, 3}};
  int64_t extents[3] = {-1, -1, -1};
  CHECK_OK(faltung_correlate_extents(&input, &filter, &options, extents));
  CHECK(extents[0] == 8 && extents[1] == 7 && extents[2] == -1);
  CHECK_OK(faltung_convolve_extents(&input, &filter, &options, extents));
  CHECK(extents[0] == 9 && extents[1] == 7);
}

static void plans_keep_their_weights(void) {
  float x[6] = {1, 2, 3, 4, 5, 6}, arm[3] = {1, -2, 1};
  const faltung_tensor field = grid_of(x, 2, 3), arms[2] = {line_of(arm, 3), line_of(arm, 2)};
  const faltung_filter filter = {.weights = arms, .count = 2, .form = FALTUNG_STAR};
  faltung_plan* plan = NULL;
  CHECK_OK(faltung_plan_correlate(&plan, NULL, &field, &filter, &field, NULL));
  memset(arm, 0, sizeof arm);
  CHECK_OK(faltung_plan_run(plan, NULL, &field, &field));
  CHECK_FLOATS(x, 0, -2, -4, -15, -14, -16);

  size_t bytes = 0;
  float workspace[64];
  CHECK_OK(faltung_plan_workspace_bytes(plan, &bytes));
  CHECK(bytes > 0 && bytes <= sizeof workspace);
  CHECK_INVALID(faltung_plan_run_with_workspace(plan, NULL, &field, &field, workspace, bytes - 1), "workspace");
  CHECK_INVALID(faltung_plan_run_with_workspace(plan, NULL, &field, &field, NULL, bytes), "workspace");
  CHECK_OK(faltung_plan_run_with_workspace(plan, NULL, &field, &field, workspace, bytes));
  CHECK_FLOATS(x, -15, -6, -2, 60, 39, 46);

  faltung_list low, high;
  int corners = -1;
  CHECK_OK(faltung_plan_halo(plan, &low, &high, &corners));
  CHECK(low.count == 2 && low.values[0] == 1 && low.values[1] == 1 && corners == 0);
  CHECK(high.count == 2 && high.values[0] == 1 && high.values[1] == 0);
  const char* text = "";
  CHECK_OK(faltung_plan_describe(plan, &text));
  CHECK(strstr(text, "engine: native") != NULL);
  faltung_plan_destroy(plan);
  faltung_plan_destroy(NULL);
}

static void options_of_a_later_header(void) {
  struct {
    faltung_options known;
    int64_t later;
  } grown = {faltung_default_options(), 0};
  grown.known.size = sizeof grown;
  grown.known.alpha.real = 2;
  float y[1];
  const faltung_tensor input = line_of(samples, 1), weights = line_of(taps, 3), output = line_of(y, 1);
  const faltung_filter filter = {.weights = &weights, .count = 1};
  CHECK_OK(faltung_correlate(NULL, &input, &filter, &output, &grown.known));
  CHECK_FLOATS(y, 20);
  grown.later = 1;
  CHECK_FAILS(faltung_correlate(NULL, &input, &filter, &output, &grown.known), FALTUNG_ERROR_UNSUPPORTED, "version");
}

int main(void) {
  version_is_the_header_s();
  null_options_are_the_defaults();
  layouts();
  sides_windows_and_factors();
  integers_are_exact();
  an_empty_block_takes_any_stream();
  extents_need_no_data();
  plans_keep_their_weights();
  options_of_a_later_header();
  return verdict();
}
