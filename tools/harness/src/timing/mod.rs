//! What the tests of device timing share: zetrace's log beside the simulator's journal, and the same program run several ways.

mod intel;
mod trap;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::Value;

pub use self::intel::FourWays;
pub use self::trap::{Outcome, Trap, trap};
use crate::{Cc, Loader, Run, installed, scratch};

/// Each end is rounded down to a tick of up to 80 ns, and so is the reading that places it.
const TOLERANCE_NS: u64 = 162;

const PROGRAMS: &str = "tools/zetrace/cli/tests/programs";

/// An empty folder that no other test uses, in this process or another.
pub fn own_folder() -> PathBuf {
    static FOLDERS: AtomicU32 = AtomicU32::new(0);
    let test = std::env::current_exe().expect("the test's own path");
    let test = test.file_name().unwrap_or_default().to_string_lossy();
    // Relaxed, no partner: only uniqueness matters.
    scratch(&format!("{test}/{}", FOLDERS.fetch_add(1, Ordering::Relaxed)))
}

/// Builds one of zetrace's test programs, which then runs under any loader.
pub fn compile(program: &str) -> PathBuf {
    Cc::c(format!("{PROGRAMS}/{program}.c")).stand_in_level_zero().program(own_folder().join(program))
}

/// zetrace, with no arguments yet. What it runs finds this loader.
pub fn zetrace(loader: &Loader) -> Command {
    loader.command(installed().join("bin/zetrace"))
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
    /// One value for each line.
    pub fn parse(text: &str) -> Self {
        Self(text.lines().map(|line| serde_json::from_str(line).expect("a line of JSON")).collect())
    }

    /// The simulator's, which is empty if it was never written.
    pub fn journal(file: &Path) -> Self {
        Self::parse(&fs::read_to_string(file).unwrap_or_default())
    }

    /// What `zetrace log` gives.
    pub fn log(trace: &Path) -> Self {
        Self::parse(&zetrace(&Loader::stand_in()).args(["log", "--format", "json"]).arg(trace).run())
    }

    /// A journal names each line's kind `entry`, and a log `type`.
    pub fn of(&self, kinds: &[&str]) -> Vec<&Value> {
        self.0
            .iter()
            .filter(|line| kinds.iter().any(|&kind| line["entry"] == kind || line["type"] == kind))
            .collect()
    }

    /// Kernels, copies and fills.
    pub fn work(&self) -> Vec<&Value> {
        self.of(&["kernel", "copy", "fill"])
    }

    /// One field of each line of a kind.
    pub fn texts(&self, kind: &str, field: &str) -> Vec<&str> {
        self.of(&[kind]).into_iter().map(|line| text(&line[field])).collect()
    }

    /// How many runs were not timed, by reason.
    pub fn untimed(&self) -> BTreeMap<&str, u64> {
        let mut counts = BTreeMap::new();
        for line in self.of(&["untimed"]) {
            *counts.entry(text(&line["reason"])).or_default() += number(&line["count"]);
        }
        counts
    }
}

/// Requires a number.
#[track_caller]
pub fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or_else(|| panic!("{value} is no number"))
}

/// Requires a string.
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
        let handle = text(&record["queue_address"]).trim_start_matches("0x");
        u64::from_str_radix(handle, 16).expect("an address is hexadecimal")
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
