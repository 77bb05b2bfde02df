! faltung.h and descriptor.cpp, as Fortran sees them.
module faltung_detail_interop
  use, intrinsic :: iso_c_binding
  implicit none

  integer, parameter :: max_rank = 8
  integer, parameter :: dense = 0, separable = 1, star = 2, sparse = 3
  integer, parameter :: column_major = 1, strided = 2, number = 3
  ! What stands in a tensor's type if the library has no such arrays.
  integer, parameter :: unknown_type = 0, derived_type = -1, uneven_strides = -2

  type, bind(c) :: c_tensor
    type(c_ptr) :: data = c_null_ptr
    integer(c_int32_t) :: type = unknown_type, rank = 0
    integer(c_int64_t) :: extents(max_rank) = 0, strides(max_rank) = 0, layout = column_major
  end type

  type, bind(c) :: c_filter
    type(c_ptr) :: weights
    integer(c_int32_t) :: count, form
    integer(c_int64_t) :: bank_axis
  end type

  type, bind(c) :: c_list
    integer(c_int64_t) :: count = 0, values(max_rank) = 0
  end type

  type, bind(c) :: c_scalar
    real(c_double) :: re = 0, im = 0
    integer(c_int64_t) :: whole = 0
  end type

  type, bind(c) :: c_expr
    integer(c_int64_t) :: builder = 0, node = 0
  end type

  type, bind(c) :: c_wall
    integer(c_int64_t) :: boundary = 0
    type(c_scalar) :: value
    integer(c_int64_t) :: degree = 0
    type(c_expr) :: profile
  end type

  type, bind(c) :: c_options
    integer(c_int64_t) :: size
    type(c_list) :: axes, boundary, high_boundary, anchor, stride, dilation, window_begin, window_end
    type(c_scalar) :: fill, alpha, beta
    integer(c_int64_t) :: workspace_limit, extent, conjugate, missing, method, specialize, adjoint
    type(c_list) :: upsample, bank_axes
    integer(c_int64_t) :: wall_count
    type(c_wall) :: walls(2, max_rank)
  end type

  !> An array or a number inside a step. It is of no use once that has returned.
  type :: faltung_expr
    type(c_expr) :: node
  end type

  type, bind(c) :: c_arguments
    type(c_ptr) :: inputs = c_null_ptr
    integer(c_int64_t) :: input_count = 0
    type(c_ptr) :: outputs = c_null_ptr
    integer(c_int64_t) :: output_count = 0
  end type

  abstract interface
    integer(c_int) function c_call(stream, input, filter, output, options) bind(c)
      import
      type(c_ptr), value :: stream
      type(c_tensor), intent(in) :: input, output
      type(c_filter), intent(in) :: filter
      type(c_options), intent(in) :: options
    end function

    integer(c_int) function c_extents(input, filter, options, extents) bind(c)
      import
      type(c_tensor), intent(in) :: input
      type(c_filter), intent(in) :: filter
      type(c_options), intent(in) :: options
      integer(c_int64_t), intent(inout) :: extents(*)
    end function

    integer(c_int) function c_planner(plan, stream, input, filter, output, options) bind(c)
      import
      type(c_ptr), intent(out) :: plan
      type(c_ptr), value :: stream
      type(c_tensor), intent(in) :: input, output
      type(c_filter), intent(in) :: filter
      type(c_options), intent(in) :: options
    end function

    type(c_ptr) function c_text() bind(c)
      import
    end function
  end interface

  procedure(c_call), bind(c, name="faltung_correlate") :: c_correlate
  procedure(c_call), bind(c, name="faltung_convolve") :: c_convolve
  procedure(c_extents), bind(c, name="faltung_correlate_extents") :: c_correlate_extents
  procedure(c_extents), bind(c, name="faltung_convolve_extents") :: c_convolve_extents
  procedure(c_planner), bind(c, name="faltung_plan_correlate") :: c_plan_correlate
  procedure(c_planner), bind(c, name="faltung_plan_convolve") :: c_plan_convolve
  procedure(c_text), bind(c, name="faltung_error_message") :: c_error_message
  procedure(c_text), bind(c, name="faltung_version") :: c_version

  interface
    integer(c_int) function c_plan_run(plan, stream, input, output) bind(c, name="faltung_plan_run")
      import
      type(c_ptr), value :: plan, stream
      type(c_tensor), intent(in) :: input, output
    end function

    integer(c_int) function c_plan_run_with_workspace(plan, stream, input, output, workspace, bytes) &
        bind(c, name="faltung_plan_run_with_workspace")
      import
      type(c_ptr), value :: plan, stream, workspace
      type(c_tensor), intent(in) :: input, output
      integer(c_size_t), value :: bytes
    end function

    integer(c_int) function c_plan_set_weights(plan, stream, filter) bind(c, name="faltung_plan_set_weights")
      import
      type(c_ptr), value :: plan, stream
      type(c_filter), intent(in) :: filter
    end function

    integer(c_int) function c_weight_gradient(stream, input, cotangent, gradient, options) &
        bind(c, name="faltung_weight_gradient")
      import
      type(c_ptr), value :: stream
      type(c_tensor), intent(in) :: input, cotangent, gradient
      type(c_options), intent(in) :: options
    end function

    integer(c_int) function c_plan_depth(plan, depth) bind(c, name="faltung_plan_depth")
      import
      type(c_ptr), value :: plan
      integer(c_int64_t), intent(inout) :: depth
    end function

    integer(c_int) function c_plan_workspace_bytes(plan, bytes) bind(c, name="faltung_plan_workspace_bytes")
      import
      type(c_ptr), value :: plan
      integer(c_size_t), intent(inout) :: bytes
    end function

    integer(c_int) function c_plan_halo(plan, low, high, corners) bind(c, name="faltung_plan_halo")
      import
      type(c_ptr), value :: plan
      type(c_list), intent(inout) :: low, high
      integer(c_int), intent(inout) :: corners
    end function

    integer(c_int) function c_plan_describe(plan, text) bind(c, name="faltung_plan_describe")
      import
      type(c_ptr), value :: plan
      type(c_ptr), intent(inout) :: text
    end function

    integer(c_int) function c_plan_input_halo(plan, input, low, high, corners) bind(c, name="faltung_plan_input_halo")
      import
      type(c_ptr), value :: plan
      integer(c_int), value :: input
      type(c_list), intent(inout) :: low, high
      integer(c_int), intent(inout) :: corners
    end function

    integer(c_int) function c_reduce(stream, input, reduction, result) bind(c, name="faltung_reduce")
      import
      type(c_ptr), value :: stream
      type(c_tensor), intent(in) :: input, result
      integer(c_int), value :: reduction
    end function

    subroutine c_plan_destroy(plan) bind(c, name="faltung_plan_destroy")
      import
      type(c_ptr), value :: plan
    end subroutine

    integer(c_size_t) function c_describe(array, tensor) bind(c, name="faltung_fortran_describe")
      import
      type(*), intent(in), target :: array(..)
      type(c_tensor), intent(out) :: tensor
    end function

    logical(c_bool) function c_is_on_gpu(address) bind(c, name="faltung_fortran_is_on_gpu")
      import
      type(c_ptr), value :: address
    end function

    subroutine c_gather(array, to) bind(c, name="faltung_fortran_gather")
      import
      type(*), intent(in) :: array(..)
      complex(c_double_complex), intent(out) :: to(*)
    end subroutine

    subroutine c_count_from(first) bind(c, name="faltung_fortran_count_from")
      import
      integer(c_int), value :: first
    end subroutine

    type(c_options) function c_default_options() bind(c, name="faltung_fortran_default_options")
      import
    end function

    integer(c_size_t) function c_strlen(text) bind(c, name="strlen")
      import
      type(c_ptr), value :: text
    end function
  end interface

