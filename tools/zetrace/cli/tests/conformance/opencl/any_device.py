"""Runs clpeak, CLBlast's tests and pyopencl on the first OpenCL device, alone and under zetrace.

It needs no Rust. Debian has `clpeak` and `clblast-tests`, and PyPI has `pyopencl` and `mako`.
"""

import argparse
import collections
import json
import re
import shutil
import statistics
import subprocess
import sys
import tempfile

TOLERANCE = 0.02
# What a work item of clpeak's kernels does: floating-point operations, and fetches of a vector.
OPERATIONS, FETCHES = 4096, 16
SORT = """
import numpy, pyopencl, pyopencl.algorithm, pyopencl.array
queue = pyopencl.CommandQueue(pyopencl.Context(pyopencl.get_platforms()[0].get_devices()[:1]))
numbers = numpy.random.default_rng(1).integers(0, 1 << 16, 100_000, dtype="i4")
on_device = pyopencl.array.to_device(queue, numbers)
assert pyopencl.array.sum(on_device, dtype=numpy.dtype("i8")).get() == numbers.sum(dtype="i8")
if not QUICK:
    sort = pyopencl.algorithm.RadixSort(queue.context, "int* keys", "keys[i]", ["keys"])
    assert (sort(on_device, key_bits=16)[0][0].get() == numpy.sort(numbers)).all()
"""

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("zetrace")
parser.add_argument("--device", required=True, help="a part of the name that the device must have")
parser.add_argument("--quick", action="store_true", help="leave out what takes minutes on a processor")
options = parser.parse_args()


def run(command):
    if not shutil.which(command[0]):
        sys.exit(f"{command[0]} is not on PATH\n{__doc__}")
    finished = subprocess.run(command, capture_output=True, text=True)
    assert finished.returncode == 0, finished
    return finished


def trace(command):
    """Gives what the command printed, and the calls and kernels in its trace."""
    with tempfile.TemporaryDirectory() as folder:
        traced = run([options.zetrace, "run", "-q", "-o", folder, "--api", "cl", "--device", "--", *command])
        assert "zetrace:" not in traced.stderr, traced.stderr
        log = run([options.zetrace, "log", "--format", "json", folder]).stdout
        run([options.zetrace, "check", "--ignore", "leak", folder])
    calls, launches, kernels = 0, {}, []
    for record in map(json.loads, log.splitlines()):
        calls += record["type"] == "call"
        if record.get("function") == "clEnqueueNDRangeKernel" and record["result"] == "CL_SUCCESS":
            launches[record["start_ns"]] = record
        elif record["type"] == "kernel":
            kernels.append(record)
    assert len(kernels) == len(launches) > 0, (len(kernels), len(launches))
    print(f"{command[0]}: {calls} calls, and {len(kernels)} kernels, all timed")
    return traced.stdout, [(launches[kernel["appended_by"]["start_ns"]], kernel) for kernel in kernels]


def passes_as_it_does_alone(command):
    alone = run(command).stdout
    assert not re.search(r"[1-9]\d* test\(s\) failed", alone), alone
    assert trace(command)[0] == alone


def rates(kernels):
    """What clpeak should print for each of its tests and vector widths, going by zetrace's times."""
    runs = collections.defaultdict(list)
    for launch, kernel in kernels:
        # clpeak asks for no event while it warms up.
        if launch["arguments"]["event"]:
            runs[kernel["name"], launch["arguments"]["global_work_size"][0]].append(kernel["duration_ns"])
    best = collections.defaultdict(float)
    for (name, items), durations in runs.items():
        test, width = re.match(r"(\w+?)_v(\d+)", name).groups()
        work = OPERATIONS if test == "compute_sp" else 4 * FETCHES * int(width)
        best[test, int(width)] = max(best[test, int(width)], items * work / statistics.mean(durations))
    return best


def agrees_with_clpeak():
    tests = ["compute_sp"] if options.quick else ["global_bandwidth", "compute_sp"]
    command = ["clpeak", "--platform", "0", "--device", "0", "--use-event-timer"]
    command += ["--" + test.replace("_", "-") for test in tests]
    printed, kernels = trace(command)
    assert options.device in printed, printed
    print(re.search("Device: .*", printed)[0])
    figures = [float(figure) for figure in re.findall(r"float\d* *: ([\d.]+)", printed)]
    names = [(test, width) for test in tests for width in (1, 2, 4, 8, 16)]
    ours = rates(kernels)
    for name, theirs in zip(names, figures, strict=True):
        print(f"  {name[0]}, width {name[1]}: clpeak {theirs}, zetrace {ours[name]:.2f}")
        assert abs(ours[name] / theirs - 1) <= TOLERANCE
    assert "latency" in trace(["clpeak", "--platform", "0", "--device", "0", "--kernel-latency"])[0]


agrees_with_clpeak()
passes_as_it_does_alone([sys.executable, "-c", f"QUICK = {options.quick}{SORT}"])
for routine in ["xaxpy"] if options.quick else ["xaxpy", "xgemm"]:
    passes_as_it_does_alone([f"clblast_test_{routine}", "-q"])
