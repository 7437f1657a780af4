//! What tests and benchmarks share: the built libraries, a C compiler, child
//! processes with a time limit, and outside parts fetched into `target/`.
//!
//! Everything here panics on failure, with what a person needs to mend it.

mod compile;
mod driver;
mod fetch;
mod loader;
pub mod oracle;
mod run;
pub mod timing;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;
use std::{env, fs};

pub use compile::Cc;
pub use driver::IntelDriver;
pub use fetch::{conda_packages, debian_packages, every_release, reference, sycl_clients, venv};
pub use loader::{Loader, debian_include};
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

/// Runs `cargo xtask dist` for the parts that this process has not built yet, and gives `target/dist`.
pub fn dist(parts: &[&str]) -> PathBuf {
    static BUILT: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let mut built = BUILT.lock().unwrap_or_else(PoisonError::into_inner);
    let missing: Vec<_> = parts.iter().map(|&part| part.to_owned()).filter(|p| !built.contains(p)).collect();
    if !missing.is_empty() {
        cargo().args(["xtask", "dist"]).args(&missing).finish_within(PATIENCE).success();
        built.extend(missing);
    }
    target().join("dist")
}

/// Our `libze_tracing_layer.so.1`, freshly built.
pub fn layer() -> PathBuf {
    dist(&["layer"]).join("lib/libze_tracing_layer.so.1")
}

/// The simulated driver, freshly built.
pub fn sim() -> PathBuf {
    dist(&["sim"]).join("lib/libze_sim.so.1")
}

/// A command for the first of `names` that is installed. `advice` says how to get one.
pub fn tool(names: &[&str], advice: &str) -> Command {
    let path = env::var_os("PATH").unwrap_or_default();
    let find = |name| env::split_paths(&path).map(|folder| folder.join(name)).find(|file| file.is_file());
    let found = names.iter().find_map(find);
    Command::new(found.unwrap_or_else(|| panic!("{} is not on PATH: {advice}", names.join(" or "))))
}
