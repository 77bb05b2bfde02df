// faltung/mpi.h for Fortran's handles. A rank whose module has found a `problem` abandons the call.
#include "bindings/c/mpi_plan.hpp"
#include "bindings/c/status.hpp"

namespace {

using namespace faltung;
using detail::distributed::communicator_of;

template <class Ranks>
faltung_status abandon(Ranks ranks, const char* problem) {
  return detail::c::guarded([&] {
    detail::distributed::abandon(ranks, std::make_exception_ptr(Error(ErrorCode::invalid_argument, problem)));
  });
}

}  // namespace

extern "C" {

int faltung_fortran_mpi_abandon(MPI_Fint grid, const char* problem) { return abandon(communicator_of(grid), problem); }

int faltung_fortran_mpi_abandon_run(const faltung_mpi_plan* plan, const char* problem) {
  return abandon(plan->state.get(), problem);
}

int faltung_fortran_mpi_extents(bool convolves, MPI_Fint grid, const faltung_tensor* input,
                                const faltung_filter* filter, const faltung_options* options, int64_t* extents) {
  const auto call = convolves ? faltung_mpi_convolve_extents : faltung_mpi_correlate_extents;
  return call(communicator_of(grid), input, filter, options, extents);
}

int faltung_fortran_mpi_plan_filter(bool convolves, faltung_mpi_plan** plan, void* stream, MPI_Fint grid,
                                    const faltung_tensor* input, const faltung_filter* filter,
                                    const faltung_tensor* output, const faltung_options* options, int transport) {
  const auto call = convolves ? faltung_mpi_plan_convolve : faltung_mpi_plan_correlate;
  return call(plan, stream, communicator_of(grid), input, filter, output, options, transport);
}

int faltung_fortran_mpi_plan_step(faltung_mpi_plan** plan, void* stream, MPI_Fint grid, faltung_function function,
                                  void* context, const faltung_arguments* arguments, const faltung_options* options,
                                  int transport) {
  return faltung_mpi_plan_evaluate(plan, stream, communicator_of(grid), function, context, arguments, options,
                                   transport);
}

int faltung_fortran_mpi_plan_loop(faltung_mpi_plan** plan, void* stream, MPI_Fint grid, faltung_function function,
                                  void* context, const faltung_loop* loop, int64_t steps,
                                  const faltung_options* options, int transport) {
  return faltung_mpi_plan_iterate(plan, stream, communicator_of(grid), function, context, loop, steps, options,
                                  transport);
}

}  // extern "C"
