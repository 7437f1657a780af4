//! Layers for C libraries, made with the commands that a user types.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::timing::own_folder;
use crate::{PATIENCE, Run, cargo, dev_build};

/// The `layergen` command.
pub fn layergen() -> Command {
    Command::new(dev_build().join("layergen"))
}

/// Imports a header. Gives the folder that holds `spec` and `layer.toml`, and what the command printed.
pub fn import(header: &Path, library: &Path) -> (PathBuf, String) {
    let folder = own_folder();
    let printed =
        layergen().arg("import").arg(header).arg("--library").arg(library).arg("--out").arg(&folder).run();
    (folder, printed)
}

/// Generates and builds the layer that such a folder describes. Gives the folder for `zetrace run --layer`.
pub fn build_layer(description: &Path) -> PathBuf {
    let layer = own_folder().join("layer");
    let mut generate = layergen();
    generate.current_dir(description).args(["gen", "--spec", "spec", "--manifest", "layer.toml", "--out"]);
    generate.arg(&layer).run();
    build(&layer);
    layer
}

/// Builds a vendored folder.
pub fn build(layer: &Path) {
    let mut build = cargo();
    build.current_dir(layer).env_remove("CARGO_TARGET_DIR").env("RUSTFLAGS", "-Dwarnings");
    build.args(["build", "--release", "--offline"]).finish_within(PATIENCE).success();
}
