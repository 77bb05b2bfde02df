!> Faltung for Fortran 2018: convolution of an array of any rank along any of its axes.
!>
!> An array argument is any integer, real or complex array or section, which is not copied, or a faltung_array. A call
!> runs where its arrays are: on the host it is done when it returns, and on a GPU it is enqueued on `stream`. Axes,
!> anchors and windows count from 1, whatever an array's bounds. On an error nothing is written, `stat` is not 0 and
!> `errmsg` says why; without `stat`, the program stops.
module faltung
  use, intrinsic :: iso_c_binding
  use faltung_detail_interop
  use faltung_detail_loops
  use faltung_detail_operands
  use faltung_detail_options
  use faltung_detail_steps
  implicit none
  private
  public :: faltung_correlate, faltung_convolve, faltung_output_extents, faltung_version
  public :: faltung_plan, faltung_plan_correlate, faltung_plan_convolve
  public :: faltung_array, faltung_filter, faltung_separable, faltung_star, faltung_sparse, faltung_bank
  public :: faltung_reduce, faltung_expr, faltung_argument, faltung_function, faltung_evaluate, faltung_plan_evaluate
  public :: faltung_wall, faltung_extrapolate, faltung_weight_gradient, faltung_iterate, faltung_plan_iterate

  integer, parameter, public :: faltung_success = 0, faltung_error_invalid_argument = 1, &
    faltung_error_unsupported = 2, faltung_error_out_of_memory = 3, faltung_error_no_device = 4, &
    faltung_error_compilation = 5, faltung_error_device = 6, faltung_error_internal = 7
  integer, parameter, public :: faltung_int8 = 1, faltung_int16 = 2, faltung_int32 = 3, faltung_int64 = 4, &
    faltung_uint8 = 5, faltung_uint16 = 6, faltung_uint32 = 7, faltung_uint64 = 8, faltung_half = 9, &
    faltung_bfloat16 = 10, faltung_float32 = 11, faltung_float64 = 12, faltung_complex64 = 13, faltung_complex128 = 14
  integer, parameter, public :: faltung_same = 0, faltung_valid = 1, faltung_full = 2
  integer, parameter, public :: faltung_constant = 0, faltung_nearest = 1, faltung_reflect = 2, faltung_mirror = 3, &
    faltung_odd_reflect = 4, faltung_odd_mirror = 5, faltung_wrap = 6, faltung_ghost = 7
  integer, parameter, public :: faltung_propagate = 0, faltung_renormalize = 1
  integer, parameter, public :: faltung_sum = 0, faltung_min = 1, faltung_max = 2, faltung_norm2 = 3
  integer, parameter, public :: faltung_method_automatic = 0, faltung_method_direct = 1, faltung_method_fft = 2
  integer, parameter, public :: faltung_specialize_automatic = 0, faltung_specialize_always = 1, &
    faltung_specialize_never = 2

  !> A call that is prepared once, and keeps its weights. It is a handle: assignment makes no second plan, and the plan
  !> lasts until `destroy`.
  type :: faltung_plan
    private
    type(c_ptr) :: handle = c_null_ptr
  contains
    procedure :: run, evaluate, iterate, set_weights, workspace_bytes, depth, halo, describe, destroy
  end type

