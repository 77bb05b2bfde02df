! The arguments that all distributed planners share.
type(faltung_mpi_plan), intent(inout) :: plan
type(*), intent(in), target :: grid(..)
integer, intent(in), optional :: transport
