! The arguments of the filters in an expression.
type(faltung_expr), intent(in) :: x
type(*), intent(in), target :: filter(..)
integer, dimension(..), intent(in), optional :: axes, boundary, high_boundary, anchor, stride, dilation, upsample
integer, intent(in), optional :: extent, missing, method
class(*), intent(in), optional :: fill, alpha
logical, intent(in), optional :: conjugate, adjoint
type(faltung_wall), dimension(..), intent(in), optional :: walls, high_walls
