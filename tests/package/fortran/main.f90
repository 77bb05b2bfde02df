program main
  use faltung
  implicit none
  integer :: values(3) = [1, 2, 3]
  call faltung_correlate(values, [1, 10, 100], values)
  if (any(values /= [210, 321, 32])) error stop 1
end program
