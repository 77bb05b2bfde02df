!> Plans over arrays whose blocks lie on the ranks of a Cartesian communicator.
!>
!> They take what their namesakes in the module faltung do, but the arrays are this rank's blocks, without ghost cells,
!> and all else is that of the whole arrays. `grid` is a type(MPI_Comm) or an integer handle, and its dimension d splits
!> axis d. Planning, running and destroying are collective, and an error on one rank is an error on all.
module faltung_mpi
  use, intrinsic :: iso_c_binding
  use faltung, only: faltung_int32
  use faltung_detail_interop
  use faltung_detail_loops
  use faltung_detail_mpi_interop
  use faltung_detail_operands
  use faltung_detail_options
  use faltung_detail_steps
  implicit none
  private
  public :: faltung_mpi_plan, faltung_mpi_plan_correlate, faltung_mpi_plan_convolve, faltung_mpi_output_extents
  public :: faltung_mpi_plan_evaluate, faltung_mpi_plan_iterate

  !> For `transport`: how halos in a GPU's memory reach MPI.
  integer, parameter, public :: faltung_through_host = 0, faltung_gpu_aware = 1

  !> A handle, as a faltung_plan is. It runs through `run`, `evaluate` or `iterate`, as it was planned.
  type :: faltung_mpi_plan
    private
    type(c_ptr) :: handle = c_null_ptr
  contains
    procedure :: run, evaluate, iterate, depth, describe, destroy
  end type

