//! What tests and benchmarks share: the built libraries, a C compiler, child
//! processes with a time limit, and outside parts fetched into `target/`.
//!
//! Everything here panics on failure, with what a person needs to mend it.

#![cfg(target_os = "linux")]

mod checkout;
mod compile;
mod driver;
mod fetch;
mod loader;
mod opencl;
pub mod oracle;
mod releases;
mod run;
pub mod timing;
pub mod vendored;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;
use std::{env, fs};

pub use checkout::{Checkout, Repository};
pub use compile::{Cc, assert_strict};
pub use driver::IntelDriver;
pub use fetch::{
    Suite, cached, conda_packages, debian_closure, debian_packages, debian_source, sycl_clients,
    sycl_runtime, venv,
};
pub use loader::{Loader, debian_include};
pub use opencl::{OpenclLoader, POCL, opencl_headers};
pub use releases::{RELEASES, pinned, pinned_source, spec_release};
pub use run::{Finished, Run};

/// The time limit for builds and downloads.
pub const PATIENCE: Duration = Duration::from_secs(900);

/// The workspace's folder.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("this crate is in tools/")
}

/// Cargo's output folder.
pub fn target() -> PathBuf {
    root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

/// An empty folder under `target/`. It stays after the test, to be looked at.
pub fn scratch(name: &str) -> PathBuf {
    fresh_folder(target().join("scratch").join(name))
}

fn fresh_folder(folder: PathBuf) -> PathBuf {
    _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    folder
}

/// The cargo that runs this test, in the workspace's folder.
pub fn cargo() -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.current_dir(root());
    cargo
}

/// The product, freshly built and laid out as `cargo xtask dist` does it.
///
/// Tests get the dev profile, most of which cargo has just built for them. Benchmarks get the release build,
/// and so does a test if `LAYERGEN_TEST_RELEASE` is set.
pub fn installed() -> PathBuf {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        if !cfg!(debug_assertions) || env::var_os("LAYERGEN_TEST_RELEASE").is_some() {
            cargo().args(["xtask", "dist", "layer", "sim", "zetrace"]).finish_within(PATIENCE).success();
            return target().join("dist");
        }
        let mut xtask = Command::new(dev_build().join("xtask"));
        xtask.arg("--root").arg(root()).args(["dist", "--from-dev-build"]).run();
        target().join("dist-dev")
    });
    FOLDER.clone()
}

/// Builds every library, program and example, with the features that `cargo test --workspace` uses. Gives their folder.
pub fn dev_build() -> PathBuf {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        cargo()
            .args(["build", "--workspace", "--lib", "--bins", "--examples"])
            .finish_within(PATIENCE)
            .success();
        target().join("debug")
    });
    FOLDER.clone()
}

/// Our `libze_tracing_layer.so.1`, freshly built.
pub fn layer() -> PathBuf {
    installed().join("lib/libze_tracing_layer.so.1")
}

/// The simulated driver, freshly built.
pub fn sim() -> PathBuf {
    installed().join("lib/libze_sim.so.1")
}

/// A command for the first of `names` that is installed. `advice` says how to get one.
pub fn tool(names: &[&str], advice: &str) -> Command {
    let path = env::var_os("PATH").unwrap_or_default();
    let find = |name| env::split_paths(&path).map(|folder| folder.join(name)).find(|file| file.is_file());
    let found = names.iter().find_map(find);
    Command::new(found.unwrap_or_else(|| panic!("{} is not on PATH: {advice}", names.join(" or "))))
}
