//! `--layer` with a layer whose functions have meanings, and with a vendored Level Zero layer.

use std::fs;

use layergen_harness::timing::{self, Lines, own_folder};
use layergen_harness::vendored::{build, build_layer, layergen};
use layergen_harness::{Cc, Loader, Run, root};
use serde_json::{Value, json};

use crate::trace;
use crate::traced::zetrace;

#[test]
fn a_users_meanings_give_work_waits_memory_and_failures() {
    let oven = root().join("codegen/tests/oven");
    let source = || Cc::c(oven.join("oven.c"));
    let library =
        source().args(["-DLIBRARY", "-Wl,-soname,liboven.so"]).shared(own_folder().join("liboven.so"));
    let (layer, program) = (build_layer(&oven), source().arg(&library).program(own_folder().join("baker")));

    let correct = trace(&library, &layer, &[&program]);
    let summary: Value = serde_json::from_str(&correct.read(&["summary", "--format", "json"])).unwrap();
    let failures = summary["failures"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["function"], it["result"], it["failed"]]));
    assert_eq!(
        Value::from_iter(failures),
        json!([["ovBake", "-22", 1], ["ovIsHot", "0", 1], ["ovOpen", "NULL", 1]])
    );
    assert_eq!(
        [&summary["overview"]["peak_memory_bytes"], &summary["waits"][0]["waited_for"]],
        [&json!(2048), &json!("bake")]
    );
    assert_eq!(correct.read(&["check"]), "0 findings\n");

    let early = trace(&library, &layer, &[&program, "early".as_ref()]);
    let said = zetrace().arg("check").arg(&early.folder).finish().stdout;
    assert!(said.starts_with("pending-work: ov_alloc1 is freed while work on ov_tray1"), "{said}");
}

#[test]
fn a_vendored_level_zero_layer_is_recorded_in_place_of_ours() {
    let folder = own_folder();
    let generate = |functions: &str| {
        fs::write(folder.join("layer.toml"), format!("format = 1\nlayer.include = [{functions}]")).unwrap();
        let lock = root().join("spec/level-zero/api.lock.yml");
        layergen()
            .current_dir(&folder)
            .args(["gen", "--manifest", "layer.toml", "--out", "layer", "--spec"])
            .arg(lock)
            .run();
    };
    generate("'zeMemAllocDevice', 'zeCommandListAppendLaunchKernel'");
    let (layer, program) = (folder.join("layer"), timing::compile("orders"));
    build(&layer);
    let record = |trace| {
        timing::trace(&Loader::stand_in(), trace, &["--device", "--layer", layer.to_str().unwrap()])
            .arg(&program)
            .arg("typed")
            .finish()
    };

    let (first, second) = (own_folder(), own_folder());
    let said = record(&first).stderr;
    let log = Lines::log(&first);
    let launch = "zeCommandListAppendLaunchKernel";
    assert_eq!(log.texts("call", "function"), ["zeMemAllocDevice", launch, launch], "{said}");
    assert!(log.work().len() == 2 && log.work().iter().all(|work| work["appended_by"]["function"] == launch));
    let checked = zetrace().arg("check").arg(&first).finish();
    assert!(
        checked.status.code() == Some(3) && checked.stderr.contains("the layer leaves out functions"),
        "{}",
        checked.stderr
    );

    generate("'zeMemAllocDevice'");
    let stale = record(&second);
    assert!(
        stale.status.code() == Some(125) && stale.stderr.contains("generated again since it was built"),
        "{}",
        stale.stderr
    );
}
