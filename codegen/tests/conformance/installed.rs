//! `cargo install`, and the installed command at work far from the checkout.

use std::fs;
use std::path::Path;
use std::process::Command;

use layergen::Generator;
use layergen_harness::{PATIENCE, Run, cargo, reference, root, target, tool};

fn build(command: &mut Command) {
    command.env("CARGO_PROFILE_DEV_DEBUG", "false");
    command.env("CARGO_TARGET_DIR", target().join("installed")).finish_within(PATIENCE).success();
}

/// Installs from `source`, deletes that, and compares the command's output with this checkout's.
fn install_and_generate(far: &Path, source: &Path, how: &[&str]) {
    build(
        cargo().current_dir(far).args(["install", "--debug", "--locked", "--force", "--root", "."]).args(how),
    );
    fs::remove_dir_all(source).unwrap();
    let spec = reference("spec/v1.4.8");
    let printed = Command::new(far.join("bin/layergen"))
        .current_dir(far)
        .args(["gen", "--out", "out", "--spec"])
        .arg(&spec)
        .run();
    assert!(printed.starts_with("API 1.4, "), "{printed}");
    let changes = Generator::new(spec).generate().unwrap().check(far.join("out")).unwrap();
    assert!(changes.is_empty(), "{changes}");
}

#[test]
fn from_a_package() {
    let far = tempfile::tempdir().unwrap();
    build(cargo().args(["package", "--package", "layergen", "--no-verify", "--allow-dirty"]));
    let name = concat!("layergen-", env!("CARGO_PKG_VERSION"));
    let archive = target().join(format!("installed/package/{name}.crate"));
    tool(&["tar"], "install tar").arg("-xmf").arg(archive).arg("-C").arg(far.path()).run();
    install_and_generate(far.path(), &far.path().join(name), &["--path", name]);
}

#[test]
fn from_a_git_url() {
    let far = tempfile::tempdir().unwrap();
    let repository = far.path().join("repository");
    let git = |arguments: &[&str]| {
        let mut git = tool(&["git"], "install git");
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.invalid"])
            .arg("--git-dir")
            .arg(&repository);
        git.arg("--work-tree").arg(root()).args(arguments).run();
    };
    // The working tree as it stands, committed or not.
    tool(&["git"], "install git").args(["init", "--bare"]).arg(&repository).run();
    git(&["add", "--all"]);
    git(&["commit", "--message", "Snapshot"]);
    install_and_generate(
        far.path(),
        &repository,
        &["--git", &format!("file://{}", repository.display()), "layergen"],
    );
}
