"""loops.py CLIENT ROUNDS: repeats what such programs do, and prints the thread's nanoseconds in its quickest round."""

import sys
import time


def with_dpnp():
    import dpnp

    a, b = dpnp.ones(64, dtype="f4"), dpnp.ones(64, dtype="f4")

    def one_round(number):
        for step in range(50):
            c = a * b + float(number + step)
        c.sycl_queue.wait()

    return one_round


def with_pyopencl():
    import numpy
    import pyopencl as cl

    context = cl.create_some_context(False)
    queue = cl.CommandQueue(context)
    source = "kernel void add(global int* all, int more) { all[get_global_id(0)] += more; }"
    kernel = cl.Kernel(cl.Program(context, source).build(), "add")
    kernel.set_scalar_arg_dtypes([None, numpy.int32])
    buffer, result = cl.Buffer(context, cl.mem_flags.READ_WRITE, 64), numpy.empty(16, numpy.int32)

    def one_round(number):
        for step in range(200):
            kernel(queue, (16,), None, buffer, number + step)
            if step % 10 == 9:
                cl.enqueue_copy(queue, result, buffer)

    return one_round


def with_sqlite3():
    import sqlite3

    database = sqlite3.connect(":memory:")
    database.execute("create table notes(id, text)")

    def one_round(number):
        database.executemany("insert into notes values(?, ?)", ((row, f"note {number} {row}") for row in range(200)))
        database.execute("select * from notes").fetchall()
        database.execute("delete from notes")

    return one_round


one_round, times = globals()["with_" + sys.argv[1]](), []
for number in range(int(sys.argv[2])):
    began = time.thread_time_ns()
    one_round(number)
    times.append(time.thread_time_ns() - began)
print(min(times))
