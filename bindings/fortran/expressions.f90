!> The operations of type(faltung_expr): Fortran's operators, the intrinsics abs, sqrt, floor, conjg, real, aimag, exp,
!> log, sin, cos, tanh, modulo, min, max, atan2 and merge, and the functions below. An operand may be a number. They
!> record and compute nothing, and the call that runs the step reports their first error.
!>
!> It is a module of its own, since a program may have its own use for those names.
module faltung_expressions
  use, intrinsic :: iso_c_binding
  use faltung_detail_interop
  use faltung_detail_operands, only: axis_from_0, read_filter
  use faltung_detail_options
  use faltung_detail_steps, only: faltung_pullback => pulled_back
  implicit none
  private
  public :: faltung_expr, faltung_operand, merge, faltung_fma, faltung_correlated, faltung_convolved, faltung_shifted
  public :: faltung_position, faltung_along, faltung_cast, faltung_reduced, faltung_extents, faltung_pullback

  abstract interface
    type(c_expr) function c_ternary(a, b, c) bind(c)
      import
      type(c_expr), value :: a, b, c
    end function

    type(c_expr) function c_with_integer(x, n) bind(c)
      import
      type(c_expr), value :: x
      integer(c_int), value :: n
    end function

    type(c_expr) function c_with_filter(x, filter, options) bind(c)
      import
      type(c_expr), value :: x
      type(c_filter), intent(in) :: filter
      type(c_options), intent(in) :: options
    end function
  end interface

  procedure(c_ternary), bind(c, name="faltung_expr_where") :: c_where
  procedure(c_ternary), bind(c, name="faltung_expr_fma") :: c_fma
  procedure(c_with_integer), bind(c, name="faltung_expr_position") :: c_position
  procedure(c_with_integer), bind(c, name="faltung_expr_cast") :: c_cast
  procedure(c_with_integer), bind(c, name="faltung_expr_reduce") :: c_reduce_expr
  procedure(c_with_filter), bind(c, name="faltung_expr_correlate") :: c_correlate_expr
  procedure(c_with_filter), bind(c, name="faltung_expr_convolve") :: c_convolve_expr

  interface
    type(c_expr) function c_number(x) bind(c, name="faltung_expr_number")
      import
      real(c_double), value :: x
    end function

    type(c_expr) function c_integer(n) bind(c, name="faltung_expr_integer")
      import
      integer(c_int64_t), value :: n
    end function

    type(c_expr) function c_complex(re, im) bind(c, name="faltung_expr_complex")
      import
      real(c_double), value :: re, im
    end function

    type(c_expr) function c_shift(x, offsets, options) bind(c, name="faltung_expr_shift")
      import
      type(c_expr), value :: x
      type(c_list), intent(in) :: offsets
      type(c_options), intent(in) :: options
    end function

    type(c_expr) function c_along(x, axis, axes) bind(c, name="faltung_expr_along")
      import
      type(c_expr), value :: x
      integer(c_int), value :: axis, axes
    end function

    type(c_list) function c_extents_of(x) bind(c, name="faltung_expr_extents")
      import
      type(c_expr), value :: x
    end function

    subroutine c_fail(text) bind(c, name="faltung_fortran_fail")
      import
      character(kind=c_char), intent(in) :: text(*)
    end subroutine
  end interface

  interface merge
    module procedure chosen
  end interface

  include "interfaces.inc"

