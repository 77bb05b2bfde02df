! Expressions and reductions.
module stepping
  use faltung
  use faltung_expressions
  implicit none

contains

  include "heat.inc"

  subroutine mixture(x, y)
    type(faltung_expr), intent(in) :: x(:)
    type(faltung_expr), intent(out) :: y(:)
    y(1) = merge(-sqrt(x(1)), 2d0*faltung_position(x(1), 1), x(1) > 1 .and. .not. 9 == x(1))
    y(1) = max(y(1), -3.) + modulo(faltung_shifted(x(1), 1, fill=5), size(faltung_extents(x(1))) + 3)
  end subroutine

  subroutine wrong(x, y)
    type(faltung_expr), intent(in) :: x(:)
    type(faltung_expr), intent(out) :: y(:)
    y(1) = 1 + faltung_position(x(1), 0)
  end subroutine

end module

program steps
  use checks
  use stepping
  implicit none
  real, target :: u(4) = [1, 4, 9, 16], v(0:5) = 0, most
  type(faltung_plan) :: plan
  integer, allocatable :: low(:), high(:)
  integer :: status
  character(80) :: message

  call faltung_plan_evaluate(plan, heat, [faltung_argument(u), faltung_argument(0d0)], &
                             [faltung_argument(v(1:4)), faltung_argument(most)])
  call plan%evaluate([faltung_argument(u), faltung_argument(2)], [faltung_argument(v(1:4)), faltung_argument(most)])
  call check_values([v, most], [0, 7, 8, 13, 2, 0, 13], "a plan")
  call plan%halo(low, high, input=1)
  call check(all([low, high] == 1), "its halo")
  deallocate (low, high)
  call plan%destroy()

  call faltung_evaluate(mixture, [faltung_argument(u)], [faltung_argument(u)])
  call check_values(u, [2, -1, 6, -2], "operators")

  call faltung_evaluate(wrong, [faltung_argument(u)], [faltung_argument(u)], stat=status, errmsg=message)
  call check(status == faltung_error_invalid_argument .and. index(message, "position: there is no axis 0") == 1, "axis")
  call faltung_evaluate(mixture, [faltung_argument(u)], [faltung_argument(v)], stat=status, errmsg=message)
  call check(index(message, "output 1: its extents") == 1, "extents")

  call faltung_reduce(u, faltung_sum, most)
  call check_values([most], [5], "a reduction")
  call finish()
end program
