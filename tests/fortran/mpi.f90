! Distributed plans. Each rank has 8 columns of a field, and compares them with those of the whole.
module distributed_steps
  use faltung
  use faltung_expressions
  implicit none

contains

  subroutine weigh(x, y)
    type(faltung_expr), intent(in) :: x(:)
    type(faltung_expr), intent(out) :: y(:)
    y(1) = faltung_correlated(x(1)*faltung_position(x(1), 2), [1., 2., 4.], axes=2, boundary=faltung_wrap)
    y(2) = faltung_reduced(y(1), faltung_sum)
  end subroutine

  subroutine heat(x, y)
    type(faltung_expr), intent(in) :: x(:)
    type(faltung_expr), intent(out) :: y(:)
    y(1) = x(1) + x(2)*faltung_correlated(x(1), [1., -2., 1.], axes=2, boundary=faltung_nearest)
  end subroutine

end module

program distributed
  use mpi_f08
  use checks
  use distributed_steps
  use faltung
  use faltung_expressions
  use faltung_mpi
  implicit none
  integer, parameter :: n = 8
  type(MPI_Comm) :: grid
  real, allocatable, target :: whole(:, :), expected(:, :)
  real, target :: u(3, n), v(3, n), total, own_total
  type(faltung_mpi_plan) :: plan
  character(200) :: message
  integer :: rank, ranks, first, stat, i

  call MPI_Init()
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  call MPI_Cart_create(MPI_COMM_WORLD, 2, [1, ranks], [.false., .false.], .false., grid)
  call MPI_Comm_rank(grid, rank)
  first = n*rank + 1
  whole = reshape([(mod(i*i, 7), i=1, 3*n*ranks)], [3, n*ranks])
  expected = whole
  u = whole(:, first:first + n - 1)

  call faltung_correlate(whole, [1., 2., 4.], expected, axes=2, walls=faltung_extrapolate(2))
  call faltung_mpi_plan_correlate(plan, grid, u, [1., 2., 4.], v, axes=2, walls=faltung_extrapolate(2))
  call plan%run(u, v)
  call check(is_part(v, expected), "correlate, with a type(MPI_Comm)")
  call check(index(plan%describe(), "sends: ") > 0, "describe")

  call faltung_convolve(whole, [1., 2., 4.], expected, axes=2, boundary=faltung_mirror, adjoint=.true.)
  call faltung_mpi_plan_convolve(plan, grid%MPI_VAL, u, [1., 2., 4.], v, axes=2, boundary=faltung_mirror, adjoint=.true., &
                                 transport=faltung_gpu_aware)
  call plan%run(u, v)
  call check(is_part(v, expected), "convolve, with an integer handle")
  call check(all(faltung_mpi_output_extents(grid, u, [1., 2., 4.], axes=2, stride=2) == [3, n/2]), "output_extents")

  if (rank == 1) call plan%run(u > 0, v, stat=stat, errmsg=message)
  if (rank /= 1) call plan%run(u, v, stat=stat, errmsg=message)
  call check(stat == faltung_error_invalid_argument .and. index(message, "rank 1: input") == 1, "one rank's bad run")
  if (rank == 2) call faltung_mpi_plan_correlate(plan, grid, u > 0, [1.], v, axes=2, stat=stat, errmsg=message)
  if (rank /= 2) call faltung_mpi_plan_correlate(plan, grid, u, [1.], v, axes=2, stat=stat, errmsg=message)
  call check(stat /= 0 .and. index(message, "rank 2: input") == 1, "one rank's bad plan")
  call faltung_mpi_plan_correlate(plan, 1.0, u, [1.], v, axes=2, stat=stat, errmsg=message)
  call check(stat /= 0 .and. index(message, "grid: ") == 1, "no communicator")

  call faltung_mpi_plan_evaluate(plan, grid, weigh, [faltung_argument(u)], [faltung_argument(v), faltung_argument(own_total)])
  call plan%evaluate([faltung_argument(u)], [faltung_argument(v), faltung_argument(own_total)])
  call faltung_evaluate(weigh, [faltung_argument(whole)], [faltung_argument(expected), faltung_argument(total)])
  call check(is_part(v, expected) .and. abs(own_total - total) <= 0, "a step with positions and a reduction")

  include "distributed_loop.inc"
  call faltung_iterate(heat, [faltung_argument(whole)], 10, [faltung_argument(0.25)])
  call check(is_part(u, whole), "a loop")
  call check(plan%depth() == 0, "destroy")
  call plan%run(u, v, stat=stat, errmsg=message)
  call check(stat /= 0 .and. index(message, "has not been made") > 0, "no plan")

  call MPI_Finalize()
  call finish()

contains

  logical function is_part(block, field)
    real, intent(in) :: block(:, :), field(:, :)
    is_part = all(abs(block - field(:, first:first + n - 1)) <= 0)
  end function

end program
