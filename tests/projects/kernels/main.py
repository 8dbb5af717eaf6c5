import sys

import kernels

mode = ["plain", "fault", "too-wide"].index(sys.argv[1] if sys.argv[1:] else "plain")
total = kernels.run(mode)  # call
print(total)  # done
