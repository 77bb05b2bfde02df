/* Distributed plans. Each rank has 8 samples of a ring, and compares them with those of the whole ring. */
#include <faltung/mpi.h>

#include "check.h"

enum { n = 8, most_ranks = 8 };

static MPI_Comm grid;
static int rank, ranks;
static float weights[] = {1, -2, 1};

static void fill(float* whole, float* block) {
  for (int i = 0; i < n * ranks; ++i) whole[i] = (float)(i * i % 7);
  memcpy(block, whole + n * rank, n * sizeof(float));
}

static faltung_options wrapping(void) {
  faltung_options options = faltung_default_options();
  options.boundary = (faltung_list){1, {FALTUNG_WRAP}};
  return options;
}

/* The inputs are the field, its total, and the rate. */
static void heat(const faltung_expr* x, faltung_expr* results, void* context) {
  const faltung_tensor taps = line_of(context, 3);
  const faltung_filter filter = {&taps, 1, FALTUNG_DENSE, 0};
  const faltung_options options = wrapping();
  results[0] = faltung_expr_add(x[0], faltung_expr_multiply(x[2], faltung_expr_correlate(x[0], &filter, &options)));
  results[1] = faltung_expr_reduce(results[0], FALTUNG_SUM);
}

static void test_filters(void) {
  float whole[n * most_ranks], expected[n * most_ranks], block[n], result[n / 2], slope[] = {1, 2, 4};
  fill(whole, block);
  const faltung_tensor taps = line_of(slope, 3), all = line_of(whole, n * ranks),
                       all_results = line_of(expected, n * ranks / 2);
  const faltung_tensor input = line_of(block, n), output = line_of(result, n / 2);
  const faltung_filter filter = {&taps, 1, FALTUNG_DENSE, 0};
  faltung_options options = wrapping();
  options.stride = (faltung_list){1, {2}};
  for (int convolves = 0; convolves < 2; ++convolves) {
    faltung_mpi_plan* plan = NULL;
    faltung_list low, high;
    int64_t extent = 0;
    int corners = 1;
    CHECK_OK((convolves ? faltung_convolve : faltung_correlate)(NULL, &all, &filter, &all_results, &options));
    CHECK_OK((convolves ? faltung_mpi_convolve_extents : faltung_mpi_correlate_extents)(grid, &input, &filter, &options,
                                                                                        &extent));
    CHECK_OK((convolves ? faltung_mpi_plan_convolve : faltung_mpi_plan_correlate)(
        &plan, NULL, grid, &input, &filter, &output, &options, FALTUNG_THROUGH_HOST));
    CHECK_OK(faltung_mpi_plan_run(plan, NULL, &input, &output));
    CHECK_OK(faltung_mpi_plan_halo(plan, &low, &high, &corners));
    CHECK(extent == n / 2 && same_floats(result, expected + rank * n / 2, n / 2));
    CHECK(low.values[0] == 1 && high.values[0] == 1 && corners == 0);

    CHECK_INVALID(faltung_mpi_plan_run(plan, NULL, rank == 1 ? NULL : &input, &output), "rank 1: input: it is a null");
    CHECK_INVALID(faltung_mpi_plan_run_step(plan, NULL, &(faltung_arguments){&input, 1, &output, 1}),
                  "not that of a step");
    faltung_mpi_plan_destroy(plan);
    CHECK_INVALID(
        faltung_mpi_plan_correlate(&plan, NULL, grid, &input, rank == 1 ? NULL : &filter, &output, &options, 0),
        "rank 1: filter");
    CHECK(plan == NULL);
  }
  faltung_mpi_plan* plan = NULL;
  CHECK_INVALID(faltung_mpi_plan_correlate(&plan, NULL, grid, &input, &filter, &output, &options, 2), "transport");
  CHECK_INVALID(faltung_mpi_plan_correlate(&plan, NULL, MPI_COMM_WORLD, &input, &filter, &output, NULL, 0),
                "not Cartesian");
  CHECK_INVALID(faltung_mpi_plan_run(NULL, NULL, &input, &output), "plan: it is a null pointer");
}

static void test_steps_and_loops(void) {
  float whole[n * most_ranks], block[n], total = 0, own_total = 0, rate = 0.25F;
  fill(whole, block);
  const faltung_tensor number = {.data = &rate, .type = FALTUNG_FLOAT32, .layout = FALTUNG_NUMBER};
  const faltung_tensor all[] = {line_of(whole, n * ranks), {.data = &total, .type = FALTUNG_FLOAT32}, number};
  const faltung_tensor inputs[] = {line_of(block, n), {.data = &own_total, .type = FALTUNG_FLOAT32}, number};

  const faltung_arguments arguments = {inputs, 3, inputs, 2};
  faltung_mpi_plan* step = NULL;
  const char* text = NULL;
  CHECK_OK(faltung_mpi_plan_evaluate(&step, NULL, grid, heat, weights, &arguments, NULL, FALTUNG_GPU_AWARE));
  CHECK_OK(faltung_mpi_plan_run_step(step, NULL, &arguments));
  CHECK_OK(faltung_iterate(NULL, heat, weights, &(faltung_loop){all, 3, 2}, 1, NULL));
  CHECK(same_floats(block, whole + n * rank, n) && own_total == total && total > 0);
  CHECK_OK(faltung_mpi_plan_describe(step, &text));
  CHECK(strstr(text, "sends: 8 bytes in 2 messages") != NULL);
  CHECK_INVALID(faltung_mpi_plan_run_step(step, NULL, rank == 2 ? NULL : &arguments), "rank 2: arguments");
  faltung_mpi_plan_destroy(step);
  CHECK_INVALID(faltung_mpi_plan_evaluate(&step, NULL, grid, rank == 0 ? NULL : heat, weights, &arguments, NULL, 0),
                "rank 0: function");

#include "c_mpi.inc"
  CHECK_OK(faltung_iterate(NULL, heat, weights, &(faltung_loop){all, 3, 2}, 10, NULL));
  CHECK(status == FALTUNG_SUCCESS && same_floats(block, whole + n * rank, n) && own_total == total);

  int64_t depth = 0;
  CHECK_OK(faltung_mpi_plan_iterate(&plan, NULL, grid, heat, weights, &loop, FALTUNG_ANY_STEPS, NULL, 0));
  CHECK_OK(faltung_mpi_plan_depth(plan, &depth));
  CHECK(depth > 1);
  CHECK_INVALID(faltung_mpi_plan_run_loop(plan, NULL, &(faltung_loop){inputs, 3, rank == 1 ? 1 : 2}, 1),
                "rank 1: state");
  faltung_mpi_plan_destroy(plan);
}

int main(int argc, char** argv) {
  const int periods[] = {0};
  MPI_Init(&argc, &argv);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks < 3 || ranks > most_ranks) MPI_Abort(MPI_COMM_WORLD, 2);
  MPI_Cart_create(MPI_COMM_WORLD, 1, &ranks, periods, 0, &grid);
  MPI_Comm_rank(grid, &rank);
  test_filters();
  test_steps_and_loops();
  MPI_Comm_free(&grid);
  MPI_Finalize();
  return verdict();
}