contains

  !> On success, a plan that the variable held before is destroyed.
  subroutine faltung_mpi_plan_correlate(plan, grid, input, filter, output, axes, extent, boundary, high_boundary, fill, &
                                        anchor, stride, dilation, first, last, alpha, beta, conjugate, missing, method, &
                                        specialize, workspace_limit, stream, stat, errmsg, adjoint, upsample, walls, &
                                        high_walls, transport)
    include "distributed.inc"
    include "call.inc"
    call plan_filter(.false._c_bool, plan, grid, input, filter, output, transport, stream, stat, errmsg, &
                     request_of(axes, extent, boundary, high_boundary, fill, anchor, stride, dilation, first, last, &
                                alpha, beta, conjugate, missing, method, specialize, workspace_limit, adjoint, &
                                upsample, walls, high_walls))
  end subroutine

  subroutine faltung_mpi_plan_convolve(plan, grid, input, filter, output, axes, extent, boundary, high_boundary, fill, &
                                       anchor, stride, dilation, first, last, alpha, beta, conjugate, missing, method, &
                                       specialize, workspace_limit, stream, stat, errmsg, adjoint, upsample, walls, &
                                       high_walls, transport)
    include "distributed.inc"
    include "call.inc"
    call plan_filter(.true._c_bool, plan, grid, input, filter, output, transport, stream, stat, errmsg, &
                     request_of(axes, extent, boundary, high_boundary, fill, anchor, stride, dilation, first, last, &
                                alpha, beta, conjugate, missing, method, specialize, workspace_limit, adjoint, &
                                upsample, walls, high_walls))
  end subroutine

  !> The arrays of the most axes are blocks, and those of fewer are whole on each rank. Every rank gets each reduction.
  subroutine faltung_mpi_plan_evaluate(plan, grid, step, inputs, outputs, specialize, workspace_limit, stream, stat, &
                                       errmsg, transport)
    include "distributed.inc"
    include "step.inc"
    target :: inputs, outputs
    type(c_tensor), target :: tensors(size(inputs) + size(outputs) + 1)
    type(closure), target :: context
    type(c_arguments) :: arguments
    type(request) :: r
    type(c_ptr) :: made
    integer :: status, ranks

    r = request_of(specialize=specialize, workspace_limit=workspace_limit)
    context = closure(step, size(inputs), size(outputs))
    arguments = arguments_of(inputs, outputs, tensors, r%problem)
    if (all_begin(grid, ranks, r%problem, status)) status = &
      c_mpi_plan_step(made, handle_of(stream), ranks, c_funloc(call_step), c_loc(context), arguments, r%options, &
                      transport_of(transport))
    if (status == 0) call replace(plan, made)
    call finish(status, r%problem, stat, errmsg)
  end subroutine

  subroutine faltung_mpi_plan_iterate(plan, grid, step, state, steps, others, specialize, workspace_limit, stream, stat, &
                                      errmsg, transport)
    include "distributed.inc"
    include "loop.inc"
    target :: others
    integer, intent(in), optional :: steps
    type(c_tensor), allocatable, target :: tensors(:)
    type(closure), target :: context
    type(c_loop) :: loop
    type(request) :: r
    type(c_ptr) :: made
    integer(c_int64_t) :: times
    integer :: status, ranks

    r = request_of(specialize=specialize, workspace_limit=workspace_limit)
    times = any_steps
    if (present(steps)) times = steps
    if (present(steps) .and. times < 0) r%problem = "steps: expected at least 0"
    context = closure(step, count_of(state, others), size(state))
    allocate (tensors(context%inputs + 1))
    loop = loop_of(state, others, tensors, r%problem)
    if (all_begin(grid, ranks, r%problem, status)) status = &
      c_mpi_plan_loop(made, handle_of(stream), ranks, c_funloc(call_step), c_loc(context), loop, times, r%options, &
                      transport_of(transport))
    if (status == 0) call replace(plan, made)
    call finish(status, r%problem, stat, errmsg)
  end subroutine

  !> The shape of this rank's block of the output. It is collective, and empty on an error.
  function faltung_mpi_output_extents(grid, input, filter, axes, extent, boundary, high_boundary, anchor, stride, &
                                      dilation, convolve, stat, errmsg, adjoint, upsample, walls, high_walls) result(extents)
    type(*), dimension(..), intent(in), target :: grid, input, filter
    integer, dimension(..), intent(in), optional :: axes, boundary, high_boundary, anchor, stride, dilation, upsample
    integer, intent(in), optional :: extent
    logical, intent(in), optional :: convolve, adjoint
    type(faltung_wall), dimension(..), intent(in), optional :: walls, high_walls
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int64_t), allocatable :: extents(:)
    type(request) :: r
    type(c_tensor) :: x
    type(c_tensor), target :: parts(max_rank)
    type(c_filter) :: w
    integer(c_int64_t) :: found(max_rank)
    logical(c_bool) :: convolves
    integer :: status, ranks

    convolves = .false.
    if (present(convolve)) convolves = convolve
    r = request_of(axes, extent, boundary, high_boundary, anchor=anchor, stride=stride, dilation=dilation, &
                   adjoint=adjoint, upsample=upsample, walls=walls, high_walls=high_walls)
    call read_array(input, "input", x, r%problem)
    call read_filter(filter, w, parts, r%options%bank_axes, r%problem)
    if (all_begin(grid, ranks, r%problem, status)) status = c_mpi_extents(convolves, ranks, x, w, r%options, found)
    call finish(status, r%problem, stat, errmsg)
    extents = found(:merge(x%rank, 0, status == 0))
  end function

  subroutine run(plan, input, output, stream, stat, errmsg)
    class(faltung_mpi_plan), intent(in) :: plan
    type(*), intent(in), target :: input(..)
    type(*), intent(inout), target :: output(..)
    type(c_ptr), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(:), allocatable :: problem
    type(c_tensor) :: x, y
    integer :: status

    call read_array(input, "input", x, problem)
    call read_array(output, "output", y, problem)
    if (all_run(plan, problem, status)) status = c_mpi_run(plan%handle, handle_of(stream), x, y)
    call finish(status, problem, stat, errmsg)
  end subroutine

  subroutine evaluate(plan, inputs, outputs, stream, stat, errmsg)
    class(faltung_mpi_plan), intent(in) :: plan
    type(faltung_argument), intent(in), target :: inputs(:), outputs(:)
    type(c_ptr), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(:), allocatable :: problem
    type(c_tensor), target :: tensors(size(inputs) + size(outputs) + 1)
    type(c_arguments) :: arguments
    integer :: status

    arguments = arguments_of(inputs, outputs, tensors, problem)
    if (all_run(plan, problem, status)) status = c_mpi_run_step(plan%handle, handle_of(stream), arguments)
    call finish(status, problem, stat, errmsg)
  end subroutine

  !> The number of steps is the same on all ranks.
  subroutine iterate(plan, state, steps, others, stream, stat, errmsg)
    class(faltung_mpi_plan), intent(in) :: plan
    type(faltung_argument), intent(in) :: state(:)
    integer, intent(in) :: steps
    type(faltung_argument), intent(in), target, optional :: others(:)
    type(c_ptr), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(:), allocatable :: problem
    type(c_tensor), allocatable, target :: tensors(:)
    type(c_loop) :: loop
    integer :: status

    allocate (tensors(count_of(state, others) + 1))
    loop = loop_of(state, others, tensors, problem)
    if (all_run(plan, problem, status)) status = c_mpi_run_loop(plan%handle, handle_of(stream), loop, int(steps, c_int64_t))
    call finish(status, problem, stat, errmsg)
  end subroutine

  !> The most steps of a loop that share one exchange. It is 0 for a variable that holds no plan.
  integer function depth(plan)
    class(faltung_mpi_plan), intent(in) :: plan
    integer(c_int64_t) :: found
    found = 0
    depth = 0
    if (c_mpi_depth(plan%handle, found) == 0) depth = int(found)
  end function

  !> Lines for people to read: this rank's messages, and the plan of its interior. It is empty without a plan.
  function describe(plan) result(text)
    class(faltung_mpi_plan), intent(in) :: plan
    character(:), allocatable :: text
    type(c_ptr) :: address
    text = ""
    address = c_null_ptr
    if (c_mpi_describe(plan%handle, address) == 0) call copy_string(address, text)
  end function

  subroutine destroy(plan)
    class(faltung_mpi_plan), intent(inout) :: plan
    call replace(plan, c_null_ptr)
  end subroutine

  subroutine replace(plan, handle)
    class(faltung_mpi_plan), intent(inout) :: plan
    type(c_ptr), intent(in) :: handle
    call c_mpi_destroy(plan%handle)
    plan%handle = handle
  end subroutine

  subroutine plan_filter(convolves, plan, grid, input, filter, output, transport, stream, stat, errmsg, given)
    logical(c_bool), intent(in) :: convolves
    include "distributed.inc"
    type(*), dimension(..), intent(in), target :: input, filter
    type(*), intent(inout), target :: output(..)
    type(c_ptr), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(request), intent(in) :: given
    type(request) :: r
    type(c_tensor) :: x, y
    type(c_tensor), target :: parts(max_rank)
    type(c_filter) :: w
    type(c_ptr) :: made
    integer :: status, ranks

    r = given
    call read_array(input, "input", x, r%problem)
    call read_filter(filter, w, parts, r%options%bank_axes, r%problem)
    call read_array(output, "output", y, r%problem)
    if (all_begin(grid, ranks, r%problem, status)) status = &
      c_mpi_plan_filter(convolves, made, handle_of(stream), ranks, x, w, y, r%options, transport_of(transport))
    if (status == 0) call replace(plan, made)
    call finish(status, r%problem, stat, errmsg)
  end subroutine

  integer function transport_of(transport)
    integer, intent(in), optional :: transport
    transport_of = faltung_through_host
    if (present(transport)) transport_of = transport
  end function

  ! `begin`, which tells the other ranks of a problem. A type(MPI_Comm) holds the integer handle and nothing else, so
  ! this module needs none of MPI's.
  logical function all_begin(grid, ranks, problem, status)
    type(*), intent(in), target :: grid(..)
    integer, intent(out) :: ranks, status
    character(:), allocatable, intent(inout) :: problem
    type(c_tensor) :: given
    integer, pointer :: handle
    logical :: is_handle

    is_handle = c_describe(grid, given) == c_sizeof(ranks)
    is_handle = is_handle .and. given%rank == 0 .and. (given%type == faltung_int32 .or. given%type == derived_type)
    if (.not. is_handle) problem = "grid: expected a type(MPI_Comm) or an integer handle"
    all_begin = begin(problem, status)
    if (.not. is_handle) return
    call c_f_pointer(given%data, handle)
    ranks = handle
    if (all_begin) return
    status = c_abandon(ranks, problem//c_null_char)
    deallocate (problem)
  end function

  logical function all_run(plan, problem, status)
    class(faltung_mpi_plan), intent(in) :: plan
    character(:), allocatable, intent(inout) :: problem
    integer, intent(out) :: status
    if (.not. c_associated(plan%handle)) problem = "plan: it has not been made, or has been destroyed"
    all_run = begin(problem, status)
    if (all_run .or. .not. c_associated(plan%handle)) return
    status = c_abandon_run(plan%handle, problem//c_null_char)
    deallocate (problem)
  end function

end module
