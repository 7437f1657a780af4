//! What a maintainer does, from start to end, in a clone that has nothing beside it.

use std::fs;
use std::process::Command;
use std::time::Duration;

use layergen_harness::{Cc, Checkout, Loader, Run, cargo, spec_release};

#[test]
fn a_spec_update_ends_with_passing_tests() {
    let far = tempfile::tempdir().unwrap();
    let release = far.path().join("v1.18.0");
    Command::new("cp").arg("-R").arg(spec_release("v1.17.24")).arg(&release).run();
    fs::write(release.join("scripts/core/chime.yml"), include_str!("release.yml")).unwrap();

    let clone = Checkout::clone_into(far.path(), &[]);
    let run = |arguments: &[&str]| {
        let mut cargo = cargo();
        cargo.current_dir(&clone.0).env_remove("CARGO_TARGET_DIR").args(arguments);
        cargo.finish_within(Duration::from_secs(1800)).success()
    };
    let told = run(&["xtask", "spec", "update", release.to_str().unwrap()]);
    let (changes, left) = told.split_once("\nLeft to do:\n").unwrap();
    assert!(
        changes
            .contains("added function zeChimeDestroy: ze_result_t zeChimeDestroy(ze_chime_handle_t hChime)")
    );
    for task in ["spec measure", "zeCommandListAppendChime", "api.doubtful"] {
        assert!(left.contains(task), "{left}");
    }
    run(&["test", "--workspace", "--no-fail-fast"]);

    let program =
        Cc::c("xtask/tests/rehearsals/chime.c").stand_in_level_zero().program(far.path().join("chime"));
    let mut zetrace = Loader::stand_in().command(clone.0.join("target/dist-dev/bin/zetrace"));
    let traced = zetrace.current_dir(&far).args(["run", "--sim", "--device"]).arg(program).finish();
    for expected in ["zeCommandListAppendChime", "timing does not know the function"] {
        assert!(traced.stderr.contains(expected), "{}", traced.stderr);
    }
}
