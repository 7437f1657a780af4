//! The generator as its users meet it, on a small API of our own and on the Level Zero lock.

mod diagnostics;
mod dialect;
mod diff;
mod hand_written;
mod manifest;
mod meaning;
mod subsets;
mod sync;
mod update;
mod vendored;
mod verify;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use layergen::{Generator, Output};
use layergen_harness::root;
use tempfile::TempDir;

const SPEC: &str = include_str!("../widget/spec/widget.yml");
const MANIFEST: &str = include_str!("../widget/layer.toml");

/// A folder of input files, with a space in its path.
struct Project(TempDir);

impl Project {
    fn empty() -> Self {
        Self(tempfile::Builder::new().prefix("my project").tempdir().unwrap())
    }

    fn with_spec(spec: impl AsRef<[u8]>) -> Self {
        let project = Self::empty();
        project.write("layer.toml", MANIFEST);
        project.write("spec/widget.yml", spec);
        project
    }

    fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    fn generator(&self) -> Generator {
        Generator::new(self.path("spec")).manifest(self.path("layer.toml"))
    }

    fn generate(&self) -> Output {
        self.generator().generate().unwrap()
    }

    fn errors(&self) -> String {
        self.generator().generate().expect_err("the input is bad").to_string()
    }

    /// `layergen`, with arguments between spaces.
    fn layergen(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_layergen"));
        command.current_dir(self.0.path()).args(arguments.split(' '));
        command
    }

    /// `layergen gen` from `spec` into `out`.
    fn command(&self) -> Command {
        self.layergen("gen --spec spec --manifest layer.toml --out out")
    }
}

fn level_zero_lock() -> PathBuf {
    root().join("spec/level-zero/api.lock.yml")
}

#[track_caller]
fn edited(text: &str, from: &str, to: &str) -> String {
    assert!(text.contains(from), "nothing to edit: {from}");
    text.replacen(from, to, 1)
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is missing from:\n{text}");
    }
}

#[track_caller]
fn file<'a>(output: &'a Output, path: &str) -> &'a str {
    output.files().find(|file| file.0 == path).unwrap_or_else(|| panic!("no {path}")).1
}
