//! `cargo xtask gen` and `vendor`, from the lock.

mod support;

use std::fs;

use support::Checkout;

#[test]
fn check_fails_on_a_difference_and_gen_mends_it() {
    let checkout = Checkout::copy("xtask/gen");
    assert!(checkout.xtask(&["gen", "--check"]).success().contains("is up to date"));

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
    let checkout = Checkout::copy("xtask/failure");
    for (arguments, message) in [
        (&["gen", "--spec", "generated"][..], "this folder is no spec"),
        (&["spec", "update", "generated"], "this folder is no spec"),
        (&["spec", "fetch", "--repository", "no-such-repository"], "error: "),
        (
            &["spec", "update", "v1.18", "--repository", "no-such-repository"],
            "cannot fetch v1.18 from no-such-repository",
        ),
    ] {
        let ran = checkout.xtask(arguments);
        assert!(ran.status.code() == Some(2) && ran.stderr.contains(message), "{}", ran.stderr);
        assert!(checkout.is_untouched());
    }
}

#[test]
fn a_vendored_folder_regenerates_from_its_own_lock() {
    let checkout = Checkout::copy("xtask/vendor");
    checkout.xtask(&["vendor", "--out", "my layer"]).success();
    checkout.xtask(&["vendor", "--out", "my layer", "--spec", "my layer/api.lock.yml", "--check"]).success();
    let api = |folder: &str| fs::read_to_string(checkout.0.join(folder).join("api/src/ze/fence.rs")).unwrap();
    assert!(api("my layer").lines().skip(1).eq(api("generated").lines().skip(1)));
}
