//! `zetrace run` leaves its program as it is, and its trace is whole or says that it is not.

mod exports;
mod harmless;
mod launchers;
mod losses;
mod origin;
mod signals;
mod size;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use layergen_harness::timing::{own_folder, trace, zetrace};
use layergen_harness::{Cc, Finished, Loader, Run};
use serde_json::Value;

const PROGRAMS: &str = "tools/zetrace/cli/tests/programs";

static HABITS: LazyLock<PathBuf> = LazyLock::new(|| {
    let compiler = Cc::c(format!("{PROGRAMS}/habits.c")).args(["-rdynamic", "-Wno-unused-function"]);
    compiler.stand_in_level_zero().program(own_folder().join("habits"))
});

/// A folder for a trace, and the ways to fill it and to read it.
struct Recording(PathBuf);

impl Recording {
    fn new() -> Self {
        Self(own_folder().join("trace"))
    }

    /// `zetrace run`, ready for the command's name.
    fn command(&self, options: &[&str]) -> Command {
        trace(&Loader::stand_in(), &self.0, options)
    }

    fn habit(&self, options: &[&str], name: &str) -> Command {
        let mut command = self.command(options);
        command.arg(&*HABITS).arg(name);
        command
    }

    /// The script gets the program of habits as `$0`.
    fn script(&self, options: &[&str], script: &str) -> Command {
        let mut command = self.command(options);
        command.args(["sh", "-c", script]).arg(&*HABITS);
        command
    }

    fn read(&self, arguments: &[&str]) -> Finished {
        zetrace(&Loader::stand_in()).args(arguments).arg(&self.0).finish()
    }

    fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.read(&[arguments, &["--format", "json"]].concat()).success()).unwrap()
    }

    fn calls(&self, function: &str) -> u64 {
        let summary = self.json(&["summary"]);
        let row = summary["calls"].as_array().unwrap().iter().find(|row| row["function"] == function);
        row.map_or(0, |row| row["calls"].as_u64().unwrap())
    }

    fn losses(&self) -> Vec<Value> {
        self.json(&["summary"])["losses"].as_array().unwrap().clone()
    }
}

#[track_caller]
fn wait_until(mut is_done: impl FnMut() -> bool) {
    let began = Instant::now();
    while !is_done() {
        assert!(began.elapsed() < Duration::from_secs(60), "it never came about");
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn size_of_folder(folder: &Path) -> u64 {
    folder.read_dir().unwrap().map(|file| file.unwrap().metadata().unwrap().len()).sum()
}
