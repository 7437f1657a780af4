//! Opens a trace, with the user's choice of processes, functions and time.

pub(crate) mod filter;
pub(crate) mod losses;
pub(crate) mod marks;
pub(crate) mod stacks;
mod window;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::{self, IsTerminal};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use zetrace_format::note::CallId;
use zetrace_format::remark::{Edge, Remark};
use zetrace_format::{Call, Ending, Entry, Events, Process, Trace};

use self::filter::Filter;
use self::marks::Marks;
use self::window::Window;
use crate::show::text::tell;
use crate::system::clock;

#[derive(clap::Args)]
pub(crate) struct TraceChoice {
    /// The folder that `zetrace run` wrote, or one file of it
    #[arg(value_name = "DIR")]
    pub path: PathBuf,
    #[command(flatten)]
    pub choice: Choice,
}

#[derive(Clone, Default, clap::Args)]
pub(crate) struct Choice {
    #[command(flatten)]
    pub filter: Filter,
    /// Only this process
    #[arg(long)]
    pid: Option<u32>,
    /// Only this MPI rank
    #[arg(long)]
    pub rank: Option<u32>,
    #[command(flatten)]
    window: Window,
}

pub(crate) struct Reader {
    pub trace: Trace,
    /// For each process that is wanted, whether each function is.
    wanted: Vec<Option<Arc<[bool]>>>,
    filter: Filter,
    /// In nanoseconds since the trace began.
    pub window: RangeInclusive<u64>,
    end: u64,
    /// The hosts and processes that have lost calls. `None` stands for any process of the host.
    lossy: HashSet<(Option<String>, Option<u32>)>,
    pub shows_progress: bool,
}

impl TraceChoice {
    pub fn open(&self) -> Result<Reader> {
        self.choice.apply(Trace::open(&self.path)?, &self.path)
    }
}

impl Choice {
    pub fn apply(&self, trace: Trace, path: &Path) -> Result<Reader> {
        tell_state(&trace);
        let mut reader = Reader::new(trace, self);
        if !reader.trace.processes.is_empty() {
            let schemas: HashMap<_, _> =
                reader.trace.processes.iter().map(|it| (Arc::as_ptr(&it.schema), &it.schema)).collect();
            self.filter.check(
                schemas.values().flat_map(|schema| &schema.functions).map(|function| &*function.name),
            )?;
            ensure!(reader.processes().next().is_some(), "{} has no such process", path.display());
        }
        reader.window = self.window_in(&reader)?;
        Ok(reader)
    }

    pub fn window_in(&self, reader: &Reader) -> Result<RangeInclusive<u64>> {
        let names = self.window.mark_names();
        if names.is_empty() {
            return self.window.resolve(&[]);
        }
        let mut processes = BTreeMap::<_, Vec<_>>::new();
        for file in reader.processes() {
            processes.entry(file.first).or_default().push(file);
        }
        let mut named = Vec::new();
        for files in processes.into_values() {
            let (mut events, mut marks) = (Events::in_order(files, None), Marks::default());
            while let Some((process, entry)) = events.read_many(usize::MAX) {
                if let Entry::Remark(Remark::Mark(mark), time) = entry {
                    let range = marks.add(&mark, process.elapsed(time)).filter(|_| mark.edge != Edge::Begin);
                    named.extend(range.filter(|range| names.contains(&&*range.name)));
                }
            }
            named.extend(marks.close(u64::MAX));
        }
        self.window.resolve(&named)
    }
}

pub(crate) fn is_running(trace: &Trace) -> bool {
    trace.processes.iter().any(|process| process.is_running)
        || trace.runs.iter().any(|run| run.ending == Ending::Running)
}

/// Says what the trace is known to lack, and whether more is to come.
pub(crate) fn tell_state(trace: &Trace) {
    losses::tell_all(&trace.warnings);
    if is_running(trace) {
        tell("the program is still running, so this trace is still being written");
    }
}

impl Reader {
    /// Without the choice's window.
    pub fn new(trace: Trace, choice: &Choice) -> Self {
        let (mut wanted, mut by_schema) = (Vec::new(), HashMap::new());
        for process in &trace.processes {
            let admitted =
                || process.schema.functions.iter().map(|each| choice.filter.admits(&each.name)).collect();
            let functions: &Arc<[bool]> =
                by_schema.entry(Arc::as_ptr(&process.schema)).or_insert_with(admitted);
            let is_wanted = choice.pid.is_none_or(|pid| pid == process.pid)
                && choice.rank.is_none_or(|rank| Some(rank) == process.rank);
            wanted.push(Some(functions.clone()).filter(|_| is_wanted));
        }
        let lossy =
            trace.warnings.iter().filter(|warning| warning.loss().is_some_and(|loss| loss.may_be_calls()));
        Self {
            end: end_of(&trace),
            lossy: lossy.map(|warning| (warning.whose.host.clone(), warning.whose.pid)).collect(),
            trace,
            wanted,
            filter: choice.filter.clone(),
            window: 0..=u64::MAX,
            shows_progress: io::stderr().is_terminal(),
        }
    }

    pub fn processes(&self) -> impl Iterator<Item = &Process> {
        self.trace.processes.iter().filter(|process| self.wanted[process.index].is_some())
    }

    #[inline(always)]
    pub fn admits(&self, process: &Process, call: &Call<'_>) -> bool {
        let start = process.elapsed(call.start);
        if !(self.window.contains(&start) || call.end.is_none() && start <= *self.window.end()) {
            return false;
        }
        if call.function.traits.stands_in {
            return self.filter.admits(call.name());
        }
        self.wanted[process.index].as_ref().is_some_and(|functions| functions[call.function_index])
    }

    /// The name of the call's function, if the reader admits such a call.
    pub fn admitted_name<'a>(&self, process: &'a Process, call: CallId) -> Option<&'a str> {
        let name = &process.schema.functions.get(usize::from(call.function))?.name;
        Some(&**name).filter(|name| self.admits_earlier(process, name, call.start))
    }

    /// For a call whose records are gone.
    pub fn admits_earlier(&self, process: &Process, function: &str, start: u64) -> bool {
        self.window.contains(&process.elapsed(start)) && self.filter.admits(function)
    }

    pub fn overlaps(&self, start: u64, end: u64) -> bool {
        start <= *self.window.end() && end >= *self.window.start()
    }

    /// When the last command ended, or now if it runs, or zero if that is not known.
    pub fn end(&self) -> u64 {
        self.end.min(*self.window.end())
    }

    pub fn has_lost_calls(&self, process: &Process) -> bool {
        [Some(process.pid), None]
            .into_iter()
            .any(|pid| self.lossy.contains(&(Some(process.host.clone()), pid)))
    }
}

fn end_of(trace: &Trace) -> u64 {
    let clocks: HashMap<_, _> = trace.processes.iter().map(|process| (&*process.host, process)).collect();
    let here = nix::unistd::gethostname().unwrap_or_default();
    let ends = trace.runs.iter().filter_map(|run| {
        let is_running_here = run.ending == Ending::Running && *run.host == *here;
        Some(clocks.get(&*run.host)?.elapsed(if is_running_here { clock::now() } else { run.ended? }))
    });
    ends.max().unwrap_or(0)
}
