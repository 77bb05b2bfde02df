! Walls, banks, adjoints and gradients.
module differentiating
  use faltung
  use faltung_expressions
  implicit none

contains

  subroutine bends(x, y)
    type(faltung_expr), intent(in) :: x(:)
    type(faltung_expr), intent(out) :: y(:)
    y(1) = faltung_correlated(x(1)*x(1), [1., -2., 1.], walls=faltung_wall(faltung_odd_reflect, x(2)), &
                              high_walls=faltung_wall(faltung_reflect))
  end subroutine

  subroutine gradients(x, y)
    type(faltung_expr), intent(in) :: x(:)
    type(faltung_expr), intent(out) :: y(:)
    y = faltung_pullback(bends, x(1:2), x(3:3))
  end subroutine

end module

program solvers
  use checks
  use differentiating
  implicit none
  real, target :: u(4) = [1, 4, 9, 16], v(4), first(4) = [1, 0, 0, 0], dwall
  real :: d2(3) = [1, -2, 1], dw(3), rows(4, 2), plane(2, 2) = 1, sums(2, 2), arm(2, 2, 3) = 1
  type(faltung_plan) :: plan
  integer :: status
  character(80) :: message

  call faltung_correlate(u, d2, v, walls=faltung_wall(faltung_odd_reflect, 5), high_walls=faltung_extrapolate(2))
  call check_values(v, [11, 2, 2, 2], "walls")
  call faltung_correlate(u, d2, v, walls=faltung_wall(faltung_odd_reflect, 5), high_walls=faltung_extrapolate(2), &
                         adjoint=.true.)
  call check_values(v, [1, 18, -46, 25], "an adjoint")
  call faltung_correlate(plane, faltung_star(d2, d2), sums, fill=3, &
                         walls=[faltung_wall(faltung_constant), faltung_wall(faltung_constant, 10)])
  call check_values([sums], [11, 11, 11, 11], "a fill beside a wall")
  call faltung_correlate(u, d2, v, walls=faltung_extrapolate(4), stat=status, errmsg=message)
  call check(index(message, "boundary: axis 1 has 4 samples") == 1, "a wall that does not fit")

  call faltung_convolve(u(1:2), d2, v, upsample=3)
  call check_values(v, [-2, 1, 4, -8], "upsampling")
  call check(all(faltung_output_extents(u, d2, stride=3, adjoint=.true.) == [12]), "an adjoint's extents")

  rows = reshape([0, 0, 1, 1, 1, 2, 0, 1], [4, 2])
  call faltung_plan_correlate(plan, u, faltung_bank(rows, 1), v)
  call plan%set_weights(faltung_bank(2*rows, 1))
  call plan%run(u, v)
  call check_values(v, [2, 16, 8, 50], "other weights")
  call plan%destroy()
  arm(2, 1, 2) = 5
  call faltung_correlate(plane, faltung_bank(faltung_star(arm, arm), [1, 2]), sums)
  call check_values([sums], [4, 12, 4, 4], "a star for each point")

  call faltung_weight_gradient(u, u, dw)
  call check_values(dw, [184, 354, 184], "a weight gradient")
  call faltung_evaluate(gradients, [faltung_argument(u), faltung_argument(3.), faltung_argument(first)], &
                        [faltung_argument(v), faltung_argument(dwall)])
  call check_values([v, dwall], [-6, 8, 0, 0, 2], "a pullback")
  call finish()
end program
