//! A wrapper never changes a call, and timing changes no object's life.

use layergen_harness::timing::{Lines, own_folder};
use layergen_harness::{Cc, OpenclLoader, POCL, Run, installed, opencl_headers};
use serde_json::{Value, json};

use super::cases::{calls, program, trace};
use crate::here;
use crate::traced::Traced;

/// The client passes words that a wrong signature would cut or shift, and has the driver throw through the call.
#[test]
fn a_provisional_function_is_decoded_only_in_the_versions_that_have_its_parameters() {
    let source = || Cc::cxx(here("conformance/opencl/versions.cpp"));
    let driver = source().arg("-DDRIVER").include(opencl_headers()).shared(own_folder().join("libicd.so"));
    let client = source().opencl().program(own_folder().join("client"));
    let version = |[major, minor, patch]: [u32; 3]| (major << 22 | minor << 12 | patch).to_string();
    for (parts, doubt) in [
        ([0, 9, 5], None),
        ([0, 9, 4], Some("the driver has cl_khr_command_buffer 0.9.4")),
        ([1, 0, 0], Some("the driver has cl_khr_command_buffer 1.0.0")),
        ([0, 0, 0], Some("does not say which version")),
    ] {
        let mut zetrace = OpenclLoader::debian().command(installed().join("bin/zetrace"), &[&driver]);
        zetrace.env("VERSION", version(parts));
        let traced = Traced::in_folder(own_folder(), zetrace, &[], &[client.as_ref()]);
        assert_eq!(traced.run.stdout, "0 7 0 7 ", "{parts:?} {}", traced.run.stderr);
        assert_eq!(
            traced.run.stderr.contains(doubt.unwrap_or("not decoded")),
            doubt.is_some(),
            "{}",
            traced.run.stderr
        );
        let log = Lines::log(&traced.folder).0;
        let copies = calls(&log, "clCommandCopyBufferKHR");
        let seen =
            Value::from_iter(copies.iter().map(|call| json!([call["depth"], call["duration_ns"].is_u64()])));
        assert_eq!(seen, json!([[0, true], [0, false], [0, true], [0, false]]), "{parts:?}");
        assert!(copies.iter().all(|call| (call["decoded"] == false) == doubt.is_some()), "{parts:?}");
    }
}

#[test]
fn timing_changes_no_life_and_no_count_and_finds_work_behind_older_work() {
    let (loader, program) = (OpenclLoader::debian(), program("lives"));
    for (case, timed) in
        [("released_while_running", 1), ("counted_beside_waits", 1), ("behind_older_work", 6)]
    {
        let alone = loader.command(&program, &[POCL.as_ref()]).arg(case).run();
        let traced = trace(
            &loader,
            POCL.as_ref(),
            &["--device", "--exclude", "clFinish"],
            &[program.as_ref(), case.as_ref()],
        );
        assert_ne!(alone, "gone 0\n");
        assert_eq!((traced.run.stdout, Lines::log(&traced.folder).work().len()), (alone, timed), "{case}");
    }
}

#[test]
fn a_wrapper_that_replaces_the_list_of_layers_keeps_ours() {
    let program = program("kernels");
    let command = ["env".as_ref(), "OPENCL_LAYERS=".as_ref(), program.as_os_str()];
    let log = trace(&OpenclLoader::debian(), POCL.as_ref(), &[], &command).log();
    assert_eq!(calls(&log, "clEnqueueNDRangeKernel").len(), 8);
}
