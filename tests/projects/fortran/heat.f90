subroutine warm(degrees, warmed)
  use constants
  implicit none
  integer, intent(in) :: degrees
  integer, intent(out) :: warmed
  integer :: scaled
  scaled = degrees * factor
  warmed = scaled + 1
end subroutine
