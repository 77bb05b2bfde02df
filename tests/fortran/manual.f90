! The samples of docs/fortran.md.
program manual
  use checks
  include "declarations_and_call.inc"
  call check(all(abs(v - (cshift(u(1:16, :, :), 1, 3) + 2*u(1:16, :, :) + cshift(u(1:16, :, :), -1, 3))/4) < 1d-14), "call")

  u = spread(spread([(step**2, step=0, 17)], 2, 16), 3, 8)
  v = 0
  include "plan.inc"
  call check(all(abs(v - 2) < 1d-12), "plan")

  include "error.inc"
  call check(status /= 0 .and. message == "axes: axis 4 is outside an input of rank 3; expected -3 to 3", "error")

  v = u(1:16, :, :)
  include "address.inc"
  call check(all(abs(v(2:15, :, :) - 2) < 1d-12), "address")
  call finish()
end program
