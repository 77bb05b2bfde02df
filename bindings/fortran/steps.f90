! A step's arguments, and the call of the procedure that records it.
module faltung_detail_steps
  use, intrinsic :: iso_c_binding
  use faltung_detail_interop
  use faltung_detail_operands
  use faltung_detail_options, only: request
  implicit none
  private
  public :: faltung_argument, faltung_function, submit_step, run_step, pulled_back
  public :: closure, call_step, tensor_of, arguments_of

  !> An input or an output. It refers to an array, which needs the `target` attribute. A scalar input is a number,
  !> which it holds a copy of.
  type :: faltung_argument
    private
    type(c_tensor) :: tensor
    logical :: is_scalar = .false.
    complex(c_double_complex) :: copy(1) = 0  ! of any type
  end type

  interface faltung_argument
    module procedure argument_of
  end interface

  abstract interface
    subroutine faltung_function(inputs, results)
      import
      type(faltung_expr), intent(in) :: inputs(:)
      type(faltung_expr), intent(out) :: results(:)
    end subroutine
  end interface

  type :: closure
    procedure(faltung_function), pointer, nopass :: step
    integer :: inputs, results
  end type

  interface
    subroutine c_pullback(callback, context, inputs, input_count, cotangents, result_count, gradients) &
        bind(c, name="faltung_expr_pullback")
      import
      type(c_funptr), value :: callback
      type(c_ptr), value :: context
      type(c_expr), intent(in) :: inputs(*), cotangents(*)
      integer(c_int), value :: input_count, result_count
      type(c_expr), intent(inout) :: gradients(*)
    end subroutine

    integer(c_int) function c_evaluate(stream, callback, context, arguments, options) bind(c, name="faltung_evaluate")
      import
      type(c_ptr), value :: stream, context
      type(c_funptr), value :: callback
      type(c_arguments), intent(in) :: arguments
      type(c_options), intent(in) :: options
    end function

    integer(c_int) function c_plan_evaluate(plan, stream, callback, context, arguments, options) &
        bind(c, name="faltung_plan_evaluate")
      import
      type(c_ptr), intent(out) :: plan
      type(c_ptr), value :: stream, context
      type(c_funptr), value :: callback
      type(c_arguments), intent(in) :: arguments
      type(c_options), intent(in) :: options
    end function

    integer(c_int) function c_plan_run_step(plan, stream, arguments, workspace, bytes) &
        bind(c, name="faltung_plan_run_step")
      import
      type(c_ptr), value :: plan, stream, workspace
      type(c_arguments), intent(in) :: arguments
      integer(c_size_t), value :: bytes
    end function
  end interface

contains

  type(faltung_argument) function argument_of(x) result(argument)
    type(*), intent(in), target :: x(..)
    character(:), allocatable :: problem
    integer(c_size_t) :: bytes
    bytes = c_describe(x, argument%tensor)
    argument%is_scalar = argument%tensor%rank == 0 .and. argument%tensor%type > 0
    if (argument%is_scalar) call c_gather(x, argument%copy)
    call read_array(x, "", argument%tensor, problem)
  end function

  ! That of a number refers to the argument's copy.
  type(c_tensor) function tensor_of(argument, is_written) result(tensor)
    type(faltung_argument), intent(in), target :: argument
    logical, intent(in) :: is_written
    tensor = argument%tensor
    if (argument%is_scalar .and. .not. is_written) tensor = c_tensor(c_loc(argument%copy), tensor%type, layout=number)
  end function

  ! The result refers to `tensors`, and those to the inputs' copies.
  type(c_arguments) function arguments_of(inputs, outputs, tensors, problem) result(arguments)
    type(faltung_argument), intent(in), target :: inputs(:), outputs(:)
    type(c_tensor), intent(out), target :: tensors(size(inputs) + size(outputs) + 1)
    character(:), allocatable, intent(inout) :: problem
    integer :: n
    do n = 1, size(inputs)
      tensors(n) = tensor_of(inputs(n), .false.)
      call check(tensors(n), "inputs", problem)
    end do
    do n = 1, size(outputs)
      tensors(size(inputs) + n) = outputs(n)%tensor
      call check(outputs(n)%tensor, "outputs", problem)
    end do
    arguments = c_arguments(c_loc(tensors), size(inputs), c_loc(tensors(size(inputs) + 1)), size(outputs))
  end function

  recursive subroutine call_step(inputs, results, context) bind(c, name="faltung_fortran_call_step")
    type(c_expr), intent(in) :: inputs(*)
    type(c_expr), intent(inout) :: results(*)
    type(c_ptr), value :: context
    type(closure), pointer :: given
    type(faltung_expr), allocatable :: x(:), y(:)
    call c_f_pointer(context, given)
    allocate (x(given%inputs), y(given%results))
    x%node = inputs(:size(x))
    call given%step(x, y)
    results(:size(y)) = y%node
  end subroutine

  !> The gradient of each of the `inputs` of a step, for a cotangent of each of its results.
  recursive function pulled_back(step, inputs, cotangents) result(gradients)
    procedure(faltung_function) :: step
    type(faltung_expr), intent(in) :: inputs(:), cotangents(:)
    type(faltung_expr) :: gradients(size(inputs))
    type(closure), target :: context
    type(c_expr) :: x(size(inputs)), dy(size(cotangents)), dx(size(inputs))
    context = closure(step, size(x), size(dy))
    x = inputs%node
    dy = cotangents%node
    call c_pullback(c_funloc(call_step), c_loc(context), x, size(x), dy, size(dy), dx)
    gradients%node = dx
  end function

  ! Evaluates the step, or plans it if there is a `plan`, which is null after an error.
  subroutine submit_step(step, inputs, outputs, given, stream, stat, errmsg, plan)
    procedure(faltung_function) :: step
    type(faltung_argument), intent(in), target :: inputs(:), outputs(:)
    type(request), intent(in) :: given
    type(c_ptr), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr), intent(out), optional :: plan
    type(c_tensor), target :: tensors(size(inputs) + size(outputs) + 1)
    type(closure), target :: context
    type(c_arguments) :: arguments
    type(request) :: r
    integer :: status

    r = given
    context = closure(step, size(inputs), size(outputs))
    arguments = arguments_of(inputs, outputs, tensors, r%problem)
    if (present(plan)) plan = c_null_ptr
    if (begin(r%problem, status)) then
      if (present(plan)) then
        status = c_plan_evaluate(plan, handle_of(stream), c_funloc(call_step), c_loc(context), arguments, r%options)
      else
        status = c_evaluate(handle_of(stream), c_funloc(call_step), c_loc(context), arguments, r%options)
      end if
    end if
    call finish(status, r%problem, stat, errmsg)
  end subroutine

  integer function run_step(plan, inputs, outputs, workspace, bytes, stream, problem) result(status)
    type(c_ptr), intent(in) :: plan, workspace, stream
    type(faltung_argument), intent(in), target :: inputs(:), outputs(:)
    integer(c_size_t), intent(in) :: bytes
    character(:), allocatable, intent(inout) :: problem
    type(c_tensor), target :: tensors(size(inputs) + size(outputs) + 1)
    type(c_arguments) :: arguments
    arguments = arguments_of(inputs, outputs, tensors, problem)
    if (begin(problem, status)) status = c_plan_run_step(plan, stream, arguments, workspace, bytes)
  end function

end module
