//! The release build, laid out as it is installed.

use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use layergen::cli::BuiltIn;
use serde::Deserialize;

use crate::workspace::Workspace;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Part {
    Layer,
    Sim,
    Zetrace,
    Layergen,
}

/// All but the layers of the other APIs: the part, the package, its file in target/release, and that file's place in target/dist.
const ARTIFACTS: &[(Part, &str, &str, &str)] = &[
    (Part::Layer, "ze_tracing_layer", "libze_tracing_layer.so", "lib/libze_tracing_layer.so.1"),
    (Part::Layer, "ze_tracing_preload", "libze_tracing_preload.so", "lib/libze_tracing_preload.so"),
    (Part::Layer, "ze_tracing_embed", "libze_tracing_embed.a", "lib/libze_tracing_embed.a"),
    // In a folder of its own, so that nobody shadows Intel's by accident.
    (
        Part::Layer,
        "ze_tracing_validation",
        "libze_validation_layer.so",
        "lib/validation/libze_validation_layer.so.1",
    ),
    (Part::Sim, "ze_sim", "libze_sim.so", "lib/libze_sim.so.1"),
    (Part::Zetrace, "zetrace", "zetrace", "bin/zetrace"),
    (Part::Zetrace, "zetrace-recorder", "libzetrace_recorder.so", "lib/libzetrace_recorder.so"),
    (Part::Layergen, "layergen", "layergen", "bin/layergen"),
];

pub struct Artifact {
    pub package: String,
    file: String,
    pub place: String,
}

/// All files but the headers.
pub fn artifacts(workspace: &Workspace, parts: &[Part]) -> Result<Vec<Artifact>> {
    #[derive(Deserialize)]
    struct Layer {
        library: String,
    }
    let mut artifacts = Vec::new();
    for &(_, package, file, place) in ARTIFACTS.iter().filter(|artifact| is_wanted(parts, artifact.0)) {
        artifacts.push(Artifact { package: package.into(), file: file.into(), place: place.into() });
    }
    let others = BuiltIn::all().iter().map(|&api| workspace.of(api)).filter(|api| !api.is_level_zero());
    for api in others.filter(|_| is_wanted(parts, Part::Layer)) {
        let index = fs::read(api.generated().join("layer.json")).context("run `cargo xtask gen` first")?;
        let Layer { library } = serde_json::from_slice(&index)?;
        let package = library.trim_start_matches("lib").trim_end_matches(".so").into();
        artifacts.push(Artifact { package, place: format!("lib/{library}"), file: library });
    }
    Ok(artifacts)
}

pub fn package_flags(artifacts: &[Artifact]) -> impl Iterator<Item = &str> {
    artifacts.iter().flat_map(|artifact| ["--package", &artifact.package])
}

fn is_wanted(parts: &[Part], part: Part) -> bool {
    parts.is_empty() || parts.contains(&part)
}

pub fn build(workspace: &Workspace, parts: &[Part]) -> Result<()> {
    ensure!(
        cfg!(target_os = "linux"),
        "`dist` is for Linux: docs/platforms.md says what to build on Windows"
    );
    let _turn = wait_for_turn(workspace)?;
    workspace
        .cargo(["build", "--release"].into_iter().chain(package_flags(&artifacts(workspace, parts)?)), &[])?;
    lay_out(workspace, parts, "release", "dist")
}

/// For tests, which have built the workspace.
pub fn copy_dev_build(workspace: &Workspace) -> Result<()> {
    let _turn = wait_for_turn(workspace)?;
    lay_out(workspace, &[Part::Layer, Part::Sim, Part::Zetrace], "debug", "dist-dev")
}

/// Tests run this command side by side, and cargo's own lock ends before the copying.
fn wait_for_turn(workspace: &Workspace) -> Result<File> {
    fs::create_dir_all(workspace.target())?;
    let turn = File::create(workspace.target().join("dist.lock"))?;
    turn.lock()?;
    Ok(turn)
}

pub fn lay_out(workspace: &Workspace, parts: &[Part], from: &str, to: &str) -> Result<()> {
    let (built, dist) = (workspace.target().join(from), workspace.target().join(to));
    for Artifact { file, place, .. } in artifacts(workspace, parts)? {
        install(&built.join(file), &dist.join(place))?;
    }
    if is_wanted(parts, Part::Layer) {
        lay_out_headers(workspace, &dist)?;
    }
    println!("{}", dist.display());
    Ok(())
}

pub fn lay_out_headers(workspace: &Workspace, dist: &Path) -> Result<()> {
    for &api in BuiltIn::all() {
        for header in fs::read_dir(workspace.of(api).generated().join("include"))? {
            let header = header?;
            install(&header.path(), &dist.join("include").join(header.file_name()))?;
        }
    }
    Ok(())
}

/// By renaming, since writing into a library that is loaded would crash its process.
pub fn install(from: &Path, to: &Path) -> Result<()> {
    let copy = || {
        if fs::read(to).ok() != Some(fs::read(from)?) {
            let draft = to.with_added_extension("draft");
            to.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::copy(from, &draft)?;
            fs::rename(draft, to)?;
        }
        std::io::Result::Ok(())
    };
    copy().with_context(|| format!("cannot copy {} to {}", from.display(), to.display()))
}
