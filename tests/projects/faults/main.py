import sys

import faults

index = int(sys.argv[1])
print(faults.read_vector(index))
