/* Faltung for C99 and later: convolution of a tensor of any rank along any of its axes.
 *
 * Nothing needs to be initialised, and every function may be called from any thread. A call runs where its arrays
 * are. In host memory it is done when it returns, and its `stream` must be NULL. In a GPU's device or managed memory
 * it is enqueued on `stream`, a cudaStream_t or hipStream_t of that GPU, where NULL is the default stream. A GPU that
 * reads host memory in place takes that too, if a stream is given.
 *
 * A call that fails has written nothing. NULL is an error wherever a comment does not give it a meaning.
 */
#ifndef FALTUNG_FALTUNG_H
#define FALTUNG_FALTUNG_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define FALTUNG_VERSION_MAJOR 0
#define FALTUNG_VERSION_MINOR 1
#define FALTUNG_VERSION_PATCH 0

#define FALTUNG_MAX_RANK 8

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef enum faltung_status {
  FALTUNG_SUCCESS = 0,
  FALTUNG_ERROR_INVALID_ARGUMENT, /* the request has no meaning */
  FALTUNG_ERROR_UNSUPPORTED,      /* it has one, but this device or build cannot serve it */
  FALTUNG_ERROR_OUT_OF_MEMORY,    /* an allocation failed, or would pass a limit */
  FALTUNG_ERROR_NO_DEVICE,        /* the GPU or its driver is not there */
  FALTUNG_ERROR_COMPILATION,      /* run-time compilation failed */
  FALTUNG_ERROR_DEVICE,           /* a vendor's call or earlier work failed */
  FALTUNG_ERROR_INTERNAL          /* anything else */
} faltung_status;

/* Why the calling thread's latest call that returned a status failed; "" if it succeeded. The text lasts until the
 * thread's next such call. */
const char* faltung_error_message(void);

/* The version of the library that is linked, as "major.minor.patch". */
const char* faltung_version(void);

/* ---- Tensors and filters ---- */

enum faltung_type {
  FALTUNG_INT8 = 1,
  FALTUNG_INT16,
  FALTUNG_INT32,
  FALTUNG_INT64,
  FALTUNG_UINT8,
  FALTUNG_UINT16,
  FALTUNG_UINT32,
  FALTUNG_UINT64,
  FALTUNG_HALF,
  FALTUNG_BFLOAT16,
  FALTUNG_FLOAT32,
  FALTUNG_FLOAT64,
  FALTUNG_COMPLEX64, /* two floats */
  FALTUNG_COMPLEX128
};

enum faltung_layout {
  FALTUNG_ROW_MAJOR = 0,
  FALTUNG_COLUMN_MAJOR,
  FALTUNG_STRIDED,
  FALTUNG_NUMBER /* only for a step's input: no array, but one number on the host, which the call reads at once */
};

/* An array on the host or on a GPU: the library looks up which. Fields that are left 0 make it row-major:
 *
 *     faltung_tensor image = {.data = pixels, .type = FALTUNG_FLOAT32, .rank = 2, .extents = {height, width}};
 */
typedef struct faltung_tensor {
  const void* data; /* element 0; written through if this is an output; may be NULL if an extent is 0 */
  int32_t type;     /* a faltung_type */
  int32_t rank;
  int64_t extents[FALTUNG_MAX_RANK];
  int64_t strides[FALTUNG_MAX_RANK]; /* in elements, of any sign; all 0 unless the layout is FALTUNG_STRIDED */
  int64_t layout;                    /* a faltung_layout */
} faltung_tensor;

enum faltung_form {
  FALTUNG_DENSE = 0, /* every tap of one array */
  FALTUNG_SEPARABLE, /* the outer product of 1-D arrays, one for each filter axis */
  FALTUNG_STAR,      /* 1-D arrays that cross at the anchor, where their taps are added */
  FALTUNG_SPARSE,    /* the taps of one array that are not 0 */
  FALTUNG_BANK       /* one array, whose first index picks a filter for each index along `bank_axis` of the input */
};

