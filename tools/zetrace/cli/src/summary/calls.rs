//! Counts and times for each function.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use zetrace_format::{Call, Outcome, Process, Trace};

use super::table::{Cell, Table};
use super::times::Times;

/// The last is there only if some call was made inside another.
const COLUMNS: &[&str] =
    &["function", "calls", "errors", "unfinished", "total_ns", "mean_ns", "min_ns", "max_ns", "own_ns"];

#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub errors: u64,
    pub unfinished: u64,
    times: Times,
    /// The time of the calls that were made directly inside these.
    inner: u64,
}

impl Tally {
    pub fn count(&self) -> u64 {
        self.times.count + self.unfinished
    }

    fn merge(&mut self, other: &Self) {
        self.errors += other.errors;
        self.unfinished += other.unfinished;
        self.times.merge(other.times);
        self.inner = self.inner.saturating_add(other.inner);
    }
}

/// A call that later ones may lie inside.
#[derive(Clone, Copy)]
struct Enclosing {
    /// `None` if the call is not counted.
    tally: Option<usize>,
    end: u64,
}

pub(super) struct Calls {
    /// Each with its function's name.
    tallies: Vec<(String, Tally)>,
    places: HashMap<String, usize>,
    /// The same by process and function, which is quicker. Processes may have different schemas.
    known: Vec<Vec<Option<usize>>>,
    /// For each process and thread, the finished calls that its latest one lies in.
    stacks: BTreeMap<(usize, u32), Vec<Enclosing>>,
    has_nesting: bool,
}

impl Calls {
    pub fn new(trace: &Trace) -> Self {
        let known =
            trace.processes.iter().map(|process| vec![None; process.schema.functions.len()]).collect();
        Self {
            tallies: Vec::new(),
            places: HashMap::new(),
            known,
            stacks: BTreeMap::new(),
            has_nesting: false,
        }
    }

    /// A call that is not counted still takes its time from the one that it lies in.
    pub fn add(&mut self, process: &Process, call: &Call<'_>, is_counted: bool) {
        let place = if is_counted { Some(self.count(process, call)) } else { None };
        let (Some(end), Some(duration)) = (call.end, call.duration()) else { return };
        let stack = self.stacks.entry((process.first, call.thread)).or_default();
        while stack.pop_if(|outer| outer.end < end).is_some() {}
        if let Some(outer) = stack.last() {
            self.has_nesting = true;
            if let Some(place) = outer.tally {
                let tally = &mut self.tallies[place].1;
                tally.inner = tally.inner.saturating_add(duration);
            }
        }
        stack.push(Enclosing { tally: place, end });
    }

    fn count(&mut self, process: &Process, call: &Call<'_>) -> usize {
        let place = match self.known[process.index][call.function_index] {
            Some(place) if !call.function.traits.stands_in => place,
            _ => self.place_of(call.name()),
        };
        self.known[process.index][call.function_index] = Some(place);
        let tally = &mut self.tallies[place].1;
        tally.errors += u64::from(call.outcome() == Outcome::Error);
        match call.duration() {
            Some(duration) => tally.times.add(duration),
            None => tally.unfinished += 1,
        }
        place
    }

    fn place_of(&mut self, name: &str) -> usize {
        *self.places.entry(name.into()).or_insert_with(|| {
            self.tallies.push((name.into(), Tally::default()));
            self.tallies.len() - 1
        })
    }

    pub fn total(&self) -> Tally {
        let mut total = Tally::default();
        for (_, tally) in &self.tallies {
            total.merge(tally);
        }
        total
    }

    pub fn table(&self) -> Table {
        let columns = &COLUMNS[..COLUMNS.len() - usize::from(!self.has_nesting)];
        let mut functions = Vec::from_iter(&self.tallies);
        functions.sort_by_key(|(name, tally)| (Reverse((tally.unfinished > 0, tally.times.total)), name));
        let row = |(name, tally): &(String, Tally)| {
            let counts = [tally.count(), tally.errors, tally.unfinished].map(Cell::Count);
            let own = match tally.times.count {
                0 => Cell::Missing,
                _ => Cell::Time(tally.times.total.saturating_sub(tally.inner)),
            };
            let cells = [Cell::text(name)].into_iter().chain(counts).chain(tally.times.cells()).chain([own]);
            cells.take(columns.len()).collect()
        };
        Table { name: "calls", columns, rows: functions.into_iter().map(row).collect() }
    }
}
