//! The shim between a C client and a C stand-in for the real library.

use std::process::Command;

use layergen_harness::{Cc, Run, scratch};

#[test]
fn both_exports_and_every_slot_are_traced() {
    let folder = scratch("metrics-library");
    let real = Cc::c("examples/metrics-library/tests/stand_in.c").shared(folder.join("libreal.so"));
    let shim = std::env::current_exe().unwrap().with_file_name("libmetrics_library_shim.so");
    let client = Cc::c("examples/metrics-library/tests/client.c").arg(shim).program(folder.join("client"));

    let ran = Command::new(&client).env("REAL_METRICS_LIBRARY", real).finish();
    let log = ran.stderr.clone();
    ran.success();
    let slots = "GetParameter CommandBufferGet CommandBufferGetSize QueryCreate QueryDelete OverrideCreate \
        OverrideDelete MarkerCreate MarkerDelete ConfigurationCreate ConfigurationActivate \
        ConfigurationDeactivate ConfigurationDelete GetData";
    let expected = [("ContextCreate_1_0", 12), ("ContextCreate_1_0", 0)].into_iter();
    let expected = expected.chain(slots.split(' ').zip(1..)).chain([("ContextDelete_1_0", 0)]);
    let traced = log
        .lines()
        .map(|line| format!("{} {}", &line[..line.find(' ').unwrap()], line.rsplit(' ').next().unwrap()));
    assert_eq!(
        traced.collect::<Vec<_>>(),
        expected.map(|(name, code)| format!("{name} StatusCode({code})")).collect::<Vec<_>>()
    );
    assert!(log.contains("client: ClientType { api: 5, gen: 12 }"), "{log}");

    const NOT_IMPLEMENTED: i32 = 9;
    assert_eq!(Command::new(client).finish().status.code(), Some(NOT_IMPLEMENTED));
}
