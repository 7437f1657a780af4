//! Reads a trace to its end, with a filter, warnings and a sign of progress.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use zetrace_format::{Call, Ending, Event, Process, Trace, Warning};

use crate::filter::Filter;
use crate::losses;
use crate::text::tell;

#[derive(clap::Args)]
pub(crate) struct TraceChoice {
    /// The folder that `zetrace run` wrote, or one file of it
    #[arg(value_name = "DIR")]
    path: PathBuf,
    #[command(flatten)]
    filter: Filter,
    /// Only this process
    #[arg(long)]
    pid: Option<u32>,
    /// Only this MPI rank
    #[arg(long)]
    rank: Option<u32>,
}

pub(crate) struct Reader {
    pub trace: Trace,
    /// For each process that is wanted, whether each function is.
    wanted: Vec<Option<Vec<bool>>>,
    filter: Filter,
    pub shows_progress: bool,
}

impl TraceChoice {
    pub fn open(&self) -> Result<Reader> {
        let trace = Trace::open(&self.path)?;
        let is_wanted = |process: &Process| {
            self.pid.is_none_or(|pid| pid == process.pid)
                && self.rank.is_none_or(|rank| Some(rank) == process.rank)
        };
        tell_state(&trace);
        if !trace.processes.is_empty() {
            let functions = trace.processes.iter().flat_map(|process| &process.schema.functions);
            self.filter.check(functions.map(|function| &*function.name))?;
            anyhow::ensure!(
                trace.processes.iter().any(is_wanted),
                "{} has no such process",
                self.path.display()
            );
        }
        Ok(Reader::new(trace, is_wanted, self.filter.clone()))
    }
}

/// Says what the trace is known to lack, and whether more is to come.
pub(crate) fn tell_state(trace: &Trace) {
    losses::tell_all(&trace.warnings);
    let is_running = trace.processes.iter().any(|process| process.is_running)
        || trace.runs.iter().any(|run| run.ending == Ending::Running);
    if is_running {
        tell("the program is still running, so this trace is still being written");
    }
}

impl Reader {
    pub fn new(trace: Trace, process: impl Fn(&Process) -> bool, filter: Filter) -> Self {
        let functions =
            |of: &Process| of.schema.functions.iter().map(|each| filter.admits(&each.name)).collect();
        let wanted = trace.processes.iter().map(|each| process(each).then(|| functions(each))).collect();
        Self { trace, wanted, filter, shows_progress: io::stderr().is_terminal() }
    }

    /// Also tells of the damage that it met on the way, and gives that back.
    pub fn each<'trace>(
        &'trace self,
        mut visit: impl FnMut(&'trace Process, Event<'_>) -> io::Result<()>,
    ) -> io::Result<Vec<Warning>> {
        self.each_unfiltered(|process, event| match &event {
            Event::Call(call) if !self.admits(process, call) => Ok(()),
            _ => visit(process, event),
        })
    }

    #[inline]
    pub fn admits(&self, process: &Process, call: &Call<'_>) -> bool {
        if call.function.traits.stands_in {
            return self.filter.admits(call.name());
        }
        self.wanted[process.index].as_ref().is_some_and(|functions| functions[call.function_index])
    }

    /// As [`Self::each`], with the calls that the filter leaves out.
    pub fn each_unfiltered<'trace>(
        &'trace self,
        mut visit: impl FnMut(&'trace Process, Event<'_>) -> io::Result<()>,
    ) -> io::Result<Vec<Warning>> {
        let mut events = self.trace.events();
        let mut progress = Progress { due: Instant::now() + Progress::PERIOD, shown: false };
        let mut count = 0u64;
        while let Some((process, event)) = events.read() {
            if self.wanted[process.index].is_some() {
                visit(process, event)?;
            }
            count += 1;
            if self.shows_progress && count.is_multiple_of(1 << 14) {
                progress.show(events.progress());
            }
        }
        drop(progress);
        losses::tell_all(events.warnings());
        Ok(events.into_warnings())
    }
}

/// A line on the terminal that appears only if the work is long, and is wiped afterwards.
struct Progress {
    due: Instant,
    shown: bool,
}

impl Progress {
    const PERIOD: Duration = Duration::from_millis(250);

    fn show(&mut self, fraction: f64) {
        if Instant::now() >= self.due {
            _ = write!(io::stderr(), "\rzetrace: reading, {:.0}%", 100.0 * fraction);
            (self.due, self.shown) = (Instant::now() + Self::PERIOD, true);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.shown {
            _ = write!(io::stderr(), "\r\x1b[K");
        }
    }
}