contains

  !> output(o) = sum over k of filter(k) * input(o + k - anchor). The filter is an array or a faltung_filter.
  subroutine faltung_correlate(input, filter, output, axes, extent, boundary, high_boundary, fill, anchor, stride, &
                               dilation, first, last, alpha, beta, conjugate, missing, method, specialize, &
                               workspace_limit, stream, stat, errmsg, adjoint, upsample, walls, high_walls)
    include "call.inc"
    call submit(.false., input, filter, output, stream, stat, errmsg, &
                request_of(axes, extent, boundary, high_boundary, fill, anchor, stride, dilation, first, last, alpha, &
                           beta, conjugate, missing, method, specialize, workspace_limit, adjoint, upsample, walls, high_walls))
  end subroutine

  !> output(o) = sum over k of filter(k) * input(o - k + anchor).
  subroutine faltung_convolve(input, filter, output, axes, extent, boundary, high_boundary, fill, anchor, stride, &
                              dilation, first, last, alpha, beta, conjugate, missing, method, specialize, &
                              workspace_limit, stream, stat, errmsg, adjoint, upsample, walls, high_walls)
    include "call.inc"
    call submit(.true., input, filter, output, stream, stat, errmsg, &
                request_of(axes, extent, boundary, high_boundary, fill, anchor, stride, dilation, first, last, alpha, &
                           beta, conjugate, missing, method, specialize, workspace_limit, adjoint, upsample, walls, high_walls))
  end subroutine

  !> These plan for arrays like the given ones, which are neither read nor written. On success, a plan that the variable
  !> held before is destroyed.
  subroutine faltung_plan_correlate(plan, input, filter, output, axes, extent, boundary, high_boundary, fill, anchor, &
                                    stride, dilation, first, last, alpha, beta, conjugate, missing, method, &
                                    specialize, workspace_limit, stream, stat, errmsg, adjoint, upsample, walls, high_walls)
    type(faltung_plan), intent(inout) :: plan
    include "call.inc"
    call submit(.false., input, filter, output, stream, stat, errmsg, &
                request_of(axes, extent, boundary, high_boundary, fill, anchor, stride, dilation, first, last, alpha, &
                           beta, conjugate, missing, method, specialize, workspace_limit, adjoint, upsample, walls, high_walls), &
                plan)
  end subroutine

  subroutine faltung_plan_convolve(plan, input, filter, output, axes, extent, boundary, high_boundary, fill, anchor, &
                                   stride, dilation, first, last, alpha, beta, conjugate, missing, method, &
                                   specialize, workspace_limit, stream, stat, errmsg, adjoint, upsample, walls, high_walls)
    type(faltung_plan), intent(inout) :: plan
    include "call.inc"
    call submit(.true., input, filter, output, stream, stat, errmsg, &
                request_of(axes, extent, boundary, high_boundary, fill, anchor, stride, dilation, first, last, alpha, &
                           beta, conjugate, missing, method, specialize, workspace_limit, adjoint, upsample, walls, high_walls), &
                plan)
  end subroutine

  !> The gradient of the dense filter of faltung_correlate, for the `cotangent` of its output.
  subroutine faltung_weight_gradient(input, cotangent, gradient, axes, extent, boundary, high_boundary, fill, anchor, &
                                     stride, dilation, first, last, alpha, beta, conjugate, missing, method, &
                                     specialize, workspace_limit, stream, stat, errmsg, adjoint, upsample, walls, high_walls)
    type(*), dimension(..), intent(in), target :: input, cotangent
    type(*), intent(inout), target :: gradient(..)
    include "options.inc"
    type(c_ptr), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(request) :: r
    type(c_tensor) :: x, dy, dw
    integer :: status

    r = request_of(axes, extent, boundary, high_boundary, fill, anchor, stride, dilation, first, last, alpha, beta, &
                   conjugate, missing, method, specialize, workspace_limit, adjoint, upsample, walls, high_walls)
    call read_array(input, "input", x, r%problem)
    call read_array(cotangent, "cotangent", dy, r%problem)
    call read_array(gradient, "gradient", dw, r%problem)
    if (begin(r%problem, status)) status = c_weight_gradient(handle_of(stream), x, dy, dw, r%options)
    call finish(status, r%problem, stat, errmsg)
  end subroutine

  !> Reduces all of `input` to the one element of `result`, which may be on the host when the input is not.
  subroutine faltung_reduce(input, reduction, result, stream, stat, errmsg)
    type(*), intent(in), target :: input(..)
    integer, intent(in) :: reduction
    type(*), intent(inout), target :: result(..)
    type(c_ptr), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(:), allocatable :: problem
    type(c_tensor) :: x, y
    integer :: status

    call read_array(input, "input", x, problem)
    call read_array(result, "result", y, problem)
    if (begin(problem, status)) status = c_reduce(handle_of(stream), x, reduction, y)
    call finish(status, problem, stat, errmsg)
  end subroutine

  !> Calls `step` once with an expression for each input, and stores those that it sets in the outputs. The module
  !> faltung_expressions has their operations.
  subroutine faltung_evaluate(step, inputs, outputs, specialize, workspace_limit, stream, stat, errmsg)
    include "step.inc"
    call submit_step(step, inputs, outputs, request_of(specialize=specialize, workspace_limit=workspace_limit), &
                     stream, stat, errmsg)
  end subroutine

  !> Such a plan runs through its `evaluate`.
  subroutine faltung_plan_evaluate(plan, step, inputs, outputs, specialize, workspace_limit, stream, stat, errmsg)
    type(faltung_plan), intent(inout) :: plan
    include "step.inc"
    type(c_ptr) :: made
    call submit_step(step, inputs, outputs, request_of(specialize=specialize, workspace_limit=workspace_limit), &
                     stream, stat, errmsg, made)
    if (.not. c_associated(made)) return
    call plan%destroy()
    plan%handle = made
  end subroutine

  !> Calls `step` once with an expression for each array of the `state` and then for each of the `others`, and runs so
  !> many steps of it. It sets a result for each array of the state, where a scalar is an array too.
  subroutine faltung_iterate(step, state, steps, others, specialize, workspace_limit, stream, stat, errmsg)
    integer, intent(in) :: steps
    include "loop.inc"
    call submit_loop(step, state, steps, others, request_of(specialize=specialize, workspace_limit=workspace_limit), &
                     stream, stat, errmsg)
  end subroutine

  !> Such a plan runs through its `iterate`. It is fastest for so many `steps`, if they are given.
  subroutine faltung_plan_iterate(plan, step, state, steps, others, specialize, workspace_limit, stream, stat, errmsg)
    type(faltung_plan), intent(inout) :: plan
    integer, intent(in), optional :: steps
    include "loop.inc"
    type(c_ptr) :: made
    call submit_loop(step, state, steps, others, request_of(specialize=specialize, workspace_limit=workspace_limit), &
                     stream, stat, errmsg, made)
    if (.not. c_associated(made)) return
    call plan%destroy()
    plan%handle = made
  end subroutine

  !> The shape of the output of a correlation, or of a convolution if `convolve` is true. It is empty on an error.
  function faltung_output_extents(input, filter, axes, extent, boundary, high_boundary, anchor, stride, dilation, &
                                  convolve, stat, errmsg, adjoint, upsample, walls, high_walls) result(extents)
    type(*), dimension(..), intent(in), target :: input, filter
    integer, dimension(..), intent(in), optional :: axes, boundary, high_boundary, anchor, stride, dilation, upsample
    integer, intent(in), optional :: extent
    logical, intent(in), optional :: convolve, adjoint
    type(faltung_wall), dimension(..), intent(in), optional :: walls, high_walls
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int64_t), allocatable :: extents(:)
    procedure(c_extents), pointer :: c_function
    type(request) :: r
    type(c_tensor) :: x
    type(c_tensor), target :: parts(max_rank)
    type(c_filter) :: w
    integer(c_int64_t) :: found(max_rank)
    integer :: status

    c_function => c_correlate_extents
    if (present(convolve)) then
      if (convolve) c_function => c_convolve_extents
    end if
    r = request_of(axes, extent, boundary, high_boundary, anchor=anchor, stride=stride, dilation=dilation, &
                   adjoint=adjoint, upsample=upsample, walls=walls, high_walls=high_walls)
    call read_array(input, "input", x, r%problem)
    call read_filter(filter, w, parts, r%options%bank_axes, r%problem)
    if (begin(r%problem, status)) status = c_function(x, w, r%options, found)
    call finish(status, r%problem, stat, errmsg)
    extents = found(:merge(x%rank, 0, status == faltung_success))
  end function

  !> The version of the library that is linked, as "major.minor.patch".
  function faltung_version() result(text)
    character(:), allocatable :: text
    call copy_string(c_version(), text)
  end function

  !> Runs it on arrays of the types, shapes and strides that it was made for. Runs with a `workspace` of their own, a
  !> contiguous array of any type and at least workspace_bytes(), go side by side.
  subroutine run(plan, input, output, workspace, stream, stat, errmsg)
    class(faltung_plan), intent(in) :: plan
    type(*), intent(in), target :: input(..)
    type(*), intent(inout), target :: output(..)
    type(*), intent(inout), target, optional :: workspace(..)
    type(c_ptr), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(:), allocatable :: problem
    type(c_tensor) :: x, y
    type(c_ptr) :: memory
    integer(c_size_t) :: bytes
    integer :: status

    call require(plan, problem)
    call read_array(input, "input", x, problem)
    call read_array(output, "output", y, problem)
    if (present(workspace)) then
      call read_workspace(workspace, memory, bytes, problem)
      if (begin(problem, status)) status = c_plan_run_with_workspace(plan%handle, handle_of(stream), x, y, memory, bytes)
    else if (begin(problem, status)) then
      status = c_plan_run(plan%handle, handle_of(stream), x, y)
    end if
    call finish(status, problem, stat, errmsg)
  end subroutine

  !> The same for the plan of a step, whose numbers may have any values.
  subroutine evaluate(plan, inputs, outputs, workspace, stream, stat, errmsg)
    class(faltung_plan), intent(in) :: plan
    type(faltung_argument), intent(in) :: inputs(:), outputs(:)
    type(*), intent(inout), target, optional :: workspace(..)
    type(c_ptr), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(:), allocatable :: problem
    type(c_ptr) :: memory
    integer(c_size_t) :: bytes
    integer :: status

    memory = c_null_ptr
    bytes = 0
    call require(plan, problem)
    if (present(workspace)) call read_workspace(workspace, memory, bytes, problem)
    status = run_step(plan%handle, inputs, outputs, memory, bytes, handle_of(stream), problem)
    call finish(status, problem, stat, errmsg)
  end subroutine

  !> The same for the plan of a loop, which runs any number of steps.
  subroutine iterate(plan, state, steps, others, workspace, stream, stat, errmsg)
    class(faltung_plan), intent(in) :: plan
    type(faltung_argument), intent(in) :: state(:)
    integer, intent(in) :: steps
    type(faltung_argument), intent(in), optional :: others(:)
    type(*), intent(inout), target, optional :: workspace(..)
    type(c_ptr), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(:), allocatable :: problem
    type(c_ptr) :: memory
    integer(c_size_t) :: bytes
    integer :: status

    memory = c_null_ptr
    bytes = 0
    call require(plan, problem)
    if (present(workspace)) call read_workspace(workspace, memory, bytes, problem)
    status = run_loop(plan%handle, state, steps, others, count_of(state, others), memory, bytes, handle_of(stream), problem)
    call finish(status, problem, stat, errmsg)
  end subroutine

  !> Gives it another filter of the same form, shape and type, for the runs that follow. It compiles nothing.
  subroutine set_weights(plan, filter, stream, stat, errmsg)
    class(faltung_plan), intent(inout) :: plan
    type(*), intent(in), target :: filter(..)
    type(c_ptr), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(:), allocatable :: problem
    type(c_tensor), target :: parts(max_rank)
    type(c_filter) :: w
    type(c_list) :: bank_axes
    integer :: status

    call require(plan, problem)
    call read_filter(filter, w, parts, bank_axes, problem)
    if (begin(problem, status)) status = c_plan_set_weights(plan%handle, handle_of(stream), w)
    call finish(status, problem, stat, errmsg)
  end subroutine

  !> It is 0 for a variable that holds no plan.
  integer(c_int64_t) function workspace_bytes(plan)
    class(faltung_plan), intent(in) :: plan
    integer(c_size_t) :: bytes
    bytes = 0
    workspace_bytes = 0
    if (c_plan_workspace_bytes(plan%handle, bytes) == faltung_success) workspace_bytes = bytes
  end function

  !> The most steps of a loop that share one pass over memory. It is 0 for a variable that holds no plan.
  integer function depth(plan)
    class(faltung_plan), intent(in) :: plan
    integer(c_int64_t) :: found
    found = 0
    depth = 0
    if (c_plan_depth(plan%handle, found) == faltung_success) depth = int(found)
  end function

  !> The ghost cells that a block needs before and after it on each axis, and whether corners are read. For a step,
  !> they are those of one `input`, or else the most that any needs.
  subroutine halo(plan, low, high, corners, stat, errmsg, input)
    class(faltung_plan), intent(in) :: plan
    integer, allocatable, intent(out) :: low(:), high(:)
    logical, intent(out), optional :: corners
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer, intent(in), optional :: input
    character(:), allocatable :: problem
    type(c_list) :: before, after
    integer(c_int) :: diagonal
    integer :: status

    diagonal = 0
    call require(plan, problem)
    if (begin(problem, status)) then
      if (present(input)) status = c_plan_input_halo(plan%handle, max(input, -1) - 1, before, after, diagonal)
      if (.not. present(input)) status = c_plan_halo(plan%handle, before, after, diagonal)
    end if
    call finish(status, problem, stat, errmsg)
    low = int(before%values(:before%count))
    high = int(after%values(:after%count))
    if (present(corners)) corners = diagonal /= 0
  end subroutine

  !> Lines for people to read: the engine, the kernel, the workspace, and why. It is empty without a plan.
  function describe(plan) result(text)
    class(faltung_plan), intent(in) :: plan
    character(:), allocatable :: text
    type(c_ptr) :: address
    text = ""
    address = c_null_ptr
    if (c_plan_describe(plan%handle, address) == faltung_success) call copy_string(address, text)
  end function

  !> Its work may still be in flight. Without a plan, this does nothing.
  subroutine destroy(plan)
    class(faltung_plan), intent(inout) :: plan
    call c_plan_destroy(plan%handle)
    plan%handle = c_null_ptr
  end subroutine

  ! Makes a call, or a plan for it if there is a `plan`.
  subroutine submit(convolve, input, filter, output, stream, stat, errmsg, given, plan)
    logical, intent(in) :: convolve
    type(*), dimension(..), intent(in), target :: input, filter
    type(*), intent(inout), target :: output(..)
    type(c_ptr), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(request), intent(in) :: given
    type(faltung_plan), intent(inout), optional :: plan
    type(request) :: r
    type(c_tensor) :: x, y
    type(c_tensor), target :: parts(max_rank)
    type(c_filter) :: w
    type(c_ptr) :: made
    integer :: status

    r = given
    call read_array(input, "input", x, r%problem)
    call read_filter(filter, w, parts, r%options%bank_axes, r%problem)
    call read_array(output, "output", y, r%problem)
    if (begin(r%problem, status)) then
      if (present(plan)) then
        if (convolve) status = c_plan_convolve(made, handle_of(stream), x, w, y, r%options)
        if (.not. convolve) status = c_plan_correlate(made, handle_of(stream), x, w, y, r%options)
        if (status == faltung_success) then
          call plan%destroy()
          plan%handle = made
        end if
      else if (convolve) then
        status = c_convolve(handle_of(stream), x, w, y, r%options)
      else
        status = c_correlate(handle_of(stream), x, w, y, r%options)
      end if
    end if
    call finish(status, r%problem, stat, errmsg)
  end subroutine

  subroutine require(plan, problem)
    class(faltung_plan), intent(in) :: plan
    character(:), allocatable, intent(inout) :: problem
    if (.not. c_associated(plan%handle)) problem = "plan: it has not been made, or has been destroyed"
  end subroutine

end module
