//! The first release of the product, as a yardstick for benchmarks.

use std::fs;
use std::path::PathBuf;

use crate::fetch::cached;
use crate::{PATIENCE, Run, cargo, root, tool};

const COMMIT: &str = "9d855c6";

/// Its `dist` folder, built from this repository's history. A shallow clone needs `git fetch --unshallow` first.
pub fn first_release() -> PathBuf {
    let folder = cached("first-release", &[COMMIT], |folder| {
        fs::create_dir_all(folder).expect("target/ is writable");
        let archive = folder.join("source.tar");
        tool(&["git"], "install git")
            .current_dir(root())
            .args(["archive", COMMIT, "--output"])
            .arg(&archive)
            .run();
        tool(&["tar"], "install tar").current_dir(folder).arg("-xf").arg(archive).run();
        let mut build = cargo();
        build.current_dir(folder).env_remove("CARGO_TARGET_DIR").args(["xtask", "dist"]);
        build.finish_within(PATIENCE).success();
    });
    folder.join("target/dist")
}
