! The arguments that calls and planners share.
type(*), dimension(..), intent(in), target :: input, filter
type(*), intent(inout), target :: output(..)
include "options.inc"
type(c_ptr), intent(in), optional :: stream
integer, intent(out), optional :: stat
character(*), intent(inout), optional :: errmsg
