//! `zetrace run --device` and `--metrics` under real loaders, against what the driver says it did.

mod metrics;
#[path = "../support/mod.rs"]
mod support;
mod timing;

use std::path::PathBuf;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

use layergen_harness::{Loader, Run, scratch};
use support::{Lines, text};

static TRAPS: LazyLock<PathBuf> = LazyLock::new(|| support::compile("traps", "device-traps"));

/// One of the programs in `traps.c`, and how to run it.
struct Trap {
    name: &'static str,
    loader: Loader,
    options: Vec<&'static str>,
    settings: Vec<(&'static str, &'static str)>,
}

struct Outcome {
    trace: PathBuf,
    stdout: String,
    stderr: String,
    journal: Lines,
    log: Lines,
}

fn trap(name: &'static str) -> Trap {
    Trap { name, loader: Loader::newest(), options: vec!["--device"], settings: Vec::new() }
}

impl Trap {
    fn under(self, loader: Loader) -> Self {
        Self { loader, ..self }
    }

    fn counting(self, group: &'static str) -> Self {
        Self { options: vec!["--metrics", group], ..self }
    }

    fn with(mut self, variable: &'static str, value: &'static str) -> Self {
        self.settings.push((variable, value));
        self
    }

    fn run_with(&self, options: &[&str]) -> Outcome {
        static RUNS: AtomicU32 = AtomicU32::new(0);
        // Relaxed: only uniqueness matters.
        let folder = scratch(&format!("device-runs/{}", RUNS.fetch_add(1, Ordering::Relaxed)));
        let (trace, journal) = (folder.join("trace"), folder.join("journal"));
        let mut command = support::trace(&self.loader, &trace, options);
        command
            .arg(&*TRAPS)
            .arg(self.name)
            .env("ZE_SIM_JOURNAL", &journal)
            .envs(self.settings.iter().copied());
        let finished = command.finish();
        let (stderr, stdout) = (finished.stderr.clone(), finished.success());
        Outcome { stdout, stderr, journal: Lines::journal(&journal), log: Lines::log(&trace), trace }
    }

    /// Runs it, and checks that timing changed nothing for the program, broke no rule and left nothing.
    #[track_caller]
    fn run(&self) -> Outcome {
        let (timed, plain) = (self.run_with(&self.options), self.run_with(&[]));
        let seen = |outcome: &Outcome| {
            let calls = outcome.log.of(&["call"]).into_iter();
            let mut calls: Vec<_> =
                calls.map(|call| format!("{} {}", text(&call["function"]), call["result"])).collect();
            calls.sort();
            let left =
                outcome.journal.of(&["context destroyed"]).into_iter().map(|line| line["left"].to_string());
            let broken = outcome.journal.texts("violation", "rule").join("\n");
            (outcome.stdout.clone(), broken, left.collect::<Vec<_>>(), calls)
        };
        assert_eq!(seen(&timed), seen(&plain), "under {}", self.loader);
        assert!(plain.log.work().is_empty(), "timing is off by default");
        timed
    }

    /// Runs it, and checks that all of its `count` commands are reported as they ran.
    #[track_caller]
    fn is_exact(&self, count: usize) -> Outcome {
        let outcome = self.run();
        assert_eq!(support::pair(&outcome.journal, &outcome.log).len(), count);
        outcome
    }
}

impl Outcome {
    /// Checks how many runs were timed, and how many were not and why.
    #[track_caller]
    fn misses(&self, timed: usize, untimed: u64, why: &str) {
        let reasons = Vec::from_iter(self.log.untimed());
        assert!(
            matches!(reasons[..], [(reason, count)] if count == untimed && reason.contains(why)),
            "{reasons:?}"
        );
        assert_eq!(self.log.work().len(), timed);
        assert!(self.stderr.contains(why), "{}", self.stderr);
    }
}
