//! What did this launch get? Why did the host wait? Which line made this call? What is it doing now?

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use layergen_harness::Loader;
use layergen_harness::timing::{self, number, own_folder};
use serde_json::json;

use crate::{HANG, HEALTHY, PROGRAM, Trace, assert_has};

#[test]
fn a_launch_shows_its_kernel_and_arguments() {
    let arguments = "scale(alloc1+256, <00002040>, <f9ffffff>, local[512])";
    let texts = [
        &*format!("launches {arguments}"),
        &format!("list1: {arguments}, 99900x1x1"),
        "ptr=alloc1, pattern=<f9ffffff>",
    ];
    assert_has(&HEALTHY.text("log"), &texts);
    let fill = HEALTHY.log("--no-work --include *MemoryFill").0.remove(0);
    assert_eq!(fill["arguments"]["pattern"], "<f9ffffff>");
}

#[test]
fn what_is_right_is_left_out_unless_asked_for() {
    assert_has(
        &HEALTHY.text("log"),
        &["zeContextCreate(hDriver=driver1, desc={flags=0}, phContext->context1@0x"],
    );
    assert_has(
        &HEALTHY.text("log --full"),
        &["desc={stype=ZE_STRUCTURE_TYPE_CONTEXT_DESC, pNext=NULL, flags=0}"],
    );
    assert_has(&Trace::of("wrong-stype", "").text("log"), &["pDeviceProperties->{stype=0x0, "]);
}

#[test]
fn one_objects_life_can_be_followed() {
    let life = HEALTHY.log("--handle kernel2");
    let functions =
        ["zeKernelCreate", "zeKernelSetGroupSize", "zeCommandListAppendLaunchKernel", "zeKernelDestroy"];
    assert_eq!(
        (life.texts("call", "function"), life.texts("kernel", "name")),
        (functions.into(), vec!["solve"])
    );
    let address = timing::text(&life.0[0]["objects"]["kernel2"]);
    assert_eq!(HEALTHY.log(&format!("--handle {address}")).0, life.0);
    assert_eq!(HEALTHY.log("--handle alloc1").texts("kernel", "name").len(), 10);
}

#[test]
fn the_same_call_shows_the_object_and_the_result_of_its_own_time() {
    let trace = Trace::of("same-address", "");
    assert_ne!(trace.run.stdout.trim(), "0", "no address was used again");
    let log = trace.text("log --include *MemoryFill");
    let filled = log.lines().map(|line| line.split("ptr=").nth(1).unwrap().split(',').next().unwrap());
    let expected = (2..22).flat_map(|serial| [format!("alloc{serial}"), format!("alloc{serial}")]);
    assert_eq!(Vec::from_iter(filled), Vec::from_iter(expected));

    let polls = Trace::of("spin", "").text("log --include zeEventQueryStatus");
    let (earlier, last) = polls.trim_end().rsplit_once('\n').unwrap();
    assert!(earlier.lines().all(|line| line.contains("= ZE_RESULT_NOT_READY")));
    assert_has(last, &["= ZE_RESULT_SUCCESS"]);
}

#[test]
fn the_log_is_in_the_order_of_time_and_work_can_be_chosen() {
    let log = Trace::of("queue", "--device").log("");
    assert_eq!(log.work().len(), 201);
    assert!(log.0.is_sorted_by_key(|line| number(&line["elapsed_ns"])));
    assert_eq!((HEALTHY.log("--work sol*").work().len(), HEALTHY.log("--no-work").work().len()), (1, 0));
}

#[test]
fn a_wait_names_its_work() {
    for trace in [&HEALTHY, &Trace::of("healthy 20", "")] {
        let waits = trace.log("--no-work --include zeEventHostSynchronize").0;
        assert_eq!(waits[10]["waited_for"], json!(["solve"]));
    }
    assert_has(&HANG.text("log"), &["<never returned> waits for scale", "event2, which nothing signals"]);
}

