! Turns optional arguments into the options of the C interface, which count from 0.
module faltung_detail_options
  use, intrinsic :: iso_c_binding
  use faltung_detail_interop
  use faltung_detail_operands, only: axis_from_0, integers_of
  implicit none
  private
  public :: request, request_of, list_of, faltung_wall, faltung_extrapolate

  !> A side with a value of its own, or without one a plain boundary.
  type :: faltung_wall
    private
    type(c_wall) :: side
    logical :: has_value = .false., is_readable = .true.
  end type

  interface faltung_wall
    module procedure wall_of
  end interface

  type :: request
    type(c_options) :: options
    character(:), allocatable :: problem  ! allocated if an argument is wrong
  end type

contains

  type(request) function request_of(axes, extent, boundary, high_boundary, fill, anchor, stride, dilation, first, &
                                    last, alpha, beta, conjugate, missing, method, specialize, workspace_limit, &
                                    adjoint, upsample, walls, high_walls) result(r)
    include "options.inc"
    type(c_scalar) :: limit
    integer :: f

    r%options = c_default_options()
    associate (o => r%options)
      if (present(axes)) o%axes = list_of(axes, "axes", r%problem)
      do f = 1, int(min(o%axes%count, int(max_rank, c_int64_t)))
        o%axes%values(f) = axis_from_0(o%axes%values(f), "axes", r%problem)
      end do
      if (present(extent)) o%extent = extent
      if (present(boundary)) o%boundary = list_of(boundary, "boundary", r%problem)
      if (present(high_boundary)) o%high_boundary = list_of(high_boundary, "high_boundary", r%problem)
      if (present(fill)) o%fill = scalar_of(fill, "fill", r%problem)
      if (present(anchor)) o%anchor = list_of(anchor, "anchor", r%problem)
      o%anchor%values = o%anchor%values - 1
      if (present(stride)) o%stride = list_of(stride, "stride", r%problem)
      if (present(dilation)) o%dilation = list_of(dilation, "dilation", r%problem)

      if (present(first)) o%window_begin = integers_of(first)
      if (present(last)) o%window_end = integers_of(last)
      o%window_begin%values = max(o%window_begin%values, -huge(0_c_int64_t)) - 1
      if (o%window_begin%count /= o%window_end%count .or. o%window_begin%count < 0) then
        r%problem = "window: first and last both need an integer of 32 or 64 bits for each axis of the output"
      end if

      if (present(alpha)) o%alpha = scalar_of(alpha, "alpha", r%problem)
      if (present(beta)) o%beta = scalar_of(beta, "beta", r%problem)
      if (present(conjugate)) o%conjugate = merge(1, 0, conjugate)
      if (present(missing)) o%missing = missing
      if (present(method)) o%method = method
      if (present(specialize)) o%specialize = specialize
      if (present(adjoint)) o%adjoint = merge(1, 0, adjoint)
      if (present(upsample)) o%upsample = list_of(upsample, "upsample", r%problem)
      if (present(high_walls) .and. .not. present(walls)) r%problem = "high_walls: they need `walls` for the low sides"
      if (present(walls)) call set_walls(o, walls, 1, r%problem)
      if (present(high_walls)) call set_walls(o, high_walls, 2, r%problem)
      if (present(workspace_limit)) then
        limit = scalar_of(workspace_limit, "workspace_limit", r%problem)
        o%workspace_limit = limit%whole
        if (limit%whole < 0 .or. .not. abs(limit%re) + abs(limit%im) <= 0) then
          r%problem = "workspace_limit: expected an integer that is not negative"
        end if
      end if
    end associate
  end function

  !> The `value` is a number or, in a step, a faltung_expr.
  type(faltung_wall) function wall_of(boundary, value) result(wall)
    integer, intent(in) :: boundary
    class(*), intent(in), optional :: value
    character(:), allocatable :: problem
    wall%side%boundary = boundary
    wall%has_value = present(value)
    if (.not. present(value)) return
    select type (value)
    type is (faltung_expr)
      wall%side%profile = value%node
    class default
      wall%side%value = scalar_of(value, "walls", problem)
      wall%is_readable = .not. allocated(problem)
    end select
  end function

  !> The side that continues the polynomial through the nearest `degree` + 1 samples.
  type(faltung_wall) function faltung_extrapolate(degree) result(wall)
    integer, intent(in) :: degree
    wall%side = c_wall(boundary=1, value=c_scalar(), degree=degree, profile=c_expr())
  end function

  ! Sets the sides from `first_side` on. One wall serves all axes, and a constant one without a value has the fill.
  subroutine set_walls(options, walls, first_side, problem)
    type(c_options), intent(inout) :: options
    type(faltung_wall), intent(in) :: walls(..)
    integer, intent(in) :: first_side
    character(:), allocatable, intent(inout) :: problem
    type(faltung_wall), allocatable :: list(:)
    type(faltung_wall) :: wall
    integer :: f
    allocate (list(0))
    select rank (walls)
    rank (0)
      list = [walls]
    rank (1)
      list = [walls]
    end select
    if (size(list) < 1 .or. size(list) > max_rank .or. &
        (min(size(list, kind=c_int64_t), options%wall_count) > 1 .and. size(list) /= options%wall_count)) then
      problem = "walls: expected one, or one for each filter axis"
      return
    end if
    if (.not. all(list%is_readable)) problem = "walls: expected a number or a faltung_expr as a value"
    options%wall_count = max(options%wall_count, size(list, kind=c_int64_t))
    do f = 1, max_rank
      wall = list(min(f, size(list)))
      if (wall%side%boundary == 0 .and. .not. wall%has_value) wall%side%value = options%fill
      options%walls(first_side:, f) = wall%side
    end do
  end subroutine

  type(c_list) function list_of(values, name, problem) result(list)
    integer, intent(in) :: values(..)
    character(*), intent(in) :: name
    character(:), allocatable, intent(inout) :: problem
    select rank (values)
    rank (0)
      list%count = 1
      list%values(1) = values
    rank (1)
      list%count = size(values)
      list%values(:min(size(values), max_rank)) = values(:min(size(values), max_rank))
    rank default
      problem = name//": expected an integer, or an array of rank 1"
    end select
  end function

  type(c_scalar) function scalar_of(value, name, problem) result(scalar)
    class(*), intent(in) :: value
    character(*), intent(in) :: name
    character(:), allocatable, intent(inout) :: problem
    select type (value)
    type is (integer(c_int32_t))
      scalar%whole = value
    type is (integer(c_int64_t))
      scalar%whole = value
    type is (real(c_float))
      scalar%re = value
    type is (real(c_double))
      scalar%re = value
    type is (complex(c_float_complex))
      scalar = c_scalar(real(value), aimag(value))
    type is (complex(c_double_complex))
      scalar = c_scalar(real(value), aimag(value))
    class default
      problem = name//": expected an integer of 32 or 64 bits, or a real or complex number of single or double precision"
    end select
  end function

end module
