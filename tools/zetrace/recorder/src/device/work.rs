//! One measured command: what it is, where its timestamps turn up, and how it becomes a record.

use std::ops::Range;
use std::sync::Arc;

use ze_tracing::*;
use zetrace_driver::{call, fetch};
use zetrace_format::note::{self, CallId, Note, Queue};

use super::counters;
use super::probe::{Meter, Probe, Stock, is_signalled};
use super::untimed::Untimed;

/// A [`note::Command`] that owns its name.
pub enum Subject {
    Kernel { name: Arc<[u8]>, groups: Option<[u32; 3]> },
    Transfer(note::Command<'static>),
}

/// Where a command leaves its timestamps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// In the probe's event, which the command signals.
    Probe,
    /// In this event of the program's, from which the device copies them to the probe's slot.
    Program(ze_event_handle_t),
    /// Nowhere, since an append failed. A query that had begun still has to end.
    Nowhere,
}

pub struct Work {
    pub subject: Subject,
    pub appended_by: Option<CallId>,
    pub probe: Probe,
    pub source: Source,
    /// The probe's meter, if it encloses the command.
    pub meter: Option<Meter>,
}

/// Work that was handed to the device.
pub struct Run {
    pub work: Work,
    pub queue: Queue,
    pub submitted: u64,
    /// Whether the probe's spare slot gets a copy too.
    pub rescued: bool,
}

impl Work {
    /// Those of our events that a run signals.
    fn events(&self) -> impl Iterator<Item = ze_event_handle_t> {
        let own = (self.source != Source::Nowhere).then_some(self.probe.event);
        own.into_iter().chain(self.meter.map(|meter| meter.ended))
    }

    pub fn has_ended(&self) -> bool {
        self.events().all(is_signalled)
    }

    /// Makes the probe ready for another run.
    pub fn rearm(&self) {
        // SAFETY: the handles are ours, and the device is done with them.
        unsafe {
            self.events().for_each(|event| _ = call(zeEventHostReset { hEvent: event }));
            self.meter.map(|meter| call(zetMetricQueryReset { hMetricQuery: meter.query }));
        }
    }

    /// Counts a run that cannot be recorded.
    pub fn miss(&self, why: Untimed) {
        if self.source != Source::Nowhere {
            why.report();
        }
    }
}

impl Run {
    /// Writes the record of a run that has ended.
    pub fn record(&self, stock: &mut Stock) {
        let Range { start, end } = match self.time(stock) {
            Ok(time) => time,
            Err(why) => return self.work.miss(why),
        };
        let command = match self.work.subject {
            Subject::Kernel { ref name, groups } => note::Command::Kernel { name, groups },
            Subject::Transfer(command) => command,
        };
        let complain =
            |error| counters::complain(&format!("the values of some kernels could not be read ({error:?})"));
        let counters = (self.work.meter.zip(stock.group.as_ref()))
            .and_then(|(meter, group)| group.read(meter.query).map_err(complain).ok())
            .unwrap_or_default();
        let (queue, appended_by) = (self.queue, self.work.appended_by);
        crate::write_note(&Note::Work(note::Work { command, queue, start, end, appended_by, counters }));
    }

    fn time(&self, stock: &mut Stock) -> Result<Range<u64>, Untimed> {
        let Probe { event, slot, spare, .. } = self.work.probe;
        let stamps = match self.work.source {
            Source::Probe => {
                // SAFETY: the event is ours, and has timestamps.
                unsafe { fetch(|dstptr| zeEventQueryKernelTimestamp { hEvent: event, dstptr }) }?.global
            }
            Source::Program(_) => {
                slot.read().or_else(|| self.rescued.then(|| spare.read())?).ok_or(Untimed::Erased)?
            }
            Source::Nowhere => return Err(Untimed::Refused),
        };
        stock.clock.place(stamps, self.submitted..crate::now())
    }
}
