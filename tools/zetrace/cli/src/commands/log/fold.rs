//! `--fold`: holds back the line of a poll, and the lines after it, until the thread does something else.

use std::collections::{HashMap, VecDeque};
use std::hash::BuildHasher;
use std::io::{self, Write};

use foldhash::fast::FixedState;
use zetrace_format::{Call, Outcome, Process};

use super::Format;
use crate::show::text::Nanoseconds;

/// With this many lines behind it, a fold ends and another begins.
const MOST_HELD: usize = 1 << 14;

/// What the repetitions of a poll have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Poll {
    function: usize,
    api: usize,
    /// A hash of the arguments and of the answers.
    contents: u64,
    thread: (usize, u32),
}

impl Poll {
    /// A wait that has succeeded has something to say, and a call that has failed has too.
    pub fn of(process: &Process, call: &Call<'_>) -> Option<Self> {
        let meaning = &call.function.meaning;
        let is_news =
            meaning.waits.is_some() || meaning.polls.as_ref().is_some_and(|polls| polls.done_if.is_none());
        let is_repeatable =
            call.outcome() == Outcome::NotYet || call.outcome() == Outcome::Success && !is_news;
        if !meaning.is_foldable() || !is_repeatable {
            return None;
        }
        let (contents, thread) = (
            FixedState::default().hash_one((call.contents(), call.is_injected)),
            (process.first, call.thread),
        );
        Some(Self { function: call.function_index, api: process.index, contents, thread })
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
