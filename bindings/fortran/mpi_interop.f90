! faltung/mpi.h and communicator.cpp, as Fortran sees them.
module faltung_detail_mpi_interop
  use, intrinsic :: iso_c_binding
  use faltung_detail_interop
  use faltung_detail_loops, only: c_loop
  implicit none

  interface
    integer(c_int) function c_abandon(grid, problem) bind(c, name="faltung_fortran_mpi_abandon")
      import
      integer(c_int), value :: grid
      character(kind=c_char), intent(in) :: problem(*)
    end function

    integer(c_int) function c_abandon_run(plan, problem) bind(c, name="faltung_fortran_mpi_abandon_run")
      import
      type(c_ptr), value :: plan
      character(kind=c_char), intent(in) :: problem(*)
    end function

    integer(c_int) function c_mpi_extents(convolves, grid, input, filter, options, extents) &
        bind(c, name="faltung_fortran_mpi_extents")
      import
      logical(c_bool), value :: convolves
      integer(c_int), value :: grid
      type(c_tensor), intent(in) :: input
      type(c_filter), intent(in) :: filter
      type(c_options), intent(in) :: options
      integer(c_int64_t), intent(inout) :: extents(*)
    end function

    integer(c_int) function c_mpi_plan_filter(convolves, plan, stream, grid, input, filter, output, options, transport) &
        bind(c, name="faltung_fortran_mpi_plan_filter")
      import
      logical(c_bool), value :: convolves
      type(c_ptr), intent(out) :: plan
      type(c_ptr), value :: stream
      integer(c_int), value :: grid, transport
      type(c_tensor), intent(in) :: input, output
      type(c_filter), intent(in) :: filter
      type(c_options), intent(in) :: options
    end function

    integer(c_int) function c_mpi_plan_step(plan, stream, grid, callback, context, arguments, options, transport) &
        bind(c, name="faltung_fortran_mpi_plan_step")
      import
      type(c_ptr), intent(out) :: plan
      type(c_ptr), value :: stream, context
      integer(c_int), value :: grid, transport
      type(c_funptr), value :: callback
      type(c_arguments), intent(in) :: arguments
      type(c_options), intent(in) :: options
    end function

    integer(c_int) function c_mpi_plan_loop(plan, stream, grid, callback, context, loop, steps, options, transport) &
        bind(c, name="faltung_fortran_mpi_plan_loop")
      import
      type(c_ptr), intent(out) :: plan
      type(c_ptr), value :: stream, context
      integer(c_int), value :: grid, transport
      type(c_funptr), value :: callback
      type(c_loop), intent(in) :: loop
      integer(c_int64_t), value :: steps
      type(c_options), intent(in) :: options
    end function

    integer(c_int) function c_mpi_run(plan, stream, input, output) bind(c, name="faltung_mpi_plan_run")
      import
      type(c_ptr), value :: plan, stream
      type(c_tensor), intent(in) :: input, output
    end function

    integer(c_int) function c_mpi_run_step(plan, stream, arguments) bind(c, name="faltung_mpi_plan_run_step")
      import
      type(c_ptr), value :: plan, stream
      type(c_arguments), intent(in) :: arguments
    end function

    integer(c_int) function c_mpi_run_loop(plan, stream, loop, steps) bind(c, name="faltung_mpi_plan_run_loop")
      import
      type(c_ptr), value :: plan, stream
      type(c_loop), intent(in) :: loop
      integer(c_int64_t), value :: steps
    end function

    integer(c_int) function c_mpi_depth(plan, depth) bind(c, name="faltung_mpi_plan_depth")
      import
      type(c_ptr), value :: plan
      integer(c_int64_t), intent(inout) :: depth
    end function

    integer(c_int) function c_mpi_describe(plan, text) bind(c, name="faltung_mpi_plan_describe")
      import
      type(c_ptr), value :: plan
      type(c_ptr), intent(inout) :: text
    end function

    subroutine c_mpi_destroy(plan) bind(c, name="faltung_mpi_plan_destroy")
      import
      type(c_ptr), value :: plan
    end subroutine
  end interface

end module
