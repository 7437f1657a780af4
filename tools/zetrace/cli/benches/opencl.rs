//! What recording an OpenCL call costs, beside a Level Zero call of the same size.
//!
//! The benchmark runs itself as the traced program, on a driver that does nothing.

#[path = "../examples/subject/driver.rs"]
#[expect(dead_code, reason = "shared with the tests' subject")]
mod driver;

use std::process::Command;
use std::{env, fs, ptr};

use cl_tracing::*;
use layergen_harness::{Run, installed, scratch};
use ze_tracing::rt::{Function, Handler, Library};
use ze_tracing::*;

use crate::driver::{TRACING, idle, numbered};

const CALLS: u32 = 2_000_000;
const ROUNDS: usize = 20;
const PAIRS: [[&str; 2]; 3] = [
    ["zeContextGetStatus", "clFlush"],
    ["zeKernelSetArgumentValue", "clSetKernelArg"],
    ["zeCommandListAppendMemoryCopy", "clEnqueueSVMMemcpy"],
];

fn main() {
    if let [_, role, function] = &Vec::from_iter(env::args())[..]
        && role == "subject"
    {
        return subject(function);
    }
    println!(
        "\nProcessor time of a recorded call in ns, best of {ROUNDS} interleaved rounds. Target: no more than Level Zero's."
    );
    for pair in PAIRS {
        let (mut best, mut bytes) = ([f64::MAX; 2], [0; 2]);
        for round in 0..ROUNDS {
            // What the kernel takes for new pages depends on what has just been freed, so the two take turns to go first.
            for place in [round % 2, 1 - round % 2] {
                let (best, function) = (&mut best[place], pair[place]);
                let mut zetrace = Command::new(installed().join("bin/zetrace"));
                let folder = scratch("zetrace-bench");
                zetrace.args(["run", "--quiet", "--api", &function[..2], "-o"]).arg(&folder);
                let printed = zetrace.arg(env::current_exe().unwrap()).args(["subject", function]).run();
                *best = best.min(printed.trim().parse().unwrap());
                let sizes = fs::read_dir(folder).unwrap().map(|file| file.unwrap().metadata().unwrap().len());
                bytes[place] = sizes.sum::<u64>() / u64::from(CALLS + CALLS / 4);
            }
        }
        let verdict = if best[1] <= best[0] { "met" } else { "MISSED" };
        for place in 0..2 {
            print!("{:<31}{:>6.1} ns{:>4} bytes   ", pair[place], best[place], bytes[place]);
        }
        println!("ratio {:.2}, {verdict}", best[1] / best[0]);
    }
    scratch("zetrace-bench");
}

fn subject(function: &str) {
    let (handle, number) = (numbered(0x1000), 7u64);
    let value = (&raw const number).cast();
    // SAFETY: the driver does nothing, and `value` has that size.
    unsafe {
        match function {
            "zeContextGetStatus" => {
                let get_status = behind!(
                    TRACING,
                    c"zeGetContextProcAddrTable",
                    ze_context_dditable_t.pfnGetStatus = idle::<zeContextGetStatus>()
                );
                time(|| _ = get_status(ze_context_handle_t(handle)));
            }
            "zeKernelSetArgumentValue" => {
                let set = behind!(
                    TRACING,
                    c"zeGetKernelProcAddrTable",
                    ze_kernel_dditable_t.pfnSetArgumentValue = idle::<zeKernelSetArgumentValue>()
                );
                time(|| _ = set(ze_kernel_handle_t(handle), 1, size_of::<u64>(), value));
            }
            "zeCommandListAppendMemoryCopy" => {
                let copy = behind!(
                    TRACING,
                    c"zeGetCommandListProcAddrTable",
                    ze_command_list_dditable_t.pfnAppendMemoryCopy = idle::<zeCommandListAppendMemoryCopy>()
                );
                let (list, event) = (ze_command_list_handle_t(handle), ze_event_handle_t::NULL);
                time(|| _ = copy(list, handle, handle, 64, event, 0, ptr::null_mut()));
            }
            "clEnqueueSVMMemcpy" => {
                let copy = opencl_table().clEnqueueSVMMemcpy.unwrap();
                time(|| {
                    _ = copy(
                        cl_command_queue(handle),
                        CL_FALSE,
                        handle,
                        handle,
                        64,
                        0,
                        ptr::null(),
                        ptr::null_mut(),
                    )
                });
            }
            "clFlush" => {
                let flush = opencl_table().clFlush.unwrap();
                time(|| _ = flush(cl_command_queue(handle)));
            }
            _ => {
                let set = opencl_table().clSetKernelArg.unwrap();
                time(|| _ = set(cl_kernel(handle), 1, size_of::<u64>(), value));
            }
        }
    }
}

/// Starts the layer as a loader would.
fn opencl_table() -> &'static cl_icd_dispatch {
    struct Idle;
    impl<F: Function<Output = cl_error>> Handler<F> for Idle {
        unsafe fn handle(_: F) -> cl_error {
            CL_SUCCESS
        }
    }
    let driver = cl_icd_dispatch {
        clEnqueueSVMMemcpy: Some(clEnqueueSVMMemcpy::entry::<Idle>()),
        clFlush: Some(clFlush::entry::<Idle>()),
        clSetKernelArg: Some(clSetKernelArg::entry::<Idle>()),
        ..Default::default()
    };
    let (slots, mut table) = (size_of_val(&driver) / size_of::<usize>(), ptr::null());
    // SAFETY: this is the type of `clInitLayer`, which gives a table that is never freed.
    unsafe {
        let layer = Library::open(env::var("OPENCL_LAYERS").unwrap()).unwrap();
        let init: unsafe extern "C" fn(
            u32,
            &cl_icd_dispatch,
            &mut u32,
            &mut *const cl_icd_dispatch,
        ) -> cl_error = layer.function(c"clInitLayer").unwrap();
        assert_eq!(init(slots as u32, &driver, &mut 0, &mut table), CL_SUCCESS);
        &*table
    }
}

/// Prints the processor time of a call, in user and kernel mode.
fn time(call: impl Fn()) {
    let now = || nix::time::ClockId::CLOCK_THREAD_CPUTIME_ID.now().map(std::time::Duration::from).unwrap();
    (0..CALLS / 4).for_each(|_| call());
    let before = now();
    (0..CALLS).for_each(|_| call());
    println!("{}", (now() - before).as_nanos() as f64 / f64::from(CALLS));
}
