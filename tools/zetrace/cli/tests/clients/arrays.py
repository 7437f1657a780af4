"""A round trip through device memory, a fill and two kernels, on the first Level Zero GPU.

Given the library built from pti.c, it runs them under intel-pti.
"""

import ctypes
import gc
import sys
import threading
import time
from pathlib import Path

import dpctl
import dpctl.memory
import dpctl.utils
import dpnp


def let_other_threads_rest():
    """A host task drops its events on SYCL's own thread, after the wait for that task has returned."""
    others = [task for task in Path("/proc/self/task").iterdir() if int(task.name) != threading.get_native_id()]
    while any((task / "stat").read_text().rpartition(") ")[2][0] in "RD" for task in others):
        time.sleep(0.001)


profiler = ctypes.CDLL(sys.argv[1]) if sys.argv[1:] else None
assert not profiler or profiler.start() == 0

queue = dpctl.SyclQueue("level_zero:gpu")
assert queue.sycl_device.name == "Simulated GPU"

sent = bytes(range(256)) * 16
memory = dpctl.memory.MemoryUSMDevice(len(sent), queue=queue)
memory.copy_from_host(sent)
assert bytes(memory.copy_to_host()) == sent
memory.memset(7)
assert bytes(memory.copy_to_host()) == b"\7" * len(sent)

numbers = dpnp.arange(1000, dtype="f4", sycl_queue=queue)
queue.wait()
let_other_threads_rest()
signs = dpnp.negative(numbers)
queue.wait()
let_other_threads_rest()

# SYCL keeps a finished command's event until some later step finds it finished. No step is later than the end of the queue.
dpctl.utils.SequentialOrderManager.clear()
del numbers, signs, memory, queue
gc.collect()
let_other_threads_rest()

assert not profiler or profiler.stop() == 0
with open("/proc/self/maps") as maps:
    print(*{line.split(None, 5)[5] for line in maps if "libze_tracing_layer" in line}, file=sys.stderr)
