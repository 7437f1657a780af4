//! Each question that the readers answer, on a program whose answer is known.

mod check;
mod cores;
mod log;
mod many;
mod meaning;
mod random;
mod random_program;
mod summary;
mod timeline;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use layergen_harness::timing::{self, Lines, own_folder};
use layergen_harness::{Finished, Loader, Run};
use serde_json::Value;

const MILLISECOND: u64 = 1_000_000;

static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| timing::compile("questions"));
static HEALTHY: LazyLock<Trace> = LazyLock::new(|| Trace::of("healthy 20", "--device --stacks"));
static HANG: LazyLock<Trace> = LazyLock::new(|| Trace::of("hang", "--device"));

struct Trace {
    folder: PathBuf,
    run: Finished,
}

impl Trace {
    /// The program's arguments, and zetrace's options, between spaces.
    fn of(case: &str, options: &str) -> Self {
        Self::of_program(&PROGRAM, case, options)
    }

    fn of_program(program: &Path, case: &str, options: &str) -> Self {
        let folder = own_folder();
        let mut command =
            timing::trace(&Loader::stand_in(), &folder, &Vec::from_iter(options.split_whitespace()));
        Self { run: command.arg(program).args(case.split(' ')).finish(), folder }
    }

    fn reader(&self, arguments: &str) -> Command {
        let mut zetrace = timing::zetrace(&Loader::stand_in());
        zetrace.env_remove("COLUMNS").args(arguments.split(' ')).arg(&self.folder);
        zetrace
    }

    fn text(&self, arguments: &str) -> String {
        self.reader(arguments).run()
    }

    fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.reader(&format!("{arguments} --format json")).finish().stdout).unwrap()
    }

    fn log(&self, options: &str) -> Lines {
        Lines::parse(&self.text(format!("log --format json {options}").trim()))
    }
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is missing from:\n{text}");
    }
}

/// The simulator's clock ticks every 52 ns.
#[track_caller]
fn assert_about(found: &Value, milliseconds: u64) {
    assert!(
        timing::number(found).abs_diff(milliseconds * MILLISECOND) < 20_000,
        "{found} ns is not {milliseconds} ms"
    );
}