contains

  ! A subroutine, because gfortran keeps the length of a function's string in a variable that all threads share.
  subroutine copy_string(address, text)
    type(c_ptr), intent(in) :: address
    character(:), allocatable, intent(out) :: text
    character(kind=c_char), pointer :: letters(:)
    call c_f_pointer(address, letters, [c_strlen(address)])
    allocate (character(size(letters)) :: text)
    text = transfer(letters, text)
  end subroutine

  type(c_ptr) function handle_of(stream)
    type(c_ptr), intent(in), optional :: stream
    handle_of = c_null_ptr
    if (present(stream)) handle_of = stream
  end function

  ! Whether the library may be called. Until `finish`, its messages count from 1.
  logical function begin(problem, status)
    character(:), allocatable, intent(in) :: problem
    integer, intent(out) :: status
    begin = .not. allocated(problem)
    status = 1  ! an invalid argument
    call c_count_from(1)
  end function

  subroutine finish(status, problem, stat, errmsg)
    integer, intent(in) :: status
    character(:), allocatable, intent(inout) :: problem
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call c_count_from(0)
    if (present(stat)) stat = status
    if (status == 0) return
    if (.not. allocated(problem)) call copy_string(c_error_message(), problem)
    if (present(errmsg)) errmsg = problem
    if (.not. present(stat)) error stop "faltung: "//problem
  end subroutine

end module