/* Weights on the host have been read when a call returns, and those on a GPU are read in the stream's order. */
typedef struct faltung_filter {
  const faltung_tensor* weights; /* `count` of them */
  int32_t count;
  int32_t form; /* a faltung_form */
  int64_t bank_axis;
} faltung_filter;

/* ---- Options ---- */

enum faltung_extent { FALTUNG_SAME = 0, FALTUNG_VALID, FALTUNG_FULL };

/* The comments show what lies to the left of `a b c d`. */
enum faltung_boundary {
  FALTUNG_CONSTANT = 0, /* f f f, where f is `fill` */
  FALTUNG_NEAREST,      /* a a a */
  FALTUNG_REFLECT,      /* c b a */
  FALTUNG_MIRROR,       /* d c b */
  FALTUNG_ODD_REFLECT,  /* -c -b -a */
  FALTUNG_ODD_MIRROR,   /* -d -c -b */
  FALTUNG_WRAP,         /* b c d */
  FALTUNG_GHOST         /* nothing: the input holds the ghost cells */
};

enum faltung_missing { FALTUNG_PROPAGATE = 0, FALTUNG_RENORMALIZE };
enum faltung_method { FALTUNG_METHOD_AUTOMATIC = 0, FALTUNG_METHOD_DIRECT, FALTUNG_METHOD_FFT };
enum faltung_specialize { FALTUNG_SPECIALIZE_AUTOMATIC = 0, FALTUNG_SPECIALIZE_ALWAYS, FALTUNG_SPECIALIZE_NEVER };

/* `(faltung_list){2, {0, 2}}` holds 0 and 2. An empty list stands for the option's default. */
typedef struct faltung_list {
  int64_t count;
  int64_t values[FALTUNG_MAX_RANK];
} faltung_list;

/* real + imag * i; or, where both are 0, `integer`, for 64-bit integers that a double does not hold. */
typedef struct faltung_scalar {
  double real;
  double imag;
  int64_t integer;
} faltung_scalar;

/* A node of the graph that a faltung_function records. It is a plain value, and of no use once that has returned. */
typedef struct faltung_expr {
  uint64_t builder;
  int64_t node;
} faltung_expr;

/* A side with a value of its own. A sample beyond it is, for
 * - FALTUNG_CONSTANT: the value;
 * - the two odd boundaries (Dirichlet): twice the value minus its mirror image;
 * - FALTUNG_REFLECT and FALTUNG_MIRROR (Neumann): its mirror image plus the value times their distance;
 * - FALTUNG_NEAREST: on the polynomial of `degree` through the nearest samples.
 * Any other takes neither. */
typedef struct faltung_wall {
  int64_t boundary; /* a faltung_boundary */
  faltung_scalar value;
  int64_t degree;       /* up to 8 */
  faltung_expr profile; /* in an expression: the value instead, if this is set */
} faltung_wall;

/* The low and the high side of each filter axis, or of all. */
typedef struct faltung_walls {
  int64_t count;
  faltung_wall sides[FALTUNG_MAX_RANK][2];
} faltung_walls;

/* Start from faltung_default_options(). Where a list has an entry for each filter axis, one entry serves them all.
 *
 * Later versions append fields, whose default is 0. `size` tells the library which fields a program knows. */
