//! `cargo xtask gen` and `vendor`, from the lock.

use std::fs;

use layergen_harness::Checkout;

#[test]
fn check_fails_on_a_difference_and_gen_mends_it() {
    let checkout = Checkout::of_generated_parts("xtask/gen");
    let fresh = checkout.xtask(&["gen", "--check"]);
    assert!(fresh.success().contains("is up to date"));

    fs::remove_file(checkout.0.join("generated/api/src/ze/fence.rs")).unwrap();
    let check = checkout.xtask(&["gen", "--check"]);
    assert_eq!(
        (check.status.code(), check.stdout.lines().next()),
        (Some(1), Some("missing: api/src/ze/fence.rs"))
    );
    assert!(checkout.xtask(&["gen"]).success().contains(": 1 written, 0 removed"));
    assert!(checkout.is_untouched());
}

#[test]
fn a_failed_run_changes_nothing() {
    let checkout = Checkout::of_generated_parts("xtask/failure");
    for (arguments, message) in [
        (&["gen", "--spec", "generated"][..], "this folder is no spec"),
        (&["spec", "update", "generated"], "this folder is no spec"),
        (&["spec", "fetch", "--repository", "no-such-repository"], "error: "),
        (
            &["spec", "update", "v1.99", "--repository", "no-such-repository"],
            "cannot fetch v1.99 from no-such-repository",
        ),
    ] {
        let ran = checkout.xtask(arguments);
        assert!(ran.status.code() == Some(2) && ran.stderr.contains(message), "{}", ran.stderr);
        assert!(checkout.is_untouched());
    }
}

#[test]
fn a_vendored_folder_regenerates_from_its_own_lock() {
    let checkout = Checkout::of_generated_parts("xtask/vendor");
    checkout.xtask(&["vendor", "--out", "my layer"]).success();
    checkout.xtask(&["vendor", "--out", "my layer", "--spec", "my layer/api.lock.yml", "--check"]).success();
    let api = |folder: &str| fs::read_to_string(checkout.0.join(folder).join("api/src/ze/fence.rs")).unwrap();
    assert!(api("my layer").lines().skip(1).eq(api("generated").lines().skip(1)));
}

#[test]
fn neither_the_lock_nor_the_pin_moves_alone_unnoticed() {
    for (file, from, to) in
        [("api.lock.yml", "hFence [in]", "fence [in]"), ("manifest.toml", "\ntag = \"v1", "\ntag = \"v2")]
    {
        let checkout = Checkout::of_generated_parts("xtask/pin");
        let path = checkout.0.join("spec/level-zero").join(file);
        fs::write(&path, fs::read_to_string(&path).unwrap().replacen(from, to, 1)).unwrap();
        assert!(checkout.xtask(&["gen"]).stderr.contains("warning: the lock is not that of the release"));
        assert_eq!(checkout.xtask(&["gen", "--check"]).status.code(), Some(1));
    }
}
