//! `zet` and `zes` callbacks, through the loader's validation slot.

use std::path::Path;
use std::process::Command;

use layergen_harness::{Loader, layer, scratch};

use crate::{c, client, log_of};

fn through_validation_slot(loader: &Loader, program: &Path) -> Command {
    let mut command = loader.command_with_our_layer(program);
    let switches = [
        "ZE_ENABLE_TRACING_LAYER",
        "ZE_ENABLE_VALIDATION_LAYER",
        "ZE_ENABLE_PARAMETER_VALIDATION",
        "ZEL_ENABLE_TOOLS_TRACING",
        "ZES_ENABLE_SYSMAN",
        "ZET_ENABLE_METRICS",
    ];
    command.envs(switches.map(|switch| (switch, "1")));
    command
}

fn expected_log(sysman_result: &str) -> String {
    let calls =
        [("DeviceGetProperties", "0"), ("ZetMetricGroupGet", "0"), ("ZesDeviceEventRegister", sysman_result)];
    calls.map(|(name, result)| format!("tool > {name}\ntool < {name} {result}\n")).concat()
}

#[test]
fn callbacks_fire_under_every_loader() {
    let program = client("tools_and_sysman.c", "validation-slot");
    for loader in Loader::all() {
        let log = log_of(&mut through_validation_slot(&loader, &program), &layer());
        assert_eq!(log, expected_log("0"), "{loader}");
    }
}

#[test]
fn intels_validation_layer_still_refuses_a_bad_argument_when_chained() {
    const INVALID_ENUMERATION: &str = "0x7800000c";
    let program = client("tools_and_sysman.c", "validation-chain");
    for loader in Loader::all() {
        let mut command = through_validation_slot(&loader, &program);
        command.env("ZEL_CHAIN_VALIDATION_LAYER", loader.lib.join("libze_validation_layer.so.1"));
        assert_eq!(log_of(&mut command, &layer()), expected_log(INVALID_ENUMERATION), "{loader}");
    }
}

#[test]
fn the_loader_can_be_opened_again_with_the_chain_in_place() {
    let program = c("reopen.c").level_zero_headers().program(scratch("conformance/rechain").join("program"));
    for loader in Loader::all() {
        let mut command = through_validation_slot(&loader, &program);
        command.env("ZEL_CHAIN_VALIDATION_LAYER", loader.lib.join("libze_validation_layer.so.1"));
        assert_eq!(
            log_of(&mut command, &layer()),
            "tool > DriverGet\ntool < DriverGet 0\n".repeat(3),
            "{loader}"
        );
    }
}