#[test]
fn repeated_polls_are_one_line() {
    let trace = Trace::of("spin", "");
    let polls = trace.log("--include zeEventQueryStatus").0.len();
    let folded = trace.log("--fold --include zeEventQueryStatus").0;
    assert_eq!((folded.len(), &folded[0]["times"]), (2, &json!(polls - 1)));
    assert_has(&trace.text("log --fold"), &[&format!(", {} times in ", polls - 1)]);
}

#[test]
fn folded_polls_take_no_room_and_their_count_survives_sigkill() {
    let trace = Trace::of("killed-polls", "--fold-polls");
    let size: u64 =
        trace.folder.read_dir().unwrap().map(|file| file.unwrap().metadata().unwrap().len()).sum();
    assert!(size < 1_000_000, "{size}");
    let summary = trace.json("summary");
    for function in ["zeEventQueryStatus", "zeEventHostSynchronize"] {
        let row =
            summary["calls"].as_array().unwrap().iter().find(|row| row["function"] == function).unwrap();
        assert_eq!(row["calls"], 100_000);
    }
    assert_has(&trace.text("log"), &["zeEventQueryStatus was repeated 99999 times in "]);

    let spin = Trace::of("spin", "--fold-polls").log("--include zeEventQueryStatus");
    assert_eq!(spin.texts("call", "result"), ["ZE_RESULT_NOT_READY", "ZE_RESULT_SUCCESS"]);
}

#[test]
fn errors_allocations_and_long_waits_have_their_lines() {
    let log = HEALTHY.log("--no-work");
    let stack = |function: &str| &log.0.iter().rfind(|call| call["function"] == function).unwrap()["stack"];
    let failed = stack("zeMemAllocDevice");
    assert_eq!(
        (&failed[0]["function"], &failed[1]["function"]),
        (&json!("allocate_nothing"), &json!("main"))
    );
    assert_eq!(failed[0]["line"].to_string(), HEALTHY.run.stdout.trim());
    assert!(timing::text(&failed[0]["file"]).ends_with("programs/questions.c"));
    assert_eq!(stack("zeEventHostSynchronize")[0]["function"], "wait_for_launch");
    assert!(stack("zeKernelSetGroupSize").is_null());
    assert_has(&HEALTHY.text("log --errors"), &["at allocate_nothing ("]);
}

#[test]
fn signals_resume_and_pause_the_recording() {
    let log = Trace::of("signals", "--paused --device").log("");
    assert_eq!(Vec::from_iter(log.work().iter().map(|work| &work["groups"][0])), [2]);
    assert_eq!(
        (log.texts("call", "function").len(), log.texts("mark", "name")),
        (3, vec!["resumed", "paused"])
    );
}

#[test]
fn a_running_program_can_be_followed_to_its_end() {
    let (folder, loader) = (own_folder(), Loader::stand_in());
    let (trace, go) = (folder.join("trace"), folder.join("go"));
    let mut program =
        timing::trace(&loader, &trace, &["--quiet"]).arg(&*PROGRAM).arg("slow").arg(&go).spawn().unwrap();
    let mut follower = timing::zetrace(&loader)
        .args(["log", "--follow"])
        .arg(&trace)
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = Vec::new();
    for line in BufReader::new(follower.stdout.take().unwrap()).lines() {
        // The program stands still until its first calls have been shown.
        if lines.push_mut(line.unwrap()).contains("zeEventHostReset") {
            fs::write(&go, "").unwrap();
        }
    }
    assert!(program.wait().unwrap().success() && follower.wait().unwrap().success());
    assert_has(&lines.join("\n"), &["<in progress> waits for scale"]);
    lines.retain(|line| !line.contains("<in progress>"));
    let whole = layergen_harness::Run::run(timing::zetrace(&loader).arg("log").arg(&trace));
    assert_eq!(lines, Vec::from_iter(whole.lines()));
}
