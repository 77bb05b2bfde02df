! The arguments that running a loop and planning one share.
procedure(faltung_function) :: step
type(faltung_argument), intent(in) :: state(:)
type(faltung_argument), intent(in), optional :: others(:)
integer, intent(in), optional :: specialize
class(*), intent(in), optional :: workspace_limit
type(c_ptr), intent(in), optional :: stream
integer, intent(out), optional :: stat
character(*), intent(inout), optional :: errmsg
