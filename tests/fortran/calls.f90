! Results through the module, against Fortran's own array operations and values worked out by hand.
program calls
  use, intrinsic :: iso_c_binding
  use, intrinsic :: ieee_arithmetic
  use faltung
  use checks
  implicit none
  real, parameter :: line(4) = [1, 2, 3, 4], taps(3) = [1, 10, 100]

  call both_operations()
  call sections()
  call counting_from_1()
  call forms()
  call types()
  call addresses()
  call plans()
  call threads()
  call finish()

contains

  subroutine both_operations()
    real :: y(4), none(0)
    call faltung_correlate(line, taps, y)
    call check_values(y, [210, 321, 432, 43], "correlate")
    call faltung_convolve(line, taps, y, high_boundary=faltung_odd_mirror, fill=7)
    call check_values(y, [712, 123, 234, 337], "convolve, with two sides")
    call faltung_correlate(line, taps(:2), y(:2), extent=faltung_valid, stride=1, dilation=2)
    call check_values(y(:2), [31, 42], "dilation")
    call faltung_correlate([1.0, ieee_value(1.0, ieee_quiet_nan), 3.0, 5.0], [1, 1], y, boundary=faltung_nearest, &
                           missing=faltung_renormalize, method=faltung_method_direct)
    call check_values(y, [2, 2, 6, 8], "renormalize")
    call faltung_correlate(none, taps, y(2:1))
    call check_values(y, [2, 2, 6, 8], "empty arrays")
    call check(len(faltung_version()) >= 5 .and. verify(faltung_version(), "0123456789.") == 0, "version")
  end subroutine

  subroutine sections()
    real :: u(-2:9, 7, 0:4), v(12, 7, 5), expected(12, 7, 5), high(2, 1, 2, 1, 2, 1, 2, 3)
    integer :: i
    u = reshape([(mod(i*i, 23), i=1, size(u))], shape(u))
    v = -1
    expected = v
    associate (x => u(9:-2:-2, 2:6, ::2))
      expected(::2, 7:3:-1, 2:4) = cshift(x, -1, 2) + 10*x + 100*cshift(x, 1, 2)
      call faltung_correlate(x, taps, v(::2, 7:3:-1, 2:4), axes=2, boundary=faltung_wrap)
    end associate
    call check(all(abs(v - expected) <= 0), "sections are read and written in place, and nothing between")

    expected = eoshift(v, 1, dim=3) + 10*v + 100*eoshift(v, -1, dim=3)
    call faltung_correlate(v, taps(3:1:-1), v, axes=-1)
    call check(all(abs(v - expected) <= 0), "the output may be the input, and the filter a section")

    high = 1
    call faltung_correlate(high, taps, high, axes=8)
    call check_values(high(2, 1, 2, 1, 2, 1, 2, :), [110, 111, 11], "rank 8")
  end subroutine

  subroutine counting_from_1()
    real :: y(0:3), grid(2, 3), z(2, 3)
    call faltung_correlate(line, taps, y, anchor=1)
    call check_values(y, [321, 432, 43, 4], "anchor 1 is the first tap")
    call faltung_correlate(line, taps, y, first=[2], last=[3_c_int64_t], alpha=2, beta=-1.0d0)
    call check_values(y, [321, 210, 821, 4], "the window")
    grid = reshape([1, 2, 3, 4, 5, 6], shape(grid))
    call faltung_correlate(grid, reshape([1, 10], [2, 1]), z, axes=[2, 1], anchor=[2, 1])
    call check_values(z(1, :), [10, 31, 53], "axes in any order")
    call check(all(faltung_output_extents(grid, taps, axes=2, extent=faltung_full) == [2, 5]), "extents")
    call check(all(faltung_output_extents(line, [1, 1], boundary=faltung_ghost, high_boundary=faltung_nearest, &
                                          convolve=.true.) == [4]), "extents of a convolution")
  end subroutine

  subroutine forms()
    real :: x(4, 3), y(4, 3), along(4, 3)
    type(faltung_filter) :: kept
    integer :: i
    x = reshape([(mod(i*i, 11), i=1, size(x))], shape(x))
    along = eoshift(x, -1, dim=1) + 10*x + 100*eoshift(x, 1, dim=1)
    kept = faltung_separable(taps + 0, [2, 3])
    call faltung_correlate(x, kept, y)
    call check(all(abs(y - 2*eoshift(along, -1, dim=2) - 3*along) <= 0), "a separable filter keeps expressions")
    call faltung_correlate(x, faltung_star(taps, [2, 3]), y)
    call check(all(abs(y - along - 2*eoshift(x, -1, dim=2) - 3*x) <= 0), "star")
    call faltung_correlate(x(:, :2), faltung_bank(reshape([1, 0, 10, 2, 100, 0], [2, 3]), axis=2), y(:, :2))
    call check(all(abs(y(:, 1) - along(:, 1)) + abs(y(:, 2) - 2*x(:, 2)) <= 0), "bank")
    call faltung_correlate([1.0, ieee_value(1.0, ieee_quiet_nan), 3.0], faltung_sparse([1, 0, 1]), y(:1, 1), &
                           extent=faltung_valid)
    call check_values(y(:1, 1), [4], "sparse")
  end subroutine

  subroutine types()
    type :: particle
      real :: mass
      integer :: id
    end type
    type(particle), target :: particles(4)
    real, pointer :: masses(:)
    integer(c_int8_t) :: bytes(2)
    integer(c_int64_t) :: wide(1)
    complex(c_double_complex) :: z(1)
    call faltung_correlate([100_c_int16_t, -3_c_int16_t], [2.5d0], bytes)
    call check(all(bytes == [127, -8]), "integers round and saturate")
    call faltung_correlate([2_c_int64_t], [1, 3], wide, fill=2_c_int64_t**60 + 1)
    call check(wide(1) == 2_c_int64_t**60 + 7, "64-bit integers are exact")
    call faltung_correlate([(1.0, 2.0)], [(0.0d0, 1.0d0)], z)
    call check(abs(z(1) - (2, -1)) <= 0, "weights are conjugated")
    call faltung_correlate([(1.0, 2.0)], [(0.0d0, 1.0d0)], z, conjugate=.false., alpha=(0.0, 2.0))
    call check(abs(z(1) - (-2, -4)) <= 0, "a complex alpha")
    particles = particle(0, 5)
    masses => particles%mass
    call faltung_correlate(line, taps, masses)
    call check_values(particles%mass + particles%id, [215, 326, 437, 48], "a component of an array of records")
  end subroutine

  subroutine addresses()
    integer(c_int8_t), target :: pixels(4)
    real, target :: y(8), w(3)
    type(faltung_array) :: output
    pixels = [-1_c_int8_t, 0_c_int8_t, 0_c_int8_t, 1_c_int8_t]
    w = taps
    y = 0
    output = faltung_array(c_loc(y(8)), faltung_float32, [4_c_int64_t], strides=[-2])
    call faltung_correlate(faltung_array(c_loc(pixels), faltung_uint8, [4]), &
                           faltung_separable(faltung_array(c_loc(w), faltung_float32, [3])), output, stream=c_null_ptr)
    call check_values(y, [0, 10, 0, 100, 0, 255, 0, 2550], "arrays at addresses")
  end subroutine

  subroutine plans()
    type(faltung_plan) :: plan
    real :: x(4), w(3)
    real, allocatable :: workspace(:)
    integer, allocatable :: low(:), high(:)
    logical :: corners
    w = [1, 2, 0]
    call faltung_plan_correlate(plan, x, taps, x)
    call faltung_plan_convolve(plan, x, w, x, anchor=1, boundary=faltung_wrap)
    w = 0
    x = line
    call plan%run(x, x)
    call check_values(x, [9, 4, 7, 10], "a plan keeps its weights")
    allocate (workspace(plan%workspace_bytes()/4))
    call plan%run(x, x, workspace=workspace)
    call check_values(x, [29, 22, 15, 24], "the caller's workspace")
    call plan%halo(low, high, corners)
    call check(all(low == [2]) .and. all(high == [0]) .and. .not. corners, "halo")
    call check(index(plan%describe(), "engine: native") > 0, "describe")
    call plan%destroy()
    call plan%destroy()
    call check(plan%workspace_bytes() == 0, "a plan that is destroyed is empty")
  end subroutine

  subroutine threads()
    real :: y(4, 400)
    integer :: i
    !$omp parallel do num_threads(4) schedule(static, 1)
    do i = 1, size(y, 2)
      call faltung_correlate(line, faltung_separable(taps*i), y(:, i))
    end do
    call check_values(y(2, :), [(321*i, i=1, size(y, 2))], "calls from several threads")
  end subroutine

end program
