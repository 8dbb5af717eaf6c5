integer, parameter :: factor = 2
