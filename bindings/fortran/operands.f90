! Arrays and filters. A procedure takes either as an assumed-type argument, so that one procedure serves all types and
! ranks. The two derived types are told from a user's own by their size and by the tag that they start with.
module faltung_detail_operands
  use, intrinsic :: iso_c_binding
  use faltung_detail_interop
  implicit none
  private
  public :: faltung_array, faltung_filter, faltung_separable, faltung_star, faltung_sparse, faltung_bank
  public :: check, read_array, read_filter, read_workspace, integers_of, axis_from_0

  integer(c_int64_t), parameter :: array_tag = int(z'46616c7441727279', c_int64_t)
  integer(c_int64_t), parameter :: filter_tag = int(z'46616c7446696c74', c_int64_t)

  !> An array at an address, on a GPU or on the host. It does not own the memory.
  type :: faltung_array
    private
    integer(c_int64_t) :: tag = array_tag
    type(c_tensor) :: tensor
    integer(c_size_t) :: element_bytes = 0
  end type

  interface faltung_array
    module procedure array_at
  end interface

  type :: weights
    type(c_tensor) :: tensor
    complex(c_double_complex), allocatable :: copy(:)  ! of any type; this one has the strictest alignment
  end type

  !> A filter that is not dense. It has a copy of weights that were Fortran arrays on the host, and refers to others.
  type :: faltung_filter
    private
    integer(c_int64_t) :: tag = filter_tag
    integer :: form = dense, count = 0
    type(c_list) :: bank_axes
    type(weights) :: parts(max_rank)
  end type

