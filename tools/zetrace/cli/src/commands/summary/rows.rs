//! What the timed tables share: a row for each name and group, with its share, its quantiles and its spread over ranks.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::times::Times;
use crate::show::table::{Cell, Table};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Grouping {
    Rank,
    Thread,
    Queue,
    /// A kernel's groups, or the size of a copy
    Shape,
}

/// What is the same for all tables of a summary.
#[derive(Clone, Copy, Default)]
pub(super) struct Layout {
    pub by: Option<Grouping>,
    pub has_ranks: bool,
}

#[derive(Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Group {
    #[default]
    None,
    Number(u32),
    Text(String),
}

/// Totals by rank. A rank's events come together.
#[derive(Clone, Default)]
pub(super) struct Spread {
    current: Option<(u64, u32)>,
    least: Option<(u64, u32)>,
    most: Option<(u64, u32)>,
}

impl Spread {
    pub const COLUMNS: [&str; 4] = ["least_ns", "least_rank", "most_ns", "most_rank"];

    #[inline]
    pub fn add(&mut self, rank: Option<u32>, time: u64) {
        match (&mut self.current, rank) {
            (Some((total, current)), Some(rank)) if *current == rank => *total = total.saturating_add(time),
            (_, Some(rank)) => {
                (self.least, self.most) = self.ends().unzip();
                self.current = Some((time, rank));
            }
            (_, None) => {}
        }
    }

    /// `later` has other ranks.
    pub fn absorb(&mut self, later: &Self) {
        let Some((least, most)) = later.ends() else { return };
        let (own_least, own_most) = self.ends().unwrap_or((least, most));
        *self = Self {
            current: later.current,
            least: Some(own_least.min(least)),
            most: Some(own_most.max(most)),
        };
    }

    /// The least total and the greatest, each with its rank.
    pub fn ends(&self) -> Option<((u64, u32), (u64, u32))> {
        let current = self.current?;
        Some((
            self.least.map_or(current, |least| least.min(current)),
            self.most.map_or(current, |most| most.max(current)),
        ))
    }

    fn cells(&self) -> [Cell; 4] {
        let Some((least, most)) = self.ends() else { return [const { Cell::Missing }; 4] };
        [Cell::Time(least.0), Cell::Count(least.1.into()), Cell::Time(most.0), Cell::Count(most.1.into())]
    }
}

pub(crate) struct Row<T> {
    pub name: String,
    pub(super) group: Group,
    pub times: Times,
    spread: Spread,
    pub extra: T,
}

impl<T> Row<T> {
    #[inline(always)]
    pub(super) fn add(&mut self, rank: Option<u32>, time: u64) {
        self.times.add(time);
        self.spread.add(rank, time);
    }

    pub(super) fn add_many(&mut self, rank: Option<u32>, count: u64, total: u64) {
        self.times.add_many(count, total);
        self.spread.add(rank, total);
    }
}

#[derive(Default)]
pub(crate) struct Rows<T> {
    pub all: Vec<Row<T>>,
    places: HashMap<String, HashMap<Group, usize>>,
}

impl<T: Default> Rows<T> {
    pub(super) fn place(&mut self, name: &str, group: Group) -> usize {
        if let Some(&place) = self.places.get(name).and_then(|groups| groups.get(&group)) {
            return place;
        }
        self.places.entry(name.into()).or_default().insert(group.clone(), self.all.len());
        let (times, spread, extra) = Default::default();
        self.all.push(Row { name: name.into(), group, times, spread, extra });
        self.all.len() - 1
    }

    pub(super) fn row(&mut self, name: &str, group: Group) -> &mut Row<T> {
        let place = self.place(name, group);
        &mut self.all[place]
    }

    /// `later` has other ranks.
    pub(super) fn absorb(&mut self, later: Self, absorb_extra: impl Fn(&mut T, T)) {
        for Row { name, group, times, spread, extra } in later.all {
            let row = self.row(&name, group);
            row.times.absorb(times);
            row.spread.absorb(&spread);
            absorb_extra(&mut row.extra, extra);
        }
    }

    pub(super) fn longest_first(&self) -> Vec<&Row<T>> {
        let mut rows = Vec::from_iter(&self.all);
        rows.sort_by_key(|row| (Reverse(row.times.total), &row.name, &row.group));
        rows
    }
}

impl Layout {
    /// `cells` gives a row's own columns, and the time that its share is of. The common columns follow those.
    pub fn table<T>(
        self,
        name: &'static str,
        columns: &[&'static str],
        rows: &[&Row<T>],
        cells: impl Fn(&Row<T>) -> (Vec<Cell>, u64),
    ) -> Table {
        let whole = rows.iter().map(|row| cells(row).1).fold(0, u64::saturating_add);
        let mut table =
            Table { name, columns: [columns, &["median_ns", "p99_ns", "share"]].concat(), rows: Vec::new() };
        table.columns.extend(self.group_column());
        table.columns.extend(Spread::COLUMNS.iter().filter(|_| self.shows_spread()));
        for row in rows {
            let (mut cells, time) = cells(row);
            cells.extend(
                [50, 99].map(|percent| row.times.quantile(percent).map_or(Cell::Missing, Cell::Time)),
            );
            cells.push(Cell::share(time, whole));
            cells.extend(self.group_cell(&row.group));
            cells.extend(row.spread.cells().into_iter().filter(|_| self.shows_spread()));
            table.rows.push(cells);
        }
        table
    }

    pub fn group_column(self) -> Option<&'static str> {
        Some(match self.by? {
            Grouping::Rank => "rank",
            Grouping::Thread => "thread",
            Grouping::Queue => "queue",
            Grouping::Shape => "shape",
        })
    }

    pub fn group_cell(self, group: &Group) -> Option<Cell> {
        self.by.map(|_| match group {
            Group::None => Cell::Missing,
            Group::Number(number) => Cell::Count((*number).into()),
            Group::Text(text) => Cell::text(text),
        })
    }

    /// `text` gives the queue or the shape.
    pub fn group(
        self,
        rank: Option<u32>,
        thread: Option<u32>,
        text: impl FnOnce(Grouping) -> Option<String>,
    ) -> Group {
        let group = match self.by {
            None => None,
            Some(Grouping::Rank) => rank.map(Group::Number),
            Some(Grouping::Thread) => thread.map(Group::Number),
            Some(by) => text(by).map(Group::Text),
        };
        group.unwrap_or_default()
    }

    fn shows_spread(self) -> bool {
        self.has_ranks && self.by != Some(Grouping::Rank)
    }
}
