//! Runs zetrace, and reads what it says.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use layergen_harness::{Finished, Run, installed, scratch};
use serde_json::Value;

pub fn zetrace() -> Command {
    Command::new(installed().join("bin/zetrace"))
}

pub struct Traced {
    pub folder: PathBuf,
    pub run: Finished,
}

impl Traced {
    /// `zetrace` has its environment, and no arguments yet.
    pub fn new(name: &str, zetrace: Command, options: &[&str], command: &[&OsStr]) -> Self {
        Self::in_folder(scratch(&format!("zetrace-{name}")), zetrace, options, command)
    }

    pub fn in_folder(folder: PathBuf, mut zetrace: Command, options: &[&str], command: &[&OsStr]) -> Self {
        let run = zetrace.args(["run", "-o"]).arg(&folder).args(options).arg("--").args(command).finish();
        Self { folder, run }
    }

    pub fn read(&self, arguments: &[&str]) -> String {
        read(&self.folder, arguments)
    }

    pub fn log(&self) -> Vec<Value> {
        lines(&self.read(&["log", "--format", "json"]))
    }
}

/// What a reader prints about a trace in which it finds nothing to warn of.
pub fn read(folder: &Path, arguments: &[&str]) -> String {
    let reader = zetrace().args(arguments).arg(folder).finish();
    assert_eq!(reader.stderr, "");
    reader.success()
}

pub fn lines(json: &str) -> Vec<Value> {
    json.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
