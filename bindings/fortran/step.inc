! The arguments that evaluating a step and planning one share.
procedure(faltung_function) :: step
type(faltung_argument), intent(in) :: inputs(:), outputs(:)
integer, intent(in), optional :: specialize
class(*), intent(in), optional :: workspace_limit
type(c_ptr), intent(in), optional :: stream
integer, intent(out), optional :: stat
character(*), intent(inout), optional :: errmsg