contains

  !> `element_type` is one such as faltung_float64. `extents` and `strides` are integers of 32 or 64 bits. Strides are
  !> in elements; without them the array is contiguous, in Fortran's order.
  type(faltung_array) function array_at(address, element_type, extents, strides) result(array)
    type(c_ptr), intent(in) :: address
    integer, intent(in) :: element_type
    class(*), intent(in) :: extents(:)
    class(*), intent(in), optional :: strides(:)
    integer, parameter :: bytes(14) = [1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8, 8, 16]
    type(c_list) :: list

    if (element_type < 1 .or. element_type > size(bytes)) return
    array%element_bytes = bytes(element_type)
    list = integers_of(extents)
    array%tensor = c_tensor(address, element_type, int(list%count, c_int32_t), list%values)
    if (.not. present(strides)) return
    list = integers_of(strides)
    array%tensor%strides = list%values
    array%tensor%layout = strided
    if (list%count /= array%tensor%rank) array%tensor%rank = -1
  end function

  !> The outer product of 1-D filters, one for each filter axis.
  type(faltung_filter) function faltung_separable(f1, f2, f3, f4, f5, f6, f7, f8) result(filter)
    type(*), dimension(..), intent(in) :: f1
    type(*), dimension(..), intent(in), optional :: f2, f3, f4, f5, f6, f7, f8
    filter = faltung_star(f1, f2, f3, f4, f5, f6, f7, f8)
    filter%form = separable
  end function

  !> 1-D filters that cross at the anchor, where their taps are added, as in a finite-difference stencil.
  type(faltung_filter) function faltung_star(f1, f2, f3, f4, f5, f6, f7, f8) result(filter)
    type(*), dimension(..), intent(in) :: f1
    type(*), dimension(..), intent(in), optional :: f2, f3, f4, f5, f6, f7, f8
    filter%form = star
    call append(filter, f1)
    if (present(f2)) call append(filter, f2)
    if (present(f3)) call append(filter, f3)
    if (present(f4)) call append(filter, f4)
    if (present(f5)) call append(filter, f5)
    if (present(f6)) call append(filter, f6)
    if (present(f7)) call append(filter, f7)
    if (present(f8)) call append(filter, f8)
  end function

  !> The taps of `w` that are not 0.
  type(faltung_filter) function faltung_sparse(w) result(filter)
    type(*), intent(in) :: w(..)
    filter%form = sparse
    call append(filter, w)
  end function

  !> w(i, ...) is the filter where the output has index i along `axis`. With several axes, as many indices pick it.
  !> `w` is an array, or a star of such arrays.
  type(faltung_filter) function faltung_bank(w, axis) result(filter)
    type(*), intent(in), target :: w(..)
    integer, intent(in) :: axis(..)
    type(faltung_filter), pointer :: composed
    composed => as_filter(w)
    if (associated(composed)) then
      filter = composed
    else
      call append(filter, w)
    end if
    filter%bank_axes%count = -1
    select rank (axis)
    rank (0)
      filter%bank_axes = integers_of([axis])
    rank (1)
      filter%bank_axes = integers_of(axis)
    end select
  end function

  ! It is null unless the argument is a faltung_filter.
  function as_filter(given) result(composed)
    type(*), intent(in), target :: given(..)
    type(faltung_filter), pointer :: composed
    type(c_tensor) :: tensor
    integer(c_size_t) :: bytes
    nullify (composed)
    bytes = c_describe(given, tensor)
    if (tensor%type /= derived_type .or. tensor%rank /= 0 .or. bytes /= storage_size(composed)/8) return
    call c_f_pointer(tensor%data, composed)
    if (composed%tag /= filter_tag) nullify (composed)
  end function

  ! The argument may be an expression, which is gone before the filter is used. Hence the copy.
  subroutine append(filter, w)
    type(faltung_filter), intent(inout) :: filter
    type(*), intent(in), target :: w(..)
    integer(c_size_t) :: bytes

    filter%count = filter%count + 1
    associate (part => filter%parts(filter%count))
      bytes = c_describe(w, part%tensor)
      if (part%tensor%type == derived_type) then
        call unwrap(part%tensor, bytes)
      else if (part%tensor%type > 0 .and. all(part%tensor%extents >= 0)) then
        if (c_is_on_gpu(part%tensor%data)) return
        allocate (part%copy(size(w, kind=c_size_t)*bytes/16 + 1))
        call c_gather(w, part%copy)
        part%tensor%strides = 0
        part%tensor%layout = column_major
      end if
    end associate
  end subroutine

  ! Replaces the description of a scalar faltung_array by that of the array which it stands for.
  subroutine unwrap(tensor, bytes)
    type(c_tensor), intent(inout) :: tensor
    integer(c_size_t), intent(inout) :: bytes
    type(faltung_array), pointer :: array
    if (tensor%type /= derived_type .or. tensor%rank /= 0 .or. bytes /= storage_size(array)/8) return
    call c_f_pointer(tensor%data, array)
    if (array%tag /= array_tag) return
    tensor = array%tensor
    bytes = array%element_bytes
  end subroutine

  ! These set `problem` for what the C interface could not put into words.
  subroutine check(tensor, name, problem)
    type(c_tensor), intent(in) :: tensor
    character(*), intent(in) :: name
    character(:), allocatable, intent(inout) :: problem
    if (tensor%type == uneven_strides) then
      problem = name//": its elements are not a whole number of elements apart"
    else if (tensor%type <= 0) then
      problem = name//": expected integers of 8 to 64 bits, real or complex numbers of single or double precision, "// &
                "or a faltung_array of a known type"
    else if (tensor%rank < 0) then
      problem = name//": a faltung_array needs extents, and as many strides if any, as integers of 32 or 64 bits"
    end if
  end subroutine

  subroutine read_array(array, name, tensor, problem, element_bytes)
    type(*), intent(in), target :: array(..)
    character(*), intent(in) :: name
    type(c_tensor), intent(out) :: tensor
    character(:), allocatable, intent(inout) :: problem
    integer(c_size_t), intent(out), optional :: element_bytes
    integer(c_size_t) :: bytes
    bytes = c_describe(array, tensor)
    call unwrap(tensor, bytes)
    call check(tensor, name, problem)
    if (present(element_bytes)) element_bytes = bytes
  end subroutine

  subroutine read_workspace(workspace, address, bytes, problem)
    type(*), intent(in), target :: workspace(..)
    type(c_ptr), intent(out) :: address
    integer(c_size_t), intent(out) :: bytes
    character(:), allocatable, intent(inout) :: problem
    type(c_tensor) :: memory
    integer :: a
    call read_array(workspace, "workspace", memory, problem, bytes)
    address = memory%data
    do a = 1, min(memory%rank, max_rank)
      if (memory%extents(a) < 0 .or. (memory%layout == strided .and. memory%extents(a) > 1 .and. &
          memory%strides(a) /= product(memory%extents(:a - 1)))) problem = "workspace: it must be contiguous"
      bytes = bytes*memory%extents(a)
    end do
  end subroutine

  subroutine read_filter(given, filter, parts, bank_axes, problem)
    type(*), intent(in), target :: given(..)
    type(c_filter), intent(out) :: filter
    type(c_tensor), intent(out), target :: parts(max_rank)
    type(c_list), intent(out) :: bank_axes
    character(:), allocatable, intent(inout) :: problem
    type(faltung_filter), pointer :: composed
    integer :: i

    filter = c_filter(c_loc(parts), 1, dense, 0)
    composed => as_filter(given)
    if (associated(composed)) then
      filter = c_filter(c_loc(parts), composed%count, composed%form, 0)
      bank_axes = composed%bank_axes
      do i = 1, int(min(bank_axes%count, int(max_rank, c_int64_t)))
        bank_axes%values(i) = axis_from_0(bank_axes%values(i), "bank", problem)
      end do
      do i = 1, composed%count
        parts(i) = composed%parts(i)%tensor
        if (allocated(composed%parts(i)%copy)) parts(i)%data = c_loc(composed%parts(i)%copy)
        call check(parts(i), "filter", problem)
      end do
      return
    end if
    call read_array(given, "filter", parts(1), problem)
  end subroutine

  integer(c_int64_t) function axis_from_0(axis, name, problem)
    integer(c_int64_t), intent(in) :: axis
    character(*), intent(in) :: name
    character(:), allocatable, intent(inout) :: problem
    if (axis == 0) problem = name//": there is no axis 0; they count from 1, or from -1 at the end"
    axis_from_0 = merge(axis - 1, axis, axis > 0)
  end function

  ! The count is -1 for another type. One beyond max_rank is left for the library to refuse.
  type(c_list) function integers_of(values) result(list)
    class(*), intent(in) :: values(:)
    integer :: n
    n = min(size(values), max_rank)
    list%count = size(values)
    select type (values)
    type is (integer(c_int32_t))
      list%values(:n) = values(:n)
    type is (integer(c_int64_t))
      list%values(:n) = values(:n)
    class default
      list%count = -1
    end select
  end function

end module
