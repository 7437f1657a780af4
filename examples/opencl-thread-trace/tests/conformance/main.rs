//! The layer under Debian's ICD loader, on a test ICD and on PoCL.

use std::path::PathBuf;
use std::process::Command;

use layergen_harness::{Cc, Run, debian_packages, scratch, tool};

const HERE: &str = "examples/opencl-thread-trace/tests/conformance";

fn layer() -> PathBuf {
    std::env::current_exe().unwrap().with_file_name("libopencl_thread_trace.so")
}

#[test]
fn all_seven_functions_are_traced() {
    let usr = debian_packages("opencl", &["ocl-icd-libopencl1", "opencl-c-headers"]).join("usr");
    let (lib, folder) = (usr.join("lib/x86_64-linux-gnu"), scratch("opencl"));
    let compile = |file: &str| Cc::c(format!("{HERE}/{file}")).include(usr.join("include"));
    let icd = compile("icd.c").shared(folder.join("libicd.so"));
    let program = compile("program.c").arg(lib.join("libOpenCL.so.1")).program(folder.join("program"));

    let mut command = Command::new(program);
    let ran = command
        .env("LD_LIBRARY_PATH", lib)
        .env("OCL_ICD_VENDORS", icd)
        .env("OPENCL_LAYERS", layer())
        .finish();
    let log = ran.stderr.clone();
    assert_eq!(ran.success(), "2048 2049 0xe0\n");
    let expected = [
        ("clCreateThreadTraceAMD { device: cl_device_id(0xd0),", ")"),
        ("clRetainThreadTraceAMD {", "= 0"),
        ("clSetThreadTraceParamAMD {", "param: 3, value: 5 } = 0"),
        ("clEnqueueBindThreadTraceBufferAMD { queue: cl_command_queue(0x90),", "= 0"),
        ("clEnqueueThreadTraceCommandAMD {", "command: 1, wait_count: 0, wait_list: 0x0, event: 0x0 } = 0"),
        ("clGetThreadTraceInfoAMD {", "= -30"),
        ("clGetThreadTraceInfoAMD {", "= 0"),
        ("clReleaseThreadTraceAMD {", "= 0"),
    ];
    assert_eq!(log.lines().count(), expected.len(), "{log}");
    for (line, (start, end)) in log.lines().zip(expected) {
        assert!(line.starts_with(start) && line.ends_with(end), "{line}");
    }
}

#[test]
fn clinfo_prints_the_same_on_pocl() {
    let clinfo = || {
        let mut command = tool(&["clinfo"], "apt-get install clinfo pocl-opencl-icd");
        // PoCL reports the memory that is free, unless it is given a limit.
        command.env("POCL_MEMORY_LIMIT", "1");
        command
    };
    let plain = clinfo().run();
    assert!(plain.contains("Portable Computing Language"), "no PoCL: apt-get install pocl-opencl-icd");

    let layered = clinfo().env("OPENCL_LAYERS", layer()).env("LD_DEBUG", "bindings").finish();
    assert!(layered.stderr.contains("symbol `clInitLayer"), "the layer was not initialised");
    assert_eq!(layered.success(), plain);
}
