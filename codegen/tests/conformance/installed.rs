//! `cargo install`, and the installed command at work far from the checkout.

use std::fs;
use std::path::Path;
use std::process::Command;

use layergen::Generator;
use layergen_harness::{Checkout, PATIENCE, Repository, Run, cargo, root, target, tool};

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
    Command::new(far.join("bin/layergen"))
        .current_dir(far)
        .args(["gen", "--api", "level-zero", "--out", "out"])
        .run();
    let expected = Generator::new(root().join("spec/level-zero/api.lock.yml")).generate().unwrap();
    for (path, text) in expected.files() {
        assert!(fs::read_to_string(far.join("out").join(path)).unwrap() == text, "{path}");
    }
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
    let repository = Repository::create(far.path().join("repository"));
    repository.commit(root(), "snapshot");
    install_and_generate(far.path(), &repository.0, &["--git", &repository.url(), "layergen"]);
}

/// This is how git checks out on Windows, and on some network drives.
#[test]
fn from_a_clone_with_crlf_and_without_symbolic_links() {
    let far = tempfile::tempdir().unwrap();
    let clone = Checkout::clone_into(far.path(), &["core.symlinks=false", "core.autocrlf=true"]);
    assert!(fs::read_to_string(clone.0.join("templates/lib.rs.tera")).unwrap().contains("\r\n"));
    assert!(!clone.0.join("codegen/embedded/templates").is_dir());
    install_and_generate(far.path(), &clone.0, &["--path", "clone/codegen"]);
}
