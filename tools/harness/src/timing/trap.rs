//! Runs one of the programs in `traps.c` on the simulated driver, with timing and without.

use std::path::PathBuf;
use std::sync::LazyLock;

use super::{Lines, compile, own_folder, pair, text, trace};
use crate::{Loader, Run};

pub(super) static TRAPS: LazyLock<PathBuf> = LazyLock::new(|| compile("traps"));

/// A program, and how to run it.
pub struct Trap {
    name: &'static str,
    loader: Loader,
    options: Vec<&'static str>,
    settings: Vec<(&'static str, &'static str)>,
}

/// What a run left behind.
pub struct Outcome {
    /// The trace's folder.
    pub trace: PathBuf,
    /// The program's.
    pub stdout: String,
    /// The program's, and then zetrace's summary.
    pub stderr: String,
    /// What the driver says it did.
    pub journal: Lines,
    /// What zetrace says.
    pub log: Lines,
}

/// With `--device`, under the stand-in loader.
pub fn trap(name: &'static str) -> Trap {
    Trap { name, loader: Loader::stand_in(), options: vec!["--device"], settings: Vec::new() }
}

impl Trap {
    /// Under another loader.
    pub fn under(self, loader: Loader) -> Self {
        Self { loader, ..self }
    }

    /// With `--metrics`.
    pub fn counting(self, group: &'static str) -> Self {
        Self { options: vec!["--metrics", group], ..self }
    }

    /// With a variable set.
    pub fn with(mut self, variable: &'static str, value: &'static str) -> Self {
        self.settings.push((variable, value));
        self
    }

    /// Runs it once, with these options of `zetrace run`.
    pub fn run_with(&self, options: &[&str]) -> Outcome {
        let folder = own_folder();
        let (output, journal) = (folder.join("trace"), folder.join("journal"));
        let mut command = trace(&self.loader, &output, options);
        command
            .arg(&*TRAPS)
            .arg(self.name)
            .env("ZE_SIM_JOURNAL", &journal)
            .envs(self.settings.iter().copied());
        let finished = command.finish();
        let (stderr, stdout) = (finished.stderr.clone(), finished.success());
        Outcome { stdout, stderr, journal: Lines::journal(&journal), log: Lines::log(&output), trace: output }
    }

    /// Runs it, and checks that timing changed nothing for the program, broke no rule and left nothing.
    #[track_caller]
    pub fn run(&self) -> Outcome {
        let (timed, plain) = (self.run_with(&self.options), self.run_with(&[]));
        let seen = |outcome: &Outcome| {
            let calls = outcome.log.of(&["call"]).into_iter();
            let mut calls: Vec<_> =
                calls.map(|call| format!("{} {}", text(&call["function"]), call["result"])).collect();
            calls.sort();
            let left =
                outcome.journal.of(&["context destroyed"]).into_iter().map(|line| line["left"].to_string());
            // A call that is refused with our event is made again without.
            let mut broken = outcome.journal.texts("violation", "rule");
            broken.dedup();
            let stalls = outcome.journal.of(&["stall"]).len();
            (outcome.stdout.clone(), broken.join("\n"), stalls, left.collect::<Vec<_>>(), calls)
        };
        assert_eq!(seen(&timed), seen(&plain), "under {}", self.loader);
        assert!(plain.log.work().is_empty(), "timing is off by default");
        timed
    }

    /// Runs it, and checks that all of its `count` commands are reported as they ran.
    #[track_caller]
    pub fn is_exact(&self, count: usize) -> Outcome {
        let outcome = self.run();
        assert_eq!(pair(&outcome.journal, &outcome.log).len(), count);
        outcome
    }
}

impl Outcome {
    /// Checks how many runs were timed, and how many were not and why.
    #[track_caller]
    pub fn misses(&self, timed: usize, untimed: u64, why: &str) {
        let reasons = Vec::from_iter(self.log.untimed());
        assert!(
            matches!(reasons[..], [(reason, count)] if count == untimed && reason.contains(why)),
            "{reasons:?}"
        );
        assert_eq!(self.log.work().len(), timed);
        assert!(self.stderr.contains(why), "{}", self.stderr);
    }
}
