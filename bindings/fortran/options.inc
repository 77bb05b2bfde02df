! The optional arguments that calls and planners share. docs/fortran.md explains them.
integer, dimension(..), intent(in), optional :: axes, boundary, high_boundary, anchor, stride, dilation, upsample
integer, intent(in), optional :: extent, missing, method, specialize
class(*), intent(in), optional :: fill, alpha, beta, first(:), last(:), workspace_limit
logical, intent(in), optional :: conjugate, adjoint
type(faltung_wall), dimension(..), intent(in), optional :: walls, high_walls
