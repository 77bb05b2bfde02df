! A loop's arguments, and its calls.
module faltung_detail_loops
  use, intrinsic :: iso_c_binding
  use faltung_detail_interop
  use faltung_detail_operands
  use faltung_detail_options, only: request
  use faltung_detail_steps
  implicit none
  private
  public :: count_of, submit_loop, run_loop, any_steps, c_loop, loop_of

  integer(c_int64_t), parameter :: any_steps = -1

  type, bind(c) :: c_loop
    type(c_ptr) :: inputs
    integer(c_int64_t) :: input_count, state_count
  end type

  interface
    integer(c_int) function c_iterate(stream, callback, context, loop, steps, options) bind(c, name="faltung_iterate")
      import
      type(c_ptr), value :: stream, context
      type(c_funptr), value :: callback
      type(c_loop), intent(in) :: loop
      integer(c_int64_t), value :: steps
      type(c_options), intent(in) :: options
    end function

    integer(c_int) function c_plan_iterate(plan, stream, callback, context, loop, steps, options) &
        bind(c, name="faltung_plan_iterate")
      import
      type(c_ptr), intent(out) :: plan
      type(c_ptr), value :: stream, context
      type(c_funptr), value :: callback
      type(c_loop), intent(in) :: loop
      integer(c_int64_t), value :: steps
      type(c_options), intent(in) :: options
    end function

    integer(c_int) function c_plan_run_loop(plan, stream, loop, steps, workspace, bytes) &
        bind(c, name="faltung_plan_run_loop")
      import
      type(c_ptr), value :: plan, stream, workspace
      type(c_loop), intent(in) :: loop
      integer(c_int64_t), value :: steps
      integer(c_size_t), value :: bytes
    end function
  end interface

contains

  integer function count_of(state, others)
    type(faltung_argument), intent(in) :: state(:)
    type(faltung_argument), intent(in), optional :: others(:)
    count_of = size(state)
    if (present(others)) count_of = count_of + size(others)
  end function

  ! The result refers to `tensors`, which has room for all inputs, and those to the copies of numbers.
  type(c_loop) function loop_of(state, others, tensors, problem) result(loop)
    type(faltung_argument), intent(in) :: state(:)
    type(faltung_argument), intent(in), target, optional :: others(:)
    type(c_tensor), intent(inout), target :: tensors(:)
    character(:), allocatable, intent(inout) :: problem
    integer :: n
    do n = 1, size(state)
      tensors(n) = tensor_of(state(n), .true.)
      call check(tensors(n), "state", problem)
    end do
    do n = size(state) + 1, count_of(state, others)
      tensors(n) = tensor_of(others(n - size(state)), .false.)
      call check(tensors(n), "others", problem)
    end do
    loop = c_loop(c_loc(tensors(1)), count_of(state, others), size(state))
  end function

  ! Runs the loop, or plans it if there is a `plan`, which is null after an error.
  subroutine submit_loop(step, state, steps, others, given, stream, stat, errmsg, plan)
    procedure(faltung_function) :: step
    type(faltung_argument), intent(in) :: state(:)
    integer, intent(in), optional :: steps
    type(faltung_argument), intent(in), target, optional :: others(:)
    type(request), intent(in) :: given
    type(c_ptr), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr), intent(out), optional :: plan
    type(c_tensor), allocatable, target :: tensors(:)
    type(closure), target :: context
    type(c_loop) :: loop
    type(request) :: r
    integer(c_int64_t) :: times
    integer :: status

    r = given
    times = any_steps
    if (present(steps)) times = steps
    if (present(steps) .and. times < 0) r%problem = "steps: expected at least 0"
    context = closure(step, count_of(state, others), size(state))
    allocate (tensors(context%inputs + 1))
    loop = loop_of(state, others, tensors, r%problem)
    if (present(plan)) plan = c_null_ptr
    if (begin(r%problem, status)) then
      if (present(plan)) then
        status = c_plan_iterate(plan, handle_of(stream), c_funloc(call_step), c_loc(context), loop, times, r%options)
      else
        status = c_iterate(handle_of(stream), c_funloc(call_step), c_loc(context), loop, times, r%options)
      end if
    end if
    call finish(status, r%problem, stat, errmsg)
  end subroutine

  ! `inputs` is their count, since an optional argument cannot give an automatic array its size.
  integer function run_loop(plan, state, steps, others, inputs, workspace, bytes, stream, problem) result(status)
    type(c_ptr), intent(in) :: plan, workspace, stream
    type(faltung_argument), intent(in) :: state(:)
    integer, intent(in) :: steps, inputs
    type(faltung_argument), intent(in), target, optional :: others(:)
    integer(c_size_t), intent(in) :: bytes
    character(:), allocatable, intent(inout) :: problem
    type(c_tensor), target :: tensors(inputs + 1)
    type(c_loop) :: loop
    loop = loop_of(state, others, tensors, problem)
    if (begin(problem, status)) status = c_plan_run_loop(plan, stream, loop, int(steps, c_int64_t), workspace, bytes)
  end function

end module
