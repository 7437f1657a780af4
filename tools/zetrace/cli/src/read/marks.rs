//! Pairs the ends of the ranges that one process has marked.

use std::collections::{BTreeMap, HashMap};

use zetrace_format::decode;
use zetrace_format::remark::{Edge, Mark};

/// Times are nanoseconds since the trace began.
#[derive(Clone)]
pub(crate) struct Range {
    pub domain: String,
    pub name: String,
    /// Counts the process's marks of this name, from 1.
    pub serial: u64,
    pub thread: u32,
    pub start: u64,
    pub end: u64,
    pub is_instant: bool,
}

/// Where a range waits for its end.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    Nested { thread: u32, domain: Vec<u8> },
    Overlapped(u64),
}

#[derive(Default)]
pub(crate) struct Marks {
    open: BTreeMap<Key, Vec<Range>>,
    serials: HashMap<Vec<u8>, u64>,
}

impl Marks {
    /// The range that the mark begins, ends or is.
    pub fn add(&mut self, mark: &Mark<'_>, time: u64) -> Option<Range> {
        let key = mark
            .id
            .map_or_else(|| Key::Nested { thread: mark.thread, domain: mark.domain.into() }, Key::Overlapped);
        if mark.edge == Edge::End {
            let ranges = self.open.get_mut(&key)?;
            let range = ranges.pop()?;
            if ranges.is_empty() {
                self.open.remove(&key);
            }
            return Some(Range { end: time.max(range.start), ..range });
        }
        // ITT ignores the begin of a frame that is open.
        if mark.edge == Edge::Begin
            && mark.id.is_some()
            && !mark.domain.is_empty()
            && self.open.contains_key(&key)
        {
            return None;
        }
        let serial = self.serials.entry(mark.name.into()).or_default();
        *serial += 1;
        let [domain, name] = [mark.domain, mark.name].map(|text| decode(text).into_owned());
        let is_instant = mark.edge != Edge::Begin;
        let range =
            Range { domain, name, serial: *serial, thread: mark.thread, start: time, end: time, is_instant };
        if !is_instant {
            self.open.entry(key).or_default().push(range.clone());
        }
        Some(range)
    }

    /// Ends what is still open. One of ITT's events, which have no domain, has no length unless it is ended.
    pub fn close(self, time: u64) -> impl Iterator<Item = Range> {
        self.open.into_iter().rev().flat_map(move |(key, ranges)| {
            ranges.into_iter().rev().map(move |range| match key {
                Key::Overlapped(_) if range.domain.is_empty() => Range { is_instant: true, ..range },
                _ => Range { end: time.max(range.start), ..range },
            })
        })
    }
}