typedef struct faltung_options {
  uint64_t size;
  faltung_list axes;          /* filter axis i runs along input axis axes[i]; negative counts from the end */
  faltung_list boundary;      /* a faltung_boundary for each filter axis */
  faltung_list high_boundary; /* the same for the high sides, where they differ from the low ones */
  faltung_list anchor;        /* for each filter axis, the tap on the output's own sample; K / 2 by default */
  faltung_list stride;
  faltung_list dilation;
  faltung_list window_begin; /* for each output axis: only the outputs in [begin, end) are written */
  faltung_list window_end;
  faltung_scalar fill;
  faltung_scalar alpha; /* output = alpha * sum + beta * output */
  faltung_scalar beta;
  uint64_t workspace_limit; /* in bytes */
  int64_t extent;           /* a faltung_extent */
  int64_t conjugate;        /* 1 or 0: whether a correlation conjugates complex weights */
  int64_t missing;          /* a faltung_missing */
  int64_t method;           /* a faltung_method */
  int64_t specialize;       /* a faltung_specialize */
  int64_t adjoint;          /* 1 for the exact adjoint of the call with the same other options */
  faltung_list upsample;    /* for each filter axis: n samples become (n - 1) * upsample + 1, with zeros between */
  faltung_list bank_axes;   /* the leading indices of a dense filter's or a star's arrays run along these output axes */
  faltung_walls walls;      /* in place of `boundary` and `high_boundary` */
} faltung_options;

/* It is inline so that `size` is that of the header which the program was compiled with. */
static inline faltung_options faltung_default_options(void) {
  faltung_options options;
  memset(&options, 0, sizeof options);
  options.size = sizeof options;
  options.alpha.real = 1;
  options.workspace_limit = UINT64_MAX;
  options.conjugate = 1;
  return options;
}

/* ---- One-shot calls. NULL options are the defaults. ---- */

/* output[o] = sum over k of filter[k] * input[o + k - anchor]. The arrays may overlap. */
faltung_status faltung_correlate(void* stream, const faltung_tensor* input, const faltung_filter* filter,
                                 const faltung_tensor* output, const faltung_options* options);

/* output[o] = sum over k of filter[k] * input[o - k + anchor]. */
faltung_status faltung_convolve(void* stream, const faltung_tensor* input, const faltung_filter* filter,
                                const faltung_tensor* output, const faltung_options* options);

/* The gradient of the dense weights of faltung_correlate, for the `cotangent` of its output. */
faltung_status faltung_weight_gradient(void* stream, const faltung_tensor* input, const faltung_tensor* cotangent,
                                       const faltung_tensor* gradient, const faltung_options* options);

/* These write the output's extents, one for each axis of the input. They look at no `data`. */
faltung_status faltung_correlate_extents(const faltung_tensor* input, const faltung_filter* filter,
                                         const faltung_options* options, int64_t* extents);
faltung_status faltung_convolve_extents(const faltung_tensor* input, const faltung_filter* filter,
                                        const faltung_options* options, int64_t* extents);

/* ---- Plans ---- */

/* A call that is prepared once, and keeps its weights. Running it allocates, compiles and synchronises nothing. */
typedef struct faltung_plan faltung_plan;

/* These plan for arrays like the given ones, which are neither read nor written. They may synchronise the stream. On
 * failure, *plan is NULL. */
faltung_status faltung_plan_correlate(faltung_plan** plan, void* stream, const faltung_tensor* input,
                                      const faltung_filter* filter, const faltung_tensor* output,
                                      const faltung_options* options);
faltung_status faltung_plan_convolve(faltung_plan** plan, void* stream, const faltung_tensor* input,
                                     const faltung_filter* filter, const faltung_tensor* output,
                                     const faltung_options* options);

/* Runs it on arrays of the types, extents and strides that it was made for, on any stream of its device. Runs that use
 * the plan's own workspace follow one another. */
faltung_status faltung_plan_run(const faltung_plan* plan, void* stream, const faltung_tensor* input,
                                const faltung_tensor* output);

/* The same with the caller's workspace, which may be NULL if `bytes` is 0. Such runs go side by side. */
faltung_status faltung_plan_run_with_workspace(const faltung_plan* plan, void* stream, const faltung_tensor* input,
                                               const faltung_tensor* output, void* workspace, size_t bytes);

/* Gives it other weights of the same form, extents and type, for the runs that follow. It compiles nothing. No other
 * thread may use the plan meanwhile, and the text of faltung_plan_describe is then no longer valid. */
