//! Runs programs on the simulated driver, and sets what zetrace reports beside the driver's journal.
#![allow(dead_code, reason = "each target uses a part")]

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use layergen_harness::{Cc, Loader, Run, dist, scratch};
use serde_json::Value;

/// Each end is rounded down to a tick of up to 80 ns, and so is the reading that places it.
const TOLERANCE_NS: u64 = 162;

pub fn compile(program: &str, folder: &str) -> PathBuf {
    let source = format!("tools/sim/tests/programs/{program}.c");
    Cc::c(source).level_zero().program(scratch(folder).join(program))
}

pub fn zetrace(loader: &Loader) -> Command {
    loader.command(dist(&["layer", "sim", "zetrace"]).join("bin/zetrace"))
}

/// `zetrace run`, ready for the command's name.
pub fn trace(loader: &Loader, output: &Path, options: &[&str]) -> Command {
    let mut command = zetrace(loader);
    command.args(["run", "--sim", "-o"]).arg(output).args(options).arg("--");
    command
}

/// Lines of JSON.
pub struct Lines(pub Vec<Value>);

impl Lines {
    pub fn parse(text: &str) -> Self {
        Self(text.lines().map(|line| serde_json::from_str(line).expect("a line of JSON")).collect())
    }

    pub fn journal(file: &Path) -> Self {
        Self::parse(&fs::read_to_string(file).unwrap_or_default())
    }

    pub fn log(trace: &Path) -> Self {
        Self::parse(&zetrace(&Loader::newest()).args(["log", "--format", "json"]).arg(trace).run())
    }

    /// A journal names each line's kind `entry`, and a log `type`.
    pub fn of(&self, kinds: &[&str]) -> Vec<&Value> {
        self.0
            .iter()
            .filter(|line| kinds.iter().any(|&kind| line["entry"] == kind || line["type"] == kind))
            .collect()
    }

    pub fn work(&self) -> Vec<&Value> {
        self.of(&["kernel", "copy", "fill"])
    }

    pub fn texts(&self, kind: &str, field: &str) -> Vec<&str> {
        self.of(&[kind]).into_iter().map(|line| text(&line[field])).collect()
    }

    pub fn untimed(&self) -> BTreeMap<&str, u64> {
        let mut counts = BTreeMap::new();
        for line in self.of(&["untimed"]) {
            *counts.entry(text(&line["reason"])).or_default() += number(&line["count"]);
        }
        counts
    }
}

#[track_caller]
pub fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or_else(|| panic!("{value} is no number"))
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is no text"))
}

/// Pairs each run in the journal with its record in the log, and checks that they agree.
#[track_caller]
pub fn pair<'a>(journal: &'a Lines, log: &'a Lines) -> Vec<(&'a Value, &'a Value)> {
    let (mut ran, mut reported) = (journal.work(), log.work());
    assert_eq!((reported.len(), log.untimed()), (ran.len(), BTreeMap::new()));
    let engine = |record: &Value| {
        let handle = text(&record["queue"]).rsplit("0x").next().unwrap_or_default();
        u64::from_str_radix(handle, 16).expect("a queue's name ends in its handle")
    };
    ran.sort_by_key(|run| (number(&run["engine"]), number(&run["start"])));
    reported.sort_by_key(|record| (engine(record), number(&record["start_ns"])));
    for (run, record) in ran.iter().zip(&reported) {
        let start = number(&record["start_ns"]);
        let same = (run["entry"] == record["type"] && run["engine"] == engine(record))
            && (run["groups"] == record["groups"] && run["bytes"] == record["bytes"])
            && start.abs_diff(number(&run["start"])) <= TOLERANCE_NS
            && (start + number(&record["duration_ns"])).abs_diff(number(&run["end"])) <= TOLERANCE_NS;
        assert!(same, "the driver ran\n{run}\nbut zetrace reports\n{record}");
    }
    ran.into_iter().zip(reported).collect()
}

/// The rounds that `launches.c` printed: nanoseconds a launch, and kilobytes resident.
pub fn rounds(output: &str) -> Vec<(u64, u64)> {
    let round =
        |line: &str| line.split_once(' ').and_then(|(time, size)| time.parse().ok().zip(size.parse().ok()));
    output.lines().map(|line| round(line).expect("two numbers")).collect()
}
