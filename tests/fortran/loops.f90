! Time loops.
module looping
  use faltung
  use faltung_expressions
  implicit none

contains

  subroutine turn(x, y)
    type(faltung_expr), intent(in) :: x(:)
    type(faltung_expr), intent(out) :: y(:)
    y(1) = faltung_shifted(x(1), 1, boundary=faltung_wrap) + x(3)
    y(2) = faltung_reduced(y(1), faltung_max)
  end subroutine

  subroutine fibonacci(x, y)
    type(faltung_expr), intent(in) :: x(:)
    type(faltung_expr), intent(out) :: y(:)
    y = [x(1) + x(2), x(1)]
  end subroutine

  subroutine run_sample(step, u, most)
    procedure(faltung_function) :: step
    real, intent(inout), target :: u(:), most
    type(faltung_argument) :: state(2)
    type(faltung_plan) :: plan
    include "loop_sample.inc"
    call plan%destroy()
  end subroutine

end module

program loops
  use checks
  use looping
  implicit none
  real, target :: u(0:5) = [7, 1, 4, 9, 16, 7], most = 0, now(2) = [1, 2], before(2) = 0
  real(8), allocatable :: workspace(:)
  type(faltung_argument) :: state(2)
  type(faltung_plan) :: plan
  integer :: status
  character(120) :: message

  state = [faltung_argument(u(1:4)), faltung_argument(most)]
  call faltung_iterate(turn, state, 5, [faltung_argument(1)])
  call check_values([u, most], [7, 9, 14, 21, 6, 7, 21], "a section and a scalar as the state")

  call check(plan%depth() == 0, "no plan has no depth")
  call faltung_plan_iterate(plan, turn, state, others=[faltung_argument(0d0)])
  call plan%iterate(state, 2, [faltung_argument(-2d0)])
  call check_values([u, most], [7, 17, 2, 5, 10, 7, 17], "a plan for any number of steps")
  call check(plan%depth() >= 1, "its depth")
  allocate (workspace(plan%workspace_bytes()/8 + 1))
  call plan%iterate(state, 1, [faltung_argument(-2d0)], workspace(:1), stat=status, errmsg=message)
  call check(index(message, "workspace") == 1, "too small a workspace")
  call plan%iterate(state, 1, [faltung_argument(-2d0)], workspace)
  call check_values([u, most], [7, 0, 3, 8, 15, 7, 15], "the caller's workspace")
  deallocate (workspace)

  state = [faltung_argument(now), faltung_argument(before)]
  call faltung_plan_iterate(plan, fibonacci, state, 4)
  call plan%iterate(state, 5)
  call check_values([now, before], [8, 16, 5, 10], "no other inputs")

  call faltung_plan_iterate(plan, fibonacci, state, -1, stat=status, errmsg=message)
  call check(status == faltung_error_invalid_argument .and. index(message, "steps") == 1, "negative steps")
  call plan%iterate(state([1, 1]), 1, stat=status, errmsg=message)
  call check(index(message, "input 1: it is a part of the state, but overlaps input 2") == 1, "overlap")
  call faltung_iterate(fibonacci, state(:0), 1, stat=status, errmsg=message)
  call check(index(message, "state") == 1, "no state")
  call check_values([now, before], [8, 16, 5, 10], "errors write nothing")
  call plan%destroy()

  call run_sample(turn, u(1:4), most)
  call check_values([u, most], [7, 35, 38, 43, 50, 7, 50], "the manual's sample")
  call finish()
end program