faltung_status faltung_plan_set_weights(faltung_plan* plan, void* stream, const faltung_filter* filter);

faltung_status faltung_plan_workspace_bytes(const faltung_plan* plan, size_t* bytes);

/* The ghost cells that a block needs before and after it on each axis, and 1 or 0 for whether corners are read. */
faltung_status faltung_plan_halo(const faltung_plan* plan, faltung_list* low, faltung_list* high, int* corners);

/* Lines for people to read: the engine, the kernel, the workspace, and why. The text lasts as long as the plan. */
faltung_status faltung_plan_describe(const faltung_plan* plan, const char** text);

/* Its work may still be in flight. As with free(), NULL does nothing. */
void faltung_plan_destroy(faltung_plan* plan);

/* ---- Reductions ---- */

enum faltung_reduction { FALTUNG_SUM = 0, FALTUNG_MIN, FALTUNG_MAX, FALTUNG_NORM2 };

/* Reduces all of `input` to the one element of `result`, which may be on the host when the input is not. */
faltung_status faltung_reduce(void* stream, const faltung_tensor* input, int reduction, const faltung_tensor* result);

/* ---- Expressions: an application's whole step ---- */

/* Sets a result for each output. While it runs, the calling thread has a builder, on which the functions below record.
 * They have no status: the builder keeps the first error, and the call that ran the function returns that. */
typedef void (*faltung_function)(const faltung_expr* inputs, faltung_expr* results, void* context);

/* These take the type of the array that they meet. */
faltung_expr faltung_expr_number(double value);
faltung_expr faltung_expr_integer(int64_t value);
faltung_expr faltung_expr_complex(double real, double imag);

faltung_expr faltung_expr_correlate(faltung_expr x, const faltung_filter* filter, const faltung_options* options);
faltung_expr faltung_expr_convolve(faltung_expr x, const faltung_filter* filter, const faltung_options* options);
faltung_expr faltung_expr_shift(faltung_expr x, const faltung_list* offsets, const faltung_options* options);
faltung_expr faltung_expr_position(faltung_expr x, int axis);
faltung_expr faltung_expr_along(faltung_expr x, int axis, int rank);
faltung_expr faltung_expr_cast(faltung_expr x, int type);
faltung_expr faltung_expr_reduce(faltung_expr x, int reduction);

/* Calls `function` with the `inputs`, and sets the gradient of each for a cotangent of each of its results. Those that
 * no result of the step needs are not computed. */
void faltung_expr_pullback(faltung_function function, void* context, const faltung_expr* inputs, int input_count,
                           const faltung_expr* cotangents, int result_count, faltung_expr* gradients);

/* The list is empty after an error. */
faltung_list faltung_expr_extents(faltung_expr x);

faltung_expr faltung_expr_negate(faltung_expr x);
faltung_expr faltung_expr_abs(faltung_expr x);
faltung_expr faltung_expr_sqrt(faltung_expr x);
faltung_expr faltung_expr_floor(faltung_expr x);
faltung_expr faltung_expr_conj(faltung_expr x);
faltung_expr faltung_expr_real(faltung_expr x);
faltung_expr faltung_expr_imag(faltung_expr x);
faltung_expr faltung_expr_isnan(faltung_expr x);
faltung_expr faltung_expr_not(faltung_expr x);
faltung_expr faltung_expr_exp(faltung_expr x);
faltung_expr faltung_expr_log(faltung_expr x);
faltung_expr faltung_expr_sin(faltung_expr x);
faltung_expr faltung_expr_cos(faltung_expr x);
faltung_expr faltung_expr_tanh(faltung_expr x);

