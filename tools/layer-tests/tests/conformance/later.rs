//! The functions that Intel's newest layer has and the spec lacks, held to that layer.

use std::fs;

use layer_tests::exports;
use layergen_harness::{Cc, Loader, Run, installed, root, scratch, tool};

const FUNCTIONS: [&str; 9] = [
    "CommandListAppendSignalEventWithParameters",
    "CommandListAppendWaitOnEventsWithParameters",
    "CommandQueueSetPriorityExt",
    "DeviceGetCompilerInfo",
    "GraphGetIdExt",
    "GraphPauseCaptureExt",
    "GraphResumeCaptureExt",
    "KernelGetModuleHandle",
    "ModuleGetDeviceHandle",
];

#[test]
fn every_export_of_intels_layer_is_ours() {
    let (theirs, ours) = (
        exports(&Loader::newest().intel_layer()),
        exports(&installed().join("lib/libze_tracing_layer.so.1")),
    );
    assert_eq!(Vec::from_iter(theirs.difference(&ours).filter(|name| name.starts_with("ze"))), [""; 0]);
}

#[test]
fn our_types_are_those_in_intels_symbols() {
    let symbols = tool(&["nm"], "install binutils").arg("-C").arg(Loader::newest().intel_layer()).run();
    let yaml = fs::read_to_string(root().join("spec/level-zero/later/functions.yml")).unwrap();
    let documents = Vec::from_iter(yaml.split("---\n").filter(|text| text.starts_with("type: function")));
    assert_eq!(documents.len(), FUNCTIONS.len());
    for document in documents {
        let value = |key| document.lines().find_map(|line| line.strip_prefix(key)).unwrap();
        let types = document.lines().filter_map(|line| line.strip_prefix("  - { type: ")?.split(',').next());
        let spelled = types.map(|ty| match ty {
            "const void*" => "void const*".into(),
            "uint32_t" => "unsigned int".into(),
            "uint64_t*" | "size_t*" => "unsigned long*".into(),
            "void*" => ty.into(),
            _ => format!("_{}", ty.replace("handle_t", "handle_t*")),
        });
        let symbol =
            format!("::{}{}({})\n", value("class: "), value("name: "), Vec::from_iter(spelled).join(", "));
        assert!(symbols.contains(&symbol), "{symbol}");
    }
}

#[test]
fn each_setter_fires_as_under_intels_layer() {
    let folder = scratch("conformance/later");
    let calls = FUNCTIONS.map(|name| format!("TRY({name})\n"));
    fs::write(folder.join("calls.h"), calls.concat()).unwrap();
    let program = Cc::c("tools/layer-tests/tests/c/conformance/later.c")
        .include(&folder)
        .level_zero()
        .program(folder.join("later"));
    let loader = Loader::newest();
    let printed = loader.command_with_our_layer(&program).env("ZE_ENABLE_TRACING_LAYER", "1").run();
    assert_eq!(printed, FUNCTIONS.map(|name| format!("{name} > <\n")).concat());
    assert_eq!(loader.command(&program).env("ZE_ENABLE_TRACING_LAYER", "1").run(), printed);
}
