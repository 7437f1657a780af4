//! The OpenCL layer under ocl-icd and CUDA's loader, with kernels on PoCL.

mod cases;
mod harmless;
mod meaning;

use layergen_harness::vendored::layergen;
use layergen_harness::{OpenclLoader, PATIENCE, POCL, Run, dev_build, installed, opencl_headers, venv};

use self::cases::{calls, program, trace};
use crate::here;

#[test]
fn kernels_are_timed_and_the_program_cannot_tell() {
    for loader in [OpenclLoader::debian(), OpenclLoader::conda()] {
        cases::kernels_are_timed_and_the_program_cannot_tell(&loader, POCL.as_ref());
    }
}

#[test]
fn functions_fetched_by_name_are_recorded() {
    cases::functions_fetched_by_name_are_recorded(&OpenclLoader::debian());
}

#[test]
fn each_of_two_loaders_keeps_its_driver() {
    cases::each_of_two_loaders_keeps_its_driver(&OpenclLoader::debian(), &OpenclLoader::conda());
}

#[test]
fn every_call_survives_sigkill() {
    let program = program("kernels");
    let traced =
        trace(&OpenclLoader::debian(), POCL.as_ref(), &["--api", "cl"], &[program.as_ref(), "kill".as_ref()]);
    assert_eq!(traced.run.status.code(), Some(128 + libc::SIGKILL));
    let log = crate::lines(&crate::zetrace().args(["log", "--format", "json"]).arg(&traced.folder).run());
    let calls = calls(&log, "clSetKernelArg");
    assert_eq!((calls.len(), calls[999]["arguments"]["arg_value"].as_str()), (1000, Some("<e7030000>")));
}

#[test]
fn a_loader_that_ignores_layers_is_named_and_its_remedy_works() {
    let (cuda, program) = (OpenclLoader::cuda(), program("kernels"));
    let ignored = trace(&cuda, POCL.as_ref(), &["--api", "cl"], &[program.as_ref()]).run;
    assert!(ignored.status.success() && ignored.stderr.contains("ignores layers"), "{}", ignored.stderr);

    let mut zetrace = cuda.command(installed().join("bin/zetrace"), &[POCL.as_ref()]);
    zetrace.env("LD_PRELOAD", OpenclLoader::debian().library());
    let traced = crate::Traced::new("cuda-loader", zetrace, &["--api", "cl"], &[program.as_ref()]);
    assert_eq!(calls(&traced.log(), "clEnqueueNDRangeKernel").len(), 8);
}

#[test]
fn an_api_that_the_option_leaves_out_is_named() {
    let said =
        trace(&OpenclLoader::debian(), POCL.as_ref(), &["--api", "ze"], &[program("kernels").as_ref()])
            .run
            .stderr;
    assert!(said.contains("also loaded OpenCL, which `--api ze,cl` would record"), "{said}");
}

#[test]
fn a_tool_in_rust_sees_arguments() {
    let mut command = OpenclLoader::debian().command(program("kernels"), &[POCL.as_ref()]);
    let said = command.env("OPENCL_LAYERS", dev_build().join("examples/libopencl_tool.so")).finish().stderr;
    assert!(said.starts_with("16384 bytes, cl_mem_flags(1)\n16384 bytes, cl_mem_flags(2)\n"), "{said}");
}

/// These headers are from before the last slot.
#[test]
fn the_spec_is_held_to_khronoss_headers() {
    let mut verify = layergen();
    verify.args(["verify", "--api", "opencl", "-DCL_ENABLE_BETA_EXTENSIONS", "CL/cl_icd.h", "-I"]);
    let said = verify.arg(opencl_headers()).finish().stderr;
    assert_eq!(
        Vec::from_iter(said.lines().filter_map(|line| line.strip_prefix("error: "))),
        [
            "the size is 1200 here, and 1192 in the headers",
            "the headers have no slot `clGetKernelSuggestedLocalWorkSize`"
        ]
    );
}

/// `docs/opencl.md` says how to run the script on another device.
#[test]
fn real_clients_pass_and_agree_on_kernel_times() {
    let python = venv("pyopencl", &["pyopencl==2026.1.5", "mako"]).join("bin/python");
    let mut check = OpenclLoader::debian().command(python, &[POCL.as_ref()]);
    check.arg(here("conformance/opencl/any_device.py")).arg(installed().join("bin/zetrace"));
    print!("{}", check.args(["--device", "pthread", "--quick"]).finish_within(PATIENCE).success());
}
