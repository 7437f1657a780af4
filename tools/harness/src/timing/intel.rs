//! Runs a program on Intel's driver alone, under a tracer, under `zetrace run` and with `--device`.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use super::trap::TRAPS;
use super::{Lines, PROGRAMS, compile, number, own_folder, rounds};
use crate::{Cc, IntelDriver, Run, installed, layer};

static TOOL: LazyLock<PathBuf> = LazyLock::new(|| {
    Cc::c(format!("{PROGRAMS}/names_calls.c")).stand_in_level_zero().shared(own_folder().join("libtool.so"))
});
static LAUNCHES: LazyLock<PathBuf> = LazyLock::new(|| compile("launches"));

/// A driver, and what programs need beside it.
pub struct FourWays {
    driver: IntelDriver,
    sycl: Option<PathBuf>,
    settings: Vec<(String, String)>,
}

impl FourWays {
    /// For programs that need nothing else.
    pub fn new(driver: IntelDriver) -> Self {
        Self { driver, sycl: None, settings: Vec::new() }
    }

    /// For a program of SYCL's, whose libraries are in `folder`.
    pub fn with_sycl(self, folder: PathBuf) -> Self {
        Self { sycl: Some(folder), ..self }
    }

    /// Sets a variable.
    pub fn with(mut self, variable: &str, value: &str) -> Self {
        self.settings.push((variable.into(), value.into()));
        self
    }

    /// `zetrace` holds the options of `zetrace run`, if the program is to run under it.
    fn command(&self, folder: &Path, zetrace: Option<&[&str]>, program: &[&OsStr]) -> Command {
        let mut words = Vec::<OsString>::new();
        if let Some(options) = zetrace {
            words.push(installed().join("bin/zetrace").into());
            words.extend(
                ["run", "--quiet", "-o", "trace"].iter().chain(options).chain(&["--"]).map(OsString::from),
            );
        }
        words.extend(self.driver.launcher(self.sycl.as_deref().as_slice()));
        let mut command = Command::new(&words[0]);
        self.driver.set_up(&mut command).args(&words[1..]).args(program).current_dir(folder);
        command.env("NOTHING_RUNS", "1").envs(self.settings.iter().cloned());
        command
    }

    /// The program's output and, sorted, a tracer's callbacks. `preload` puts our layer in the place of Intel's.
    fn callbacks(&self, program: &[&OsStr], expected_layer: &Path, preload: &Path) -> (String, Vec<String>) {
        let folder = own_folder();
        let mut command = self.command(&folder, None, program);
        command.env("ZE_ENABLE_TRACING_LAYER", "1").env("LD_PRELOAD", preload);
        let output = command.env("TOOL", &*TOOL).env("CALLBACKS", "callbacks").run();

        let log = fs::read_to_string(folder.join("callbacks")).expect("the tool was loaded");
        let (layer, callbacks) = log.split_once('\n').expect("a callback ran");
        assert_eq!(Path::new(layer).canonicalize().ok(), expected_layer.canonicalize().ok());
        // How often a program polls depends on timing.
        let mut callbacks: Vec<_> =
            callbacks.lines().filter(|line| !line.contains("QueryStatus")).map(String::from).collect();
        callbacks.sort();
        if self.sycl.is_some() {
            // How many barriers and events SYCL makes depends on the race between its threads.
            callbacks.dedup();
        }
        (output, callbacks)
    }

    /// Checks that each way succeeds with the same output, that timing accounts
    /// for `work` commands, and that it stalls in no call. Gives the timed run's log.
    #[track_caller]
    pub fn run(&self, program: &[&OsStr], work: u64) -> Lines {
        let alone = self.command(&own_folder(), None, program).run();

        let intels = self.callbacks(program, &self.driver.loader.intel_layer(), Path::new(""));
        let ours = self.callbacks(program, &layer(), &installed().join("lib/libze_tracing_preload.so"));
        assert_eq!(ours.0, alone, "{program:?} under our layer");
        assert!(
            ours == intels,
            "{program:?}: {:?}",
            ours.1.iter().zip(&intels.1).find(|(ours, intels)| ours != intels)
        );

        let [_, log] = [&[][..], &["--device"]].map(|options| {
            let folder = own_folder();
            assert_eq!(
                self.command(&folder, Some(options), program).run(),
                alone,
                "{program:?} with {options:?}"
            );
            Lines::log(&folder.join("trace"))
        });
        // Nothing runs, so nothing can have a time.
        assert_eq!(
            (log.work().len(), log.untimed().values().sum::<u64>()),
            (0, work),
            "{program:?}: {:?}",
            log.untimed()
        );
        // The driver's own limit, which a call reaches only by waiting for what will never come.
        let stall = Duration::from_secs(5).as_nanos() as u64;
        for call in log.of(&["call"]).into_iter().filter(|call| call["function"] != "zeModuleCreate") {
            assert!(number(&call["duration_ns"]) < stall, "{call}");
        }
        log
    }

    /// As [`Self::run`], for a program of `traps.c`.
    #[track_caller]
    pub fn run_trap(&self, name: &str, work: u64) {
        self.run(&[TRAPS.as_os_str(), name.as_ref()], work);
    }

    /// Checks that timing adds little memory to `launches.c`, and no more after 20,000 commands than after 2,000.
    #[track_caller]
    pub fn check_memory(&self, arguments: &[&str]) {
        let mut program = vec![LAUNCHES.as_os_str(), "10".as_ref(), "2000".as_ref()];
        program.extend(arguments.iter().map(OsStr::new));
        let [recorded, timed] = [&[][..], &["--device"]].map(|options| {
            let rounds = rounds(&self.command(&own_folder(), Some(options), &program).run());
            (rounds[0].1, rounds[rounds.len() - 1].1.saturating_sub(rounds[0].1))
        });
        let figures = format!("{arguments:?}: KiB and growth {recorded:?} recorded, {timed:?} timed");
        println!("{figures}");
        assert!(timed.0 < recorded.0 + 4096 && timed.1 < recorded.1 + 1024, "{figures}");
    }
}
