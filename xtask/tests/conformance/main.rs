//! `cargo xtask spec`, against a local git repository of real releases.

#[path = "../support/mod.rs"]
mod support;

use std::fs;
use std::path::Path;

use layergen_harness::{Run, every_release, scratch, tool};
use support::Checkout;

/// Commits and tags each release, and gives the last commit.
fn publish(repository: &Path, tags: &[&str]) -> String {
    let git = |tree: &Path, arguments: &[&str]| {
        let mut git = tool(&["git"], "install git");
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.invalid", "--git-dir"])
            .arg(repository);
        git.arg("--work-tree").arg(tree).args(arguments).run()
    };
    tool(&["git"], "install git").args(["init", "--bare"]).arg(repository).run();
    for tag in tags {
        let tree = every_release().join(tag);
        git(&tree, &["add", "--all"]);
        git(&tree, &["commit", "--message", tag]);
        git(&tree, &["tag", tag]);
    }
    git(repository, &["rev-parse", "HEAD"]).trim().to_owned()
}

#[test]
fn the_pin_moves_between_tags_and_folders() {
    let repository = scratch("xtask/upstream.git");
    let newest = publish(&repository, &["v1.7", "v1.13.1", "v1.17.24"]);
    let (url, checkout) = (format!("file://{}", repository.display()), Checkout::copy("xtask/spec"));
    let spec = |arguments: &[&str]| checkout.xtask(&[&["spec"], arguments, &["--repository", &url]].concat());
    let manifest = || fs::read_to_string(checkout.0.join("spec/level-zero/manifest.toml")).unwrap();
    let original = manifest();

    let moved_tag = spec(&["fetch"]);
    assert!(
        !moved_tag.status.success() && moved_tag.stderr.contains("but the manifest pins"),
        "{}",
        moved_tag.stderr
    );
    assert!(spec(&["update", "v9.9"]).stderr.contains("cannot fetch v9.9"));
    let refused = spec(&["update", "v1.13.1"]);
    assert!(
        refused.stdout.contains("ABI break: removed function zerGetDefaultContext"),
        "{}",
        refused.stderr
    );
    assert!(refused.status.code() == Some(1) && refused.stderr.contains("--allow-breaking"));
    assert!(checkout.is_untouched());

    // This release has no enumerator for its own version.
    assert!(
        spec(&["update", "v1.7", "--allow-breaking"]).success().contains("API 1.7, 361 functions traced")
    );
    assert!(manifest().contains("tag = \"v1.7\"") && !checkout.0.join("generated/api/src/zer").exists());
    checkout.xtask(&["gen", "--check"]).success();

    spec(&["update", every_release().join("v1.13.1").to_str().unwrap(), "--allow-breaking"]).success();
    assert!(manifest().contains("tag = \"v1.13.1\"") && !manifest().contains("commit ="));
    checkout.xtask(&["gen", "--check"]).success();

    assert!(spec(&["update", "v1.17.24"]).success().contains("added function zerGetDefaultContext"));
    assert_eq!(manifest(), original.replace("60c28d2051071fdd484a72306c43fa0519a515b0", &newest));

    // With the pinned release fetched, gen reads that and not the lock.
    fs::remove_dir_all(checkout.0.join("spec/level-zero/upstream")).unwrap();
    spec(&["fetch"]).success();
    fs::remove_file(checkout.0.join("spec/level-zero/api.lock.yml")).unwrap();
    assert!(checkout.xtask(&["gen"]).success().contains(": 0 written"));
    fs::remove_dir_all(checkout.0.join("spec/level-zero/upstream")).unwrap();
    fs::write(checkout.0.join("spec/level-zero/manifest.toml"), original).unwrap();
    assert!(checkout.is_untouched());
}
