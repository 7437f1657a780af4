"""Kernels and copies on an out-of-order, an in-order and a profiling SYCL queue."""

import atexit
import ctypes
import os

import dpctl
import dpctl.memory
import dpnp

if "TOOL" in os.environ:
    atexit.register(ctypes.CDLL(os.environ["TOOL"]).stop)

SIZE = 1 << 20
# On a driver that runs nothing, SYCL itself waits five seconds each time that it asks for a kernel's timestamps.
NOTHING_RUNS = "NOTHING_RUNS" in os.environ

for properties in [], ["in_order"], ["in_order", "enable_profiling"], ["enable_profiling"]:
    queue = dpctl.SyclQueue("level_zero:gpu", property=properties)
    host = dpctl.memory.MemoryUSMHost(SIZE, queue=queue)
    device = dpctl.memory.MemoryUSMDevice(SIZE, queue=queue)
    if not (NOTHING_RUNS and queue.has_enable_profiling):
        print(dpnp.negative(dpnp.arange(1000, dtype="f4", sycl_queue=queue)).shape)
        queue.wait()
    for _ in range(3):
        copied = queue.memcpy_async(device, host, SIZE)
        copied.wait()

if not NOTHING_RUNS:
    print("the last copy took", copied.profiling_info_end - copied.profiling_info_start)
