//! What the recorder reads, and what it leaves alone.

use serde_json::{Value, json};

use crate::trace;

#[test]
fn arguments_are_decoded() {
    let traced = trace("decode", &[], "decode", 0);
    let log = traced.read(&["log", "--full"]);
    let expected = [
        "zeMemAllocHost(hContext=0xc0, host_desc={stype=ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC, \
         pNext={stype=ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC, pNext=NULL, \
         flags=ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE}, flags=ZE_HOST_MEM_ALLOC_FLAG_BIAS_CACHED|0x40000000}, \
         size=4096, alignment=8, pptr->0x1000) = ZE_RESULT_SUCCESS <",
        ") = ZE_RESULT_ERROR_UNSUPPORTED_SIZE <",
        r#"flags=0, pKernelName="a\"b\\c\n\u{1b}[2J\xff"}"#,
        "(hCommandList=0xe0, numEvents=3, phEvents=[0x1, 0x2, 0x3])",
        r#"zeKernelGetName(hKernel=NULL, pSize=32->6, pName->"saxpy")"#,
        "zesTemperatureGetState(hTemperature=0xd0, pTemperature->41.5)",
    ];
    assert_eq!(log.lines().count(), expected.len(), "{log}");
    for (line, expected) in log.lines().zip(expected) {
        assert!(line.contains(expected), "{line}\nlacks\n{expected}");
    }

    let log = traced.log();
    assert_eq!(
        log[0]["arguments"]["host_desc"]["flags"],
        json!(["ZE_HOST_MEM_ALLOC_FLAG_BIAS_CACHED", 0x4000_0000])
    );
    assert_eq!(log[2]["arguments"]["desc"]["pKernelName"], "a\"b\\c\n\x1b[2J\\xff");
    assert_eq!(log[4]["outputs"], json!({ "pSize": 6, "pName": "saxpy" }));
    assert_eq!(traced.read(&["log", "--errors"]).lines().count(), 1);
}

/// Each of these calls has a page that faults just past what is valid.
#[test]
fn only_valid_memory_is_read() {
    let traced = trace("hazards", &[], "hazards", 0);
    assert!(traced.run.status.success(), "{}", traced.run.stderr);
    let log = traced.log();
    let [failed, unknown, wild, looping, overcount, timestamp, indirect, edge, long_text, long_array] =
        &log[..]
    else {
        panic!("{log:#?}");
    };
    let next = |call: &Value| call["arguments"]["host_desc"]["pNext"].clone();
    assert_eq!(failed["outputs"], json!({}));
    assert_eq!(next(unknown), json!({ "stype": 0x7abc, "pNext": null }));
    assert!(next(wild).is_string());
    assert!(next(looping).pointer(&format!("{}/cut", "/pNext".repeat(15))).is_some(), "{looping}");
    assert_eq!(overcount["outputs"], json!({ "pCount": 100, "phDevices": ["0x1", "0x2"] }));
    assert_eq!(timestamp["outputs"], json!({}));
    assert!(indirect["arguments"]["pLaunchArgumentsBuffer"].is_string());
    assert_eq!(edge["arguments"]["desc"]["pKernelName"], "edge");
    assert_eq!(long_text["arguments"]["desc"]["pKernelName"], json!({ "cut": "x".repeat(1024) }));
    let first: Vec<_> = (1..=64).map(|number| format!("{number:#x}")).collect();
    assert_eq!(long_array["arguments"]["phEvents"], json!({ "cut": first }));
}

#[test]
fn chains_are_followed_from_parameters_and_never_misnamed() {
    let log = trace("chains", &[], "chains", 0).log();
    assert_eq!(log[0]["arguments"]["host_desc"]["pNext"], json!({ "stype": 0x20020, "pNext": null }));
    assert_eq!(log[1]["arguments"]["pNext"]["isCooperative"], 1);
    for unreadable in ["pNext", "pGroupCounts", "phWaitEvents"] {
        assert!(log[2]["arguments"][unreadable].is_string(), "{}", log[2]);
    }
}

#[test]
fn leaks_name_the_call_that_made_them() {
    let summary = trace("leaks", &[], "leaks", 0).read(&["summary", "--leaks", "--format", "json"]);
    let summary: Value = serde_json::from_str(&summary).unwrap();
    let [leak] = &summary["leaks"].as_array().unwrap()[..] else { panic!("{summary}") };
    assert_eq!((&leak["type"], &leak["address"]), (&json!("memory"), &json!("0x1010")));
    assert!(leak["made_by"].as_str().unwrap().contains("size=222"));
}
