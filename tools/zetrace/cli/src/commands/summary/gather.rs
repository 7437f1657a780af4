//! Totals over a whole trace.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use zetrace_format::{Call, Process, Warning};

use super::calls::Calls;
use super::device::{Device, timed};
use super::overview::{Figures, Overview};
use super::rows::{Grouping, Layout, Rows};
use super::submitted::Submitted;
use crate::model::names::Names;
use crate::model::walk::Seen;
use crate::model::{Activity, Depth, Effect, Model, parts};
use crate::read::Reader;
use crate::read::losses::unwrapped;
use crate::show::symbols::shorten;
use crate::show::table::{Cell, Table};
use crate::show::text::{Printable, counted, labels, tell};

/// The columns that a row of totals adds up.
const SUMMED: [&str; 9] =
    ["calls", "errors", "unfinished", "launches", "count", "total_ns", "own_ns", "bytes", "share"];

/// The domains in which TBB marks its own work. Those marks stand after the program's.
const LIBRARY_DOMAINS: [&str; 3] = ["tbb", "tbb.flow", "tbb.algorithm"];

#[derive(Default)]
pub(crate) struct Summary {
    layout: Layout,
    labels: Vec<String>,
    overview: Overview,
    pub calls: Calls,
    pub device: Device,
    /// By the work that each waited for.
    waits: Rows<()>,
    /// By domain.
    pub marks: BTreeMap<String, Rows<String>>,
    /// The names of the devices that queues were made on.
    pub devices: BTreeSet<String>,
    /// Each with the place of its process.
    hangs: Vec<(usize, String)>,
    messages: BTreeSet<String>,
    unwrapped: BTreeSet<String>,
    submitted: Submitted,
    processes: u64,
    pub has_launches: bool,
    pub damage: Vec<Warning>,
}