contains

  !> An expression itself, or a number as one.
  type(faltung_expr) function faltung_operand(x) result(y)
    class(*), intent(in) :: x
    select type (x)
    type is (integer(c_int32_t))
      y%node = c_integer(int(x, c_int64_t))
    type is (integer(c_int64_t))
      y%node = c_integer(x)
    type is (real(c_float))
      y%node = c_number(real(x, c_double))
    type is (real(c_double))
      y%node = c_number(x)
    type is (complex(c_float_complex))
      y%node = c_complex(real(x, c_double), real(aimag(x), c_double))
    type is (complex(c_double_complex))
      y%node = c_complex(real(x), aimag(x))
    type is (faltung_expr)
      y = x
    class default
      call c_fail("operand: expected a faltung_expr, an integer of 32 or 64 bits, or a real or complex number"//c_null_char)
    end select
  end function

  type(c_expr) function node_of(x)
    class(*), intent(in) :: x
    type(faltung_expr) :: y
    y = faltung_operand(x)
    node_of = y%node
  end function

  type(faltung_expr) function chosen(tsource, fsource, mask)
    class(*), intent(in) :: tsource, fsource
    type(faltung_expr), intent(in) :: mask
    chosen%node = c_where(mask%node, node_of(tsource), node_of(fsource))
  end function

  !> a*b + c, rounded once.
  type(faltung_expr) function faltung_fma(a, b, c)
    class(*), intent(in) :: a, b, c
    faltung_fma%node = c_fma(node_of(a), node_of(b), node_of(c))
  end function

  !> The results of faltung_correlate and faltung_convolve.
  type(faltung_expr) function faltung_correlated(x, filter, axes, extent, boundary, high_boundary, fill, anchor, &
      stride, dilation, alpha, conjugate, missing, method, adjoint, upsample, walls, high_walls) result(y)
    include "filtered.inc"
    y = filtered(c_correlate_expr, x, filter, request_of(axes, extent, boundary, high_boundary, fill, anchor, stride, &
                 dilation, alpha=alpha, conjugate=conjugate, missing=missing, method=method, adjoint=adjoint, &
                 upsample=upsample, walls=walls, high_walls=high_walls))
  end function

  type(faltung_expr) function faltung_convolved(x, filter, axes, extent, boundary, high_boundary, fill, anchor, &
      stride, dilation, alpha, conjugate, missing, method, adjoint, upsample, walls, high_walls) result(y)
    include "filtered.inc"
    y = filtered(c_convolve_expr, x, filter, request_of(axes, extent, boundary, high_boundary, fill, anchor, stride, &
                 dilation, alpha=alpha, conjugate=conjugate, missing=missing, method=method, adjoint=adjoint, &
                 upsample=upsample, walls=walls, high_walls=high_walls))
  end function

  !> y(i) = x(i + offset), with an offset for each of the `axes`, or else of `x`.
  type(faltung_expr) function faltung_shifted(x, offsets, axes, boundary, high_boundary, fill, walls, high_walls) result(y)
    type(faltung_expr), intent(in) :: x
    integer, intent(in) :: offsets(..)
    integer, dimension(..), intent(in), optional :: axes, boundary, high_boundary
    class(*), intent(in), optional :: fill
    type(faltung_wall), dimension(..), intent(in), optional :: walls, high_walls
    type(request) :: r
    type(c_list) :: list
    r = request_of(axes, boundary=boundary, high_boundary=high_boundary, fill=fill, walls=walls, high_walls=high_walls)
    list = list_of(offsets, "offsets", r%problem)
    call report(r%problem)
    y%node = c_shift(x%node, list, r%options)
  end function

  !> The index of each element along an axis, from 1.
  type(faltung_expr) function faltung_position(x, axis) result(y)
    type(faltung_expr), intent(in) :: x
    integer, intent(in) :: axis
    y%node = c_add(c_position(x%node, from_0(axis, "position")), c_integer(1_c_int64_t))
  end function

  !> A profile laid along `axis` of an array of `rank` whose other extents are 1.
  type(faltung_expr) function faltung_along(x, axis, rank) result(y)
    type(faltung_expr), intent(in) :: x
    integer, intent(in) :: axis, rank
    y%node = c_along(x%node, from_0(axis, "along"), rank)
  end function

  !> `element_type` is one such as faltung_float64.
  type(faltung_expr) function faltung_cast(x, element_type) result(y)
    type(faltung_expr), intent(in) :: x
    integer, intent(in) :: element_type
    y%node = c_cast(x%node, element_type)
  end function

  !> It can only be a result.
  type(faltung_expr) function faltung_reduced(x, reduction) result(y)
    type(faltung_expr), intent(in) :: x
    integer, intent(in) :: reduction
    y%node = c_reduce_expr(x%node, reduction)
  end function

  function faltung_extents(x) result(extents)
    type(faltung_expr), intent(in) :: x
    integer(c_int64_t), allocatable :: extents(:)
    type(c_list) :: list
    list = c_extents_of(x%node)
    extents = list%values(:list%count)
  end function

  type(faltung_expr) function filtered(c_function, x, filter, given) result(y)
    procedure(c_with_filter) :: c_function
    type(faltung_expr), intent(in) :: x
    type(*), intent(in), target :: filter(..)
    type(request), intent(in) :: given
    type(request) :: r
    type(c_tensor), target :: parts(max_rank)
    type(c_filter) :: w
    r = given
    call read_filter(filter, w, parts, r%options%bank_axes, r%problem)
    call report(r%problem)
    y%node = c_function(x%node, w, r%options)
  end function

  integer(c_int) function from_0(axis, name)
    integer, intent(in) :: axis
    character(*), intent(in) :: name
    character(:), allocatable :: problem
    from_0 = int(axis_from_0(int(axis, c_int64_t), name, problem), c_int)
    call report(problem)
  end function

  subroutine report(problem)
    character(:), allocatable, intent(in) :: problem
    if (allocated(problem)) call c_fail(problem//c_null_char)
  end subroutine

  include "procedures.inc"

end module
