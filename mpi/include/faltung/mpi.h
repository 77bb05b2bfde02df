/* Faltung for C: plans over arrays whose blocks lie on the ranks of a Cartesian communicator.
 *
 * They take what their namesakes in faltung.h do, but the arrays are this rank's blocks, without ghost cells, and all
 * else is that of the whole arrays. Dimension d of `grid` splits axis d. Every function that takes `grid`, runs a plan
 * or destroys one is collective. If it fails on one rank it fails on all, with a message that names that rank.
 */
#ifndef FALTUNG_MPI_H
#define FALTUNG_MPI_H

#include <faltung/faltung.h>
#include <mpi.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* How halos in a GPU's memory reach MPI. It makes no difference on the host. */
typedef enum faltung_mpi_transport {
  FALTUNG_THROUGH_HOST = 0, /* they are copied through pinned host memory, which works with any MPI */
  FALTUNG_GPU_AWARE         /* MPI is given device addresses, unless it says that it cannot take them */
} faltung_mpi_transport;

typedef struct faltung_mpi_plan faltung_mpi_plan;

/* These write the extents of this rank's block of the output. */
faltung_status faltung_mpi_correlate_extents(MPI_Comm grid, const faltung_tensor* input, const faltung_filter* filter,
                                             const faltung_options* options, int64_t* extents);
faltung_status faltung_mpi_convolve_extents(MPI_Comm grid, const faltung_tensor* input, const faltung_filter* filter,
                                            const faltung_options* options, int64_t* extents);

/* On failure, *plan is NULL. `transport` is a faltung_mpi_transport. */
faltung_status faltung_mpi_plan_correlate(faltung_mpi_plan** plan, void* stream, MPI_Comm grid,
                                          const faltung_tensor* input, const faltung_filter* filter,
                                          const faltung_tensor* output, const faltung_options* options, int transport);
faltung_status faltung_mpi_plan_convolve(faltung_mpi_plan** plan, void* stream, MPI_Comm grid,
                                         const faltung_tensor* input, const faltung_filter* filter,
                                         const faltung_tensor* output, const faltung_options* options, int transport);

/* The arrays of the most axes are blocks, and those of fewer are whole on each rank. Every rank gets each reduction. */
faltung_status faltung_mpi_plan_evaluate(faltung_mpi_plan** plan, void* stream, MPI_Comm grid,
                                         faltung_function function, void* context, const faltung_arguments* arguments,
                                         const faltung_options* options, int transport);
faltung_status faltung_mpi_plan_iterate(faltung_mpi_plan** plan, void* stream, MPI_Comm grid, faltung_function function,
                                        void* context, const faltung_loop* loop, int64_t steps,
                                        const faltung_options* options, int transport);

/* One for each kind of plan. They return once the messages have arrived. */
faltung_status faltung_mpi_plan_run(faltung_mpi_plan* plan, void* stream, const faltung_tensor* input,
                                    const faltung_tensor* output);
faltung_status faltung_mpi_plan_run_step(faltung_mpi_plan* plan, void* stream, const faltung_arguments* arguments);
faltung_status faltung_mpi_plan_run_loop(faltung_mpi_plan* plan, void* stream, const faltung_loop* loop, int64_t steps);

/* The most that one step reaches beyond a block of any input. */
faltung_status faltung_mpi_plan_halo(const faltung_mpi_plan* plan, faltung_list* low, faltung_list* high, int* corners);

/* The most steps that share one exchange. It is 1 for a plan that is no loop's. */
faltung_status faltung_mpi_plan_depth(const faltung_mpi_plan* plan, int64_t* depth);

/* Lines for people to read: this rank's messages, and the plan of its interior. They last as long as the plan. */
faltung_status faltung_mpi_plan_describe(const faltung_mpi_plan* plan, const char** text);

/* As with free(), NULL does nothing. A plan may outlive MPI_Finalize. */
void faltung_mpi_plan_destroy(faltung_mpi_plan* plan);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
