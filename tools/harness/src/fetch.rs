//! Outside parts, fetched once into `target/outside` and never installed system-wide.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{PATIENCE, Run, fresh_folder, target, tool};

const NEEDS_DEBIAN: &str = "these tests need Debian 12, or a container of it";

/// Unpacks Debian packages, without their dependencies. Gives the folder that holds `usr`.
pub fn debian_packages(name: &str, packages: &[&str]) -> PathBuf {
    cached(name, packages, |folder| {
        let downloads = fresh_folder(folder.join("downloads"));
        let mut apt = tool(&["apt-get"], NEEDS_DEBIAN);
        let download = apt.arg("download").args(packages).current_dir(&downloads).finish_within(PATIENCE);
        assert!(
            download.status.success(),
            "cannot download {packages:?}: {NEEDS_DEBIAN}, after `apt-get update`\n{}",
            download.stderr
        );
        unpack(&downloads, folder);
    })
}

fn unpack(downloads: &Path, folder: &Path) {
    for file in fs::read_dir(downloads).into_iter().flatten().flatten() {
        if file.path().extension().is_some_and(|extension| extension == "deb") {
            tool(&["dpkg-deb"], NEEDS_DEBIAN).arg("-x").arg(file.path()).arg(folder).run();
        }
    }
}

/// A release of Debian.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Suite {
    /// The system's own.
    Installed,
    /// Whatever Debian testing holds on the day of the first fetch, from the system's mirror.
    Testing,
}

/// `apt-get` with its downloads in `state`. With a kind and a release, such as `deb` and `testing`, it knows only that.
fn apt(state: &Path, only: Option<(&str, &str)>) -> impl Fn(&[&str]) {
    fresh_folder(state.join("archives/partial"));
    let mut options = vec!["Debug::NoLocking=1".into(), format!("Dir::Cache={}", state.display())];
    if let Some((kind, release)) = only {
        let mut mirrors = tool(&["apt-get"], NEEDS_DEBIAN);
        let mirrors = mirrors.args(["indextargets", "--format", "$(REPO_URI)", "Label: Debian"]).run();
        let mirror = mirrors.lines().next().expect("apt knows a mirror of Debian: run `apt-get update`");
        let source = format!(
            "{kind} [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] {mirror} {release} main"
        );
        fs::write(state.join("sources.list"), source).expect("target/ is writable");
        fs::write(state.join("status"), "").expect("target/ is writable");
        fresh_folder(state.join("lists/partial"));
        for (key, file) in
            [("Etc::SourceList", "sources.list"), ("State::Lists", "lists"), ("State::Status", "status")]
        {
            options.push(format!("Dir::{key}={}", state.join(file).display()));
        }
        options.push("Dir::Etc::SourceParts=-".into());
    }
    let state = state.to_owned();
    let apt = move |arguments: &[&str]| {
        let mut apt = tool(&["apt-get"], NEEDS_DEBIAN);
        apt.current_dir(&state).args(options.iter().flat_map(|option| ["-o", option]));
        apt.args(arguments).finish_within(PATIENCE).success();
    };
    if only.is_some() {
        apt(&["update"]);
    }
    apt
}

/// Unpacks Debian packages with what they depend on and the system lacks. For testing that is even the C library.
pub fn debian_closure(name: &str, suite: Suite, packages: &[&str]) -> PathBuf {
    cached(name, packages, |folder| {
        let state = fresh_folder(folder.join("apt"));
        let install = ["install", "--yes", "--reinstall", "--download-only", "--no-install-recommends"];
        apt(&state, (suite == Suite::Testing).then_some(("deb", "testing")))(&[&install, packages].concat());
        unpack(&state.join("archives"), folder);
        _ = fs::remove_dir_all(state);
    })
}

/// Unpacks upstream's sources of a package of a release such as `bookworm`.
pub fn debian_source(release: &str, package: &str) -> PathBuf {
    cached(&format!("{package}-source"), &[release], |folder| {
        let state = fresh_folder(folder.join("apt"));
        apt(&state, Some(("deb-src", release)))(&["source", "--download-only", package]);
        let unpack = r#"tar --strip-components=1 -xf "$0"/*.orig.tar.?z && rm -r "$0""#;
        Command::new("sh").current_dir(folder).args(["-c", unpack]).arg(state).run();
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

/// An environment with dpctl, dpnp and intel-pti.
pub fn sycl_clients() -> PathBuf {
    venv("clients", &["dpctl==0.22.1", "dpnp==0.20.0", "intel-pti==1.2.0", "intel-sycl-rt==2026.2.1"])
}

/// An environment with another release of the SYCL runtime, Intel's CPU driver, and a dpctl that fits them.
pub fn sycl_runtime(release: &str, dpctl: &str) -> PathBuf {
    let packages = [
        format!("intel-sycl-rt=={release}"),
        format!("intel-opencl-rt=={release}"),
        format!("dpctl=={dpctl}"),
    ];
    venv(&format!("sycl-{release}"), &packages.each_ref().map(String::as_str))
}

/// Runs `fetch` unless an earlier run finished with the same packages. Other processes wait meanwhile.
pub fn cached(name: &str, packages: &[&str], fetch: impl FnOnce(&Path)) -> PathBuf {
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
