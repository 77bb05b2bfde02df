! The few things that the tests need.
module checks
  implicit none
  integer, private :: made = 0, failed = 0

contains

  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    made = made + 1
    if (holds) return
    failed = failed + 1
    print "(2a)", "failed: ", what
  end subroutine

  subroutine check_values(actual, expected, what)
    real, intent(in) :: actual(:)
    integer, intent(in) :: expected(:)
    character(*), intent(in) :: what
    logical :: same
    same = size(actual) == size(expected)
    if (same) same = all(abs(actual - expected) <= 0)
    call check(same, what)
    if (.not. same) print *, actual
  end subroutine

  subroutine finish()
    print "(i0, a, i0, a)", failed, " of ", made, " checks failed"
    if (failed > 0 .or. made == 0) error stop 1
  end subroutine

end module
