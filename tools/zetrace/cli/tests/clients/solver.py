"""Solves a system on Intel's CPU driver, and moves its data through Level Zero in the same process."""

import dpctl
import dpctl.memory
import dpnp

cpu = dpctl.SyclQueue("opencl:cpu")
diagonal = dpnp.arange(1, 1001, dtype="f4", sycl_queue=cpu)
solution = dpnp.divide(dpnp.multiply(diagonal, diagonal), diagonal)
print(int(dpnp.sum(solution)))

gpu = dpctl.SyclQueue("level_zero:gpu")
sent = dpnp.asnumpy(solution).tobytes()
memory = dpctl.memory.MemoryUSMDevice(len(sent), queue=gpu)
memory.copy_from_host(sent)
print(bytes(memory.copy_to_host()) == sent)
dpnp.arange(1000, dtype="f4", sycl_queue=gpu)
gpu.wait()
