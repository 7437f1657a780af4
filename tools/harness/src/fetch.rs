//! Outside parts, fetched once into `target/outside` and never installed system-wide.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{PATIENCE, Run, fresh_folder, target, tool};

/// Unpacks Debian packages, without their dependencies. Gives the folder that holds `usr`.
pub fn debian_packages(name: &str, packages: &[&str]) -> PathBuf {
    cached(name, packages, |folder| {
        let advice = "these tests need Debian 12, or a container of it";
        let downloads = fresh_folder(folder.join("downloads"));
        let mut apt = tool(&["apt-get"], advice);
        let download = apt.arg("download").args(packages).current_dir(&downloads).finish_within(PATIENCE);
        assert!(
            download.status.success(),
            "cannot download {packages:?}: {advice}, after `apt-get update`\n{}",
            download.stderr
        );
        for package in fs::read_dir(downloads).into_iter().flatten().flatten() {
            tool(&["dpkg-deb"], advice).arg("-x").arg(package.path()).arg(folder).run();
        }
    })
}

/// Creates an environment of conda-forge's packages. Gives its prefix.
pub fn conda_packages(name: &str, packages: &[&str]) -> PathBuf {
    cached(name, packages, |folder| {
        tool(&["micromamba", "mamba", "conda"], "install one of them, such as Miniforge's")
            .args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"])
            .arg("--prefix")
            .arg(folder)
            .args(packages)
            .finish_within(PATIENCE)
            .success();
    })
}

/// Creates a Python environment and runs `pip install` with these arguments. Gives the folder that holds `bin`.
pub fn venv(name: &str, requirements: &[&str]) -> PathBuf {
    cached(name, requirements, |folder| {
        tool(&["python3"], "install Python (Debian: python3-venv)").args(["-m", "venv"]).arg(folder).run();
        let mut pip = Command::new(folder.join("bin/pip"));
        pip.args(["install", "--quiet"]).args(requirements).finish_within(PATIENCE).success();
    })
}

/// Runs `fetch` unless an earlier run finished with the same packages. Other processes wait meanwhile.
fn cached(name: &str, packages: &[&str], fetch: impl FnOnce(&Path)) -> PathBuf {
    let outside = target().join("outside");
    let lock = fs::create_dir_all(&outside).and_then(|()| File::create(outside.join(format!("{name}.lock"))));
    let _lock = lock.and_then(|file| file.lock().map(|()| file)).expect("target/ is writable");

    let folder = outside.join(name);
    let (receipt, wanted) = (folder.join(".fetched"), packages.join("\n"));
    if !fs::read_to_string(&receipt).is_ok_and(|fetched| fetched == wanted) {
        _ = fs::remove_dir_all(&folder);
        fetch(&folder);
        fs::write(receipt, wanted).expect("target/ is writable");
    }
    folder
}

/// A file of the reference material, which lies beside the checkout.
pub fn reference(path: &str) -> PathBuf {
    let path = crate::root().join("../shared").join(path);
    assert!(path.exists(), "{} is missing: see tools/harness/fixtures/README.md", path.display());
    path
}

/// Unpacks every release of the spec. Gives the folder that holds `v1.0` and the rest.
pub fn every_release() -> PathBuf {
    let archive = reference("spec/every-release.tar.xz");
    cached("releases", &["every-release"], |folder| {
        fs::create_dir_all(folder).expect("target/ is writable");
        tool(&["tar"], "install tar and xz").arg("-xf").arg(archive).arg("-C").arg(folder).run();
    })
}