impl Summary {
    /// Also prints the recorder's messages, on standard error.
    pub fn gather(reader: &Reader, by: Option<Grouping>) -> io::Result<Self> {
        let ranks = BTreeSet::from_iter(reader.processes().filter_map(|process| process.rank));
        let layout = Layout { by, has_ranks: ranks.len() > 1 };
        let labels = labels(&reader.trace);
        let (parts, damage) = parts::read(reader, Depth::Totals, |part| {
            let (mut summary, mut names) = (Self { layout, ..Self::default() }, Names::default());
            part.walk(
                #[inline(always)]
                |process: &Process, model: &Model, seen: Seen<'_>| {
                    match seen {
                        Seen::Call { call, effect, .. } => {
                            summary.add_call(reader, process, model, call, effect, &mut names)
                        }
                        Seen::Plain(calls) => {
                            summary.add_plain(reader, process, model, calls.clone(), &mut names)
                        }
                        _ => summary.add(process, model, &seen, &mut names),
                    }
                    Ok(())
                },
            )?;
            Ok(summary)
        })?;
        let processes = reader.processes().filter(|process| process.first == process.index).count() as u64;
        let mut summary = Self { layout, labels, processes, damage, ..Self::default() };
        for part in parts {
            summary.absorb(part);
        }
        for message in &summary.messages {
            tell(message);
        }
        if summary.calls.has_guesses() {
            tell(
                "some failures are only what `layergen import` has guessed; confirm or correct them in meaning.toml",
            );
        }
        if !summary.unwrapped.is_empty() {
            tell(unwrapped(&Vec::from_iter(summary.unwrapped.iter().map(String::as_str))));
        }
        Ok(summary)
    }

    fn absorb(&mut self, later: Self) {
        self.overview.absorb(later.overview);
        self.calls.absorb(later.calls);
        self.device.absorb(later.device);
        self.waits.absorb(later.waits, |(), ()| {});
        for (domain, rows) in later.marks {
            self.marks.entry(domain).or_default().absorb(rows, |domain, same| *domain = same);
        }
        self.devices.extend(later.devices);
        self.hangs.extend(later.hangs);
        self.messages.extend(later.messages);
        self.submitted.absorb(later.submitted);
        self.unwrapped.extend(later.unwrapped);
        self.has_launches |= later.has_launches;
    }

    /// For all but calls.
    #[inline(never)]
    fn add(&mut self, process: &Process, model: &Model, seen: &Seen<'_>, names: &mut Names) {
        match *seen {
            Seen::Work(work, submission) => {
                let name = names.of(work.command);
                self.overview.add_work(process, &name, work, submission);
                self.device.add(self.layout, process, model, &name, work, submission);
            }
            Seen::QueueName { device, .. } if !device.is_empty() => _ = self.devices.insert(device.into()),
            Seen::Untimed { reason, count, .. } => self.device.add_untimed(reason, count),
            Seen::Repeats(repeats, name) => {
                let group = self.layout.group(process.rank, Some(repeats.call.thread), |_| None);
                self.calls.rows.row(name, group).add_many(process.rank, repeats.count, repeats.total);
                self.overview.add_call(
                    process.elapsed(repeats.call.start),
                    process.elapsed(repeats.end.max(repeats.call.start)),
                    0,
                );
            }
            Seen::Unwrapped(name) => _ = self.unwrapped.insert(name.into()),
            Seen::Message(text) => _ = self.messages.insert(text.into()),
            Seen::Ends(range) if !range.is_instant => {
                let group = self.layout.group(process.rank, Some(range.thread), |_| None);
                let row = self.marks.entry(range.domain.clone()).or_default().row(&range.name, group);
                row.add(process.rank, range.end - range.start);
                row.extra.clone_from(&range.domain);
            }
            Seen::Hang(hang) => self.hangs.push((process.index, names.of_hang(hang))),
            Seen::Done => {
                self.calls.end_process();
                self.overview.judge_memory(model);
                self.overview.end_process(process.rank);
            }
            _ => {}
        }
    }

    /// For calls without an effect.
    #[inline(never)]
    fn add_plain(
        &mut self,
        reader: &Reader,
        process: &Process,
        model: &Model,
        mut calls: zetrace_format::Calls<'_>,
        names: &mut Names,
    ) {
        loop {
            if let Some((start, end)) = self.calls.add_usual(process, &reader.window, &mut calls) {
                self.overview.add_call(start, end, model.memory.live_bytes());
            }
            let Some(call) = calls.next() else { return };
            self.add_call(reader, process, model, &call, &Effect::default(), names);
        }
    }

    #[inline(always)]
    fn add_call(
        &mut self,
        reader: &Reader,
        process: &Process,
        model: &Model,
        call: &Call<'_>,
        effect: &Effect,
        names: &mut Names,
    ) {
        let start = process.elapsed(call.start);
        let is_in_window = reader.window.contains(&start);
        let row = self.calls.known_row(process, call).filter(|_| is_in_window).or_else(|| {
            self.has_launches |=
                model.api.can_be_timed && model.api.roles[call.function_index].activity == Activity::Kernel;
            if reader.admits(process, call) {
                Some(self.calls.find_row(self.layout, process, call, effect))
            } else {
                None
            }
        });
        self.calls.add(process, call, row);
        if is_in_window {
            let end =
                call.duration().map_or(reader.end().max(start), |duration| start.saturating_add(duration));
            self.overview.add_call(start, end, model.memory.live_bytes());
        }
        if let Some(command) = &effect.command
            && !model.api.can_be_timed
            && row.is_some()
            && call.outcome() != zetrace_format::Outcome::Error
        {
            self.submitted.add(call, command, names);
        }
        // The wait that Unified Runtime makes beneath is the same wait.
        if row.is_some()
            && call.depth == 0
            && let Some((last, duration)) = effect.waited_for.last().zip(call.duration())
        {
            let queue = |by| Some(last.queue.to_string()).filter(|_| by == Grouping::Queue);
            let group = self.layout.group(process.rank, Some(call.thread), queue);
            self.waits
                .row(&names.of_awaited(&effect.waited_for).unwrap_or_default(), group)
                .add(process.rank, duration);
        }
    }

    pub fn figures(&self) -> Figures {
        self.overview.figures()
    }

    pub fn tables(&self) -> Vec<Table> {
        let columns = |first| vec![first, "count", "total_ns", "mean_ns", "min_ns", "max_ns"];
        let mut marks = Vec::from_iter(self.marks.values().flat_map(Rows::longest_first));
        marks.sort_by_key(|row| (LIBRARY_DOMAINS.contains(&&*row.extra), Reverse(row.times.total)));
        let mut tables = vec![self.calls.table(self.layout)];
        tables.extend(self.device.tables(self.layout));
        tables.extend(self.submitted.tables());
        tables.push(self.layout.table("waits", &columns("waited_for"), &self.waits.longest_first(), timed));
        tables.push(self.layout.table("marks", &[columns("mark"), vec!["domain"]].concat(), &marks, |row| {
            let (mut cells, total) = timed(row);
            cells.push(Cell::text(&row.extra));
            (cells, total)
        }));
        tables.extend([self.calls.failures(), self.overview.gaps(&self.labels)]);
        tables
    }

    /// The overview, and the tables that have rows, with no more than `most` of each.
    pub fn write_text(&self, most: usize, width: Option<usize>, out: &mut impl Write) -> io::Result<()> {
        self.overview.write(self.layout.has_ranks, out)?;
        let [_, failed, unfinished] = self.calls.counts();
        let unfinished =
            if unfinished > 0 { format!(", and {unfinished} never returned") } else { String::new() };
        let probes = match self.calls.probes() {
            0 => String::new(),
            count => format!(" (besides {} in `--table failures`)", counted(count, "probe", "s")),
        };
        writeln!(out, "failures        {}{unfinished}{probes}", counted(failed, "call", "s"))?;
        for (process, hang) in self.hangs.iter().take(most) {
            let hang = &format!("{}: {hang}", self.labels[*process]);
            writeln!(out, "hang            {}", Printable(&shorten(&[hang], 400)[0]))?;
        }
        let mut tables = self.tables();
        if let Some(failures) = tables.iter_mut().find(|table| table.name == "failures") {
            *failures = self.calls.failures_without_probes();
        }
        tables.retain(|table| !table.rows.is_empty() && table.name != "gaps");
        tables.sort_by_key(|table| table.name != "failures");
        for table in tables {
            writeln!(out)?;
            self.write_table(table, most, width, out)?;
        }
        Ok(())
    }

    pub fn write_table(
        &self,
        mut table: Table,
        most: usize,
        width: Option<usize>,
        out: &mut impl Write,
    ) -> io::Result<()> {
        let (totals, more) = (totals(&table), table.rows.len().saturating_sub(most));
        table.rows.truncate(most);
        table.rows.extend(totals);
        if !self.calls.has_nesting
            && let Some(own) = table.columns.iter().position(|name| *name == "own_ns")
        {
            table.columns.remove(own);
            table.rows.iter_mut().for_each(|row| _ = row.remove(own));
        }
        table.write_text(width, out)?;
        if more > 0 { writeln!(out, "({more} more in `zetrace summary`)") } else { Ok(()) }
    }

    pub fn headline(&self) -> String {
        let [all, failed, unfinished] = self.calls.counts();
        let unfinished =
            if unfinished > 0 { format!(", {unfinished} never returned") } else { String::new() };
        format!(
            "{} in {}, {failed} failed{unfinished}",
            counted(all, "call", "s"),
            counted(self.processes, "process", "es")
        )
    }
}

/// For a timed table of several rows.
fn totals(table: &Table) -> Option<Vec<Cell>> {
    if table.rows.len() < 2 || !table.columns.contains(&"total_ns") {
        return None;
    }
    let add = |sum: Cell, cell: &Cell| match (sum, cell) {
        (Cell::Count(sum), Cell::Count(more)) => Cell::Count(sum.saturating_add(*more)),
        (Cell::Time(sum), Cell::Time(more)) => Cell::Time(sum.saturating_add(*more)),
        (Cell::Bytes(sum), Cell::Bytes(more)) => Cell::Bytes(sum.saturating_add(*more)),
        (Cell::Percent(sum), Cell::Percent(more)) => Cell::Percent(sum + more),
        (Cell::Missing, first) => first.clone(),
        (sum, _) => sum,
    };
    let mut row = vec![Cell::text("(total)")];
    for (column, name) in table.columns.iter().enumerate().skip(1) {
        let cells = table.rows.iter().map(|row| &row[column]).filter(|_| SUMMED.contains(name));
        row.push(cells.fold(Cell::Missing, add));
    }
    Some(row)
}
