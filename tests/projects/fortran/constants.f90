module constants
  implicit none
  include 'factor.inc'
end module
