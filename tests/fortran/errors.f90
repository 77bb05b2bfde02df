! What a Fortran program can get wrong. With an argument, it makes a mistake without `stat`.
program errors
  use, intrinsic :: iso_c_binding
  use faltung
  use checks
  implicit none
  type :: record
    integer(c_int64_t) :: words(4) = 0
  end type
  real :: x(4, 3) = 1, y(4, 3) = 9, w(3) = 1, nine(1, 1, 1, 1, 1, 1, 1, 1, 1) = 1, workspace(64)
  type(faltung_plan) :: plan
  character(200) :: message
  integer :: stat

  if (command_argument_count() > 0) call faltung_correlate(x, w, y, axes=3)

  call faltung_correlate(x, w, y, axes=3, stat=stat, errmsg=message)
  call refused("axis 3 is outside an input of rank 2; expected -2 to 2")
  call faltung_correlate(x, w, y, axes=0, stat=stat, errmsg=message)
  call refused("no axis 0")
  call faltung_correlate(x, faltung_star(w, w), y, axes=[2, -1], stat=stat, errmsg=message)
  call refused("axis 2 is repeated")
  call faltung_correlate(x, w, y, axes=1, anchor=0, stat=stat, errmsg=message)
  call refused("has 0, which is outside its taps 1 to 3")
  call faltung_correlate(x, w, y, axes=2, extent=faltung_valid, stat=stat, errmsg=message)
  call refused("output: axis 2 has extent 3, but expected 1")
  call faltung_correlate(x, w, y, axes=1, first=[1, 1], stat=stat, errmsg=message)
  call refused("first and last")
  call faltung_correlate(x, w, y, axes=1, first=[0, 1], last=[4, 3], stat=stat, errmsg=message)
  call refused("window: axis 1")
  call faltung_correlate(x, w, y, axes=1, alpha="two", stat=stat, errmsg=message)
  call refused("alpha: expected")
  call faltung_correlate(x, w, y, axes=1, workspace_limit=-1, stat=stat, errmsg=message)
  call refused("workspace_limit")
  call faltung_correlate(x, w, y, axes=1, boundary=99, stat=stat, errmsg=message)
  call refused("99 is no faltung_boundary")
  call faltung_correlate(x > 0, w, y, axes=1, stat=stat, errmsg=message)
  call refused("input: expected integers")
  call faltung_correlate(x, record(), y, axes=1, stat=stat, errmsg=message)
  call refused("filter: expected integers")
  call faltung_correlate(nine, w, y, axes=1, stat=stat, errmsg=message)
  call refused("rank is 9")
  call faltung_correlate(faltung_array(c_null_ptr, faltung_float32, shape(x)), w, y, axes=1, stat=stat, errmsg=message)
  call refused("null pointer")
  call faltung_correlate(faltung_array(c_null_ptr, faltung_float32, [4, 3], [1]), w, y, stat=stat, errmsg=message)
  call refused("as many strides")
  call assumed_size(x)
  call refused("negative extent")
  call check(size(faltung_output_extents(x, w, stat=stat, errmsg=message)) == 0, "no extents")
  call refused("axes: they are required")

  call plan%run(x, y, stat=stat, errmsg=message)
  call refused("has not been made")
  call faltung_plan_correlate(plan, y, w, y, axes=1, stat=stat)
  call check(stat == faltung_success, "stat is 0 on success")
  call faltung_plan_correlate(plan, y, w, y, axes=1, workspace_limit=1, stat=stat)
  call check(stat == faltung_error_out_of_memory, "each error has its code")
  call plan%run(x(:3, :), y(:3, :), stat=stat, errmsg=message)
  call refused("but the plan was made for")
  call plan%run(y, y, workspace=workspace(::2), stat=stat, errmsg=message)
  call refused("contiguous")
  call plan%destroy()
  call finish()

contains

  subroutine refused(words)
    character(*), intent(in) :: words
    call check(stat == faltung_error_invalid_argument .and. index(message, words) > 0 .and. all(abs(y - 9) <= 0), &
               words//"; the message is: "//trim(message))
    message = ""
  end subroutine

  subroutine assumed_size(array)
    real, intent(in) :: array(4, *)
    call faltung_correlate(array, w, y, axes=1, stat=stat, errmsg=message)
  end subroutine

end program
