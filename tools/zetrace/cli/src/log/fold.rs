//! `--fold`: holds back the line of a poll, and the lines after it, until the thread does something else.

use std::collections::{HashMap, VecDeque};
use std::io::{self, Write};

use zetrace_format::{Call, Outcome, Process};

use super::Format;
use crate::model::Model;
use crate::model::roles::Verb;
use crate::text::Nanoseconds;

/// With this many lines behind it, a fold ends and another begins.
const MOST_HELD: usize = 1 << 14;

/// What the repetitions of a poll have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Poll {
    function: usize,
    api: usize,
    object: u64,
    answer: u64,
    thread: (usize, u32),
}

impl Poll {
    pub fn of(process: &Process, model: &Model, call: &Call<'_>) -> Option<Self> {
        let answer = match (model.api.roles[call.function_index].verb, call.outcome()) {
            (Verb::Poll | Verb::Wait, Outcome::Notice) => call.returned_number(),
            (Verb::Query, Outcome::Success) => {
                let value = call.output(call.function.params.len().checked_sub(2)?)?;
                zetrace_format::layout::integer(value) ^ call.number(1).rotate_left(32)
            }
            _ => return None,
        };
        let thread = (process.first, call.thread);
        Some(Self {
            function: call.function_index,
            api: process.index,
            object: call.number(0),
            answer,
            thread,
        })
    }
}

struct Held {
    line: Vec<u8>,
    /// `Some` while more may be folded into this line.
    poll: Option<Poll>,
    count: u64,
    start: u64,
    end: u64,
}

pub(super) struct Folds {
    format: Format,
    held: VecDeque<Held>,
    /// How many lines have left `held`.
    written: usize,
    /// By thread: each open poll, and the number of its line.
    open: HashMap<(usize, u32), HashMap<Poll, usize>>,
}

impl Folds {
    pub fn new(format: Format) -> Self {
        Self { format, held: VecDeque::new(), written: 0, open: HashMap::new() }
    }

    pub fn write(&mut self, out: &mut Vec<u8>, line: &[u8]) -> io::Result<()> {
        if self.held.is_empty() {
            return out.write_all(line);
        }
        self.held.push_back(Held { line: line.into(), poll: None, count: 1, start: 0, end: 0 });
        self.release(out, MOST_HELD)
    }

    /// Says whether the call has gone into an earlier line.
    pub fn absorb(
        &mut self,
        out: &mut Vec<u8>,
        process: &Process,
        call: &Call<'_>,
        poll: Option<Poll>,
    ) -> io::Result<bool> {
        let thread = (process.first, call.thread);
        let Some(poll) = poll else {
            for line in self.open.remove(&thread).unwrap_or_default().into_values() {
                self.held[line - self.written].poll = None;
            }
            return self.release(out, MOST_HELD).map(|()| false);
        };
        let Some(line) = self.open.get(&thread).and_then(|open| open.get(&poll)) else { return Ok(false) };
        let held = &mut self.held[line - self.written];
        (held.count, held.end) = (held.count + 1, call.end.unwrap_or(call.start));
        Ok(true)
    }

    pub fn begin(&mut self, out: &mut Vec<u8>, poll: Poll, call: &Call<'_>, line: &[u8]) -> io::Result<()> {
        self.open.entry(poll.thread).or_default().insert(poll, self.written + self.held.len());
        self.held.push_back(Held {
            line: line.into(),
            poll: Some(poll),
            count: 1,
            start: call.start,
            end: call.start,
        });
        self.release(out, MOST_HELD)
    }

    pub fn flush(&mut self, out: &mut Vec<u8>) -> io::Result<()> {
        self.release(out, 0)
    }

    /// Writes the lines that are final, and any beyond the most that may be held.
    fn release(&mut self, out: &mut Vec<u8>, most: usize) -> io::Result<()> {
        while self.held.len() > most || self.held.front().is_some_and(|held| held.poll.is_none()) {
            let Some(Held { line, poll, count, start, end }) = self.held.pop_front() else { break };
            self.written += 1;
            if let Some(poll) = poll
                && let Some(open) = self.open.get_mut(&poll.thread)
            {
                open.remove(&poll);
            }
            let (first, span) = (line.trim_ascii_end(), end.saturating_sub(start));
            match (count, self.format) {
                (1, _) => out.write_all(&line)?,
                (_, Format::Text) => {
                    out.write_all(first)?;
                    writeln!(out, ", {count} times in {}", Nanoseconds(span))?;
                }
                (_, Format::Json) => {
                    out.write_all(first.strip_suffix(b"}").unwrap_or(first))?;
                    writeln!(out, r#","times":{count},"span_ns":{span}}}"#)?;
                }
            }
        }
        Ok(())
    }
}
