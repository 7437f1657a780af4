"""Five steps of a library's kernels, marked with ITT. Step N launches N kernels. Usage: steps.py LIBRARY GROUPS"""

import ctypes
import sys

import ittapi

library, groups = ctypes.CDLL(sys.argv[1]), int(sys.argv[2])
library.begin()
with ittapi.event("whole"):
    for step in range(1, 6):
        if step == 3:
            ittapi.resume()
        with ittapi.task("step", domain="solver"):
            for _ in range(step):
                with ittapi.nested_task("launch"):
                    library.run(groups)
        if step == 4:
            ittapi.pause()
library.run(0)