faltung_expr faltung_expr_add(faltung_expr a, faltung_expr b);
faltung_expr faltung_expr_subtract(faltung_expr a, faltung_expr b);
faltung_expr faltung_expr_multiply(faltung_expr a, faltung_expr b);
faltung_expr faltung_expr_divide(faltung_expr a, faltung_expr b);
faltung_expr faltung_expr_remainder(faltung_expr a, faltung_expr b);
faltung_expr faltung_expr_min(faltung_expr a, faltung_expr b);
faltung_expr faltung_expr_max(faltung_expr a, faltung_expr b);
faltung_expr faltung_expr_pow(faltung_expr a, faltung_expr b);
faltung_expr faltung_expr_atan2(faltung_expr a, faltung_expr b);
faltung_expr faltung_expr_less(faltung_expr a, faltung_expr b);
faltung_expr faltung_expr_less_equal(faltung_expr a, faltung_expr b);
faltung_expr faltung_expr_greater(faltung_expr a, faltung_expr b);
faltung_expr faltung_expr_greater_equal(faltung_expr a, faltung_expr b);
faltung_expr faltung_expr_equal(faltung_expr a, faltung_expr b);
faltung_expr faltung_expr_not_equal(faltung_expr a, faltung_expr b);
faltung_expr faltung_expr_and(faltung_expr a, faltung_expr b);
faltung_expr faltung_expr_or(faltung_expr a, faltung_expr b);

faltung_expr faltung_expr_fma(faltung_expr a, faltung_expr b, faltung_expr c);
faltung_expr faltung_expr_where(faltung_expr condition, faltung_expr a, faltung_expr b);

typedef struct faltung_arguments {
  const faltung_tensor* inputs;
  int64_t input_count;
  const faltung_tensor* outputs; /* which may be inputs too */
  int64_t output_count;
} faltung_arguments;

/* Calls `function` once, and stores its results. Of the options, `specialize` and `workspace_limit` apply. */
faltung_status faltung_evaluate(void* stream, faltung_function function, void* context,
                                const faltung_arguments* arguments, const faltung_options* options);

/* Such a plan serves all functions of plans but those that run a filter or set its weights. */
faltung_status faltung_plan_evaluate(faltung_plan** plan, void* stream, faltung_function function, void* context,
                                     const faltung_arguments* arguments, const faltung_options* options);

/* Its numbers may have any values. A NULL `workspace` stands for the plan's own. */
faltung_status faltung_plan_run_step(const faltung_plan* plan, void* stream, const faltung_arguments* arguments,
                                     void* workspace, size_t bytes);

/* faltung_plan_halo for one input of a step. */
faltung_status faltung_plan_input_halo(const faltung_plan* plan, int input, faltung_list* low, faltung_list* high,
                                       int* corners);

/* ---- Time loops: a step whose results become its first inputs ---- */

typedef struct faltung_loop {
  const faltung_tensor* inputs;
  int64_t input_count;
  int64_t state_count; /* the function sets so many results, for as many of the first inputs */
} faltung_loop;

/* Calls `function` once, and runs so many steps of it. The state then has the bits of single steps. */
faltung_status faltung_iterate(void* stream, faltung_function function, void* context, const faltung_loop* loop,
                               int64_t steps, const faltung_options* options);

#define FALTUNG_ANY_STEPS (-1)

/* The plan is fastest for so many `steps`, which may be FALTUNG_ANY_STEPS. It has no halo, and its weights are fixed.
 */
faltung_status faltung_plan_iterate(faltung_plan** plan, void* stream, faltung_function function, void* context,
                                    const faltung_loop* loop, int64_t steps, const faltung_options* options);

/* Runs any number of steps. Its numbers may have any values. A NULL `workspace` stands for the plan's own. */
faltung_status faltung_plan_run_loop(const faltung_plan* plan, void* stream, const faltung_loop* loop, int64_t steps,
                                     void* workspace, size_t bytes);

/* The most steps that share one pass over memory. It is 1 for a plan that is no loop's. */
faltung_status faltung_plan_depth(const faltung_plan* plan, int64_t* depth);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
