"""One kernel on Intel's CPU driver, with what every dpctl has. Prints the sum of its results."""

import ctypes
import struct

import dpctl
import dpctl.memory
import dpctl.program

SOURCE = "kernel void scale(global int* out, int factor) { out[get_global_id(0)] = factor * get_global_id(0); }"

queue = dpctl.SyclQueue("opencl:cpu")
build = getattr(dpctl.program, "create_kernel_bundle_from_source", None) or dpctl.program.create_program_from_source
kernel = build(queue, SOURCE).get_sycl_kernel("scale")
memory = dpctl.memory.MemoryUSMDevice(4 * 96, queue=queue)
queue.submit(kernel, [memory, ctypes.c_int(3)], [96], [32]).wait()
print(sum(struct.unpack("96i", bytes(memory.copy_to_host()))))
