//! Launches and transfers as their calls show them, for an API whose device zetrace cannot time.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use zetrace_format::Call;

use crate::model::Command;
use crate::model::names::{Names, counts};
use crate::show::table::{Cell, Table};

#[derive(Default)]
pub(super) struct Submitted {
    /// By kernel, groups and the size of a group.
    launches: BTreeMap<(String, [Option<String>; 2]), u64>,
    /// By function: how many, and their bytes if all are known.
    transfers: BTreeMap<String, (u64, Option<u64>)>,
}

impl Submitted {
    #[inline(never)]
    pub fn add(&mut self, call: &Call<'_>, command: &Command, names: &mut Names) {
        let meaning = &call.function.meaning;
        if let Some(launch) = &meaning.launches {
            let shape = [&launch.groups, &launch.group_size].map(|it| counts(it, call));
            *self.launches.entry((names.of_appended(command).to_string(), shape)).or_default() += 1;
        } else if let Some(transfer) = meaning.copies.as_ref().or(meaning.fills.as_ref()) {
            self.add_transfers(
                call.name().into(),
                (1, transfer.bytes.as_ref().and_then(|bytes| bytes.number(call))),
            );
        }
    }

    fn add_transfers(&mut self, function: String, (count, bytes): (u64, Option<u64>)) {
        let sum = self.transfers.entry(function).or_insert((0, Some(0)));
        *sum = (sum.0 + count, sum.1.zip(bytes).map(|(sum, more)| sum.saturating_add(more)));
    }

    pub fn absorb(&mut self, later: Self) {
        for (key, count) in later.launches {
            *self.launches.entry(key).or_default() += count;
        }
        for (function, sum) in later.transfers {
            self.add_transfers(function, sum);
        }
    }

    pub fn tables(&self) -> [Table; 2] {
        let mut launches = Vec::from_iter(&self.launches);
        launches.sort_by_key(|(_, count)| Reverse(**count));
        let launches = launches.into_iter().map(|((kernel, shape), &count)| {
            let [groups, size] = shape.each_ref().map(|it| it.as_ref().map_or(Cell::Missing, Cell::text));
            vec![Cell::text(kernel), Cell::Count(count), groups, size]
        });
        let transfers = self.transfers.iter().map(|(function, &(count, bytes))| {
            vec![Cell::text(function), Cell::Count(count), bytes.map_or(Cell::Missing, Cell::Bytes)]
        });
        [
            Table {
                name: "launches",
                columns: vec!["kernel", "launches", "groups", "group_size"],
                rows: launches.collect(),
            },
            Table {
                name: "transfers",
                columns: vec!["function", "count", "bytes"],
                rows: transfers.collect(),
            },
        ]
    }
}
