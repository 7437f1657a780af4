//! One measured command: what it is, where its timestamps turn up, and how it becomes a record.

use std::ops::Range;

use ze_tracing::*;
use zetrace_format::note::{CallId, Counter, Queue, Work};
use zetrace_format::untimed::Reason;
use zetrace_level_zero::{call, fetch};

use super::clock::LazyClock;
use super::counters;
use super::counters::MetricQuery;
use super::probes::Probe;
use super::untimed::Untimed;
use crate::apis::level_zero::stream;
use crate::os::clock::now;
use crate::timing::work::{InFlightCount, OwnedCommand, record};

/// The event in which a command leaves its timestamps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TimestampEvent {
    /// Ours, since the program gave none.
    Lent(ze_event_handle_t),
    /// Ours, in place of one of the program's that has no timestamps. A barrier then signals that one.
    StandIn(ze_event_handle_t),
    /// The program's own, which has timestamps. A poll of it could block, so it is read only once the command has ended.
    Program(ze_event_handle_t),
}

impl TimestampEvent {
    pub fn event(self) -> ze_event_handle_t {
        let (Self::Lent(event) | Self::StandIn(event) | Self::Program(event)) = self;
        event
    }
}

#[derive(Clone)]
pub struct AppendedWork {
    pub subject: OwnedCommand,
    pub appended_by: Option<CallId>,
    pub source: TimestampEvent,
    /// What was borrowed for `source` and `meter`.
    pub probe: Option<Probe>,
    /// The query that encloses the command.
    pub meter: Option<MetricQuery>,
}

impl AppendedWork {
    /// The event of ours that the device signals last for this work.
    pub fn last_own_event(&self) -> Option<ze_event_handle_t> {
        match (self.meter, self.source) {
            (Some(meter), _) => Some(meter.ended),
            (None, TimestampEvent::Lent(event) | TimestampEvent::StandIn(event)) => Some(event),
            (None, TimestampEvent::Program(_)) => None,
        }
    }

    /// Makes what was borrowed ready for a run.
    pub fn rearm(&self) {
        // SAFETY: the handles are ours, and the device is done with them.
        unsafe {
            if let TimestampEvent::Lent(event) | TimestampEvent::StandIn(event) = self.source {
                _ = call(zeEventHostReset { hEvent: event });
            }
            if let Some(meter) = self.meter {
                _ = call(zeEventHostReset { hEvent: meter.ended });
                _ = call(zetMetricQueryReset { hMetricQuery: meter.query });
            }
        }
    }
}

/// For our own events only.
pub fn is_signalled(event: ze_event_handle_t) -> bool {
    // SAFETY: the event is live.
    unsafe { call(zeEventQueryStatus { hEvent: event }) }.is_ok()
}

/// Unlike a query of its status, this never blocks. But it shows what the event's kernel has printed.
pub fn wait_no_time(event: ze_event_handle_t) -> bool {
    // SAFETY: the event is live.
    unsafe { call(zeEventHostSynchronize { hEvent: event, timeout: 0 }) }.is_ok()
}

/// Work that was handed to the device.
pub struct SubmittedWork {
    pub _in_flight: InFlightCount,
    pub work: AppendedWork,
    pub submitted: u64,
    /// When it ran, once that is settled one way or the other.
    pub time: Option<Result<Range<u64>, Untimed>>,
    /// Whether the engine lent the probe. Otherwise a regular list did, and keeps it.
    pub owns_probe: bool,
    /// Whether the program's event, if it gave one, still stands for this run.
    pub has_event: bool,
    /// Whether that event, once signalled, shows that this run has ended.
    pub event_is_proof: bool,
    pub progress: Progress,
}

/// A run's record names the call that appended it, so it waits for that call to return.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    InCall,
    /// Another thread has seen it end.
    EndedInCall,
    Accepted,
}

impl SubmittedWork {
    /// Reads the timestamps of a command that has ended, unless its time is settled.
    pub fn read_time(&mut self, clock: &mut LazyClock) {
        if self.time.is_none() {
            self.time = Some(self.ask_time(clock));
        }
    }

    fn ask_time(&self, clock: &mut LazyClock) -> Result<Range<u64>, Untimed> {
        // First, since Intel's driver waits five seconds for the timestamps of a device that runs nothing.
        let clock = clock.get()?;
        let event = self.work.source.event();
        // SAFETY: the event is live, and has timestamps.
        match unsafe { fetch(|dstptr| zeEventQueryKernelTimestamp { hEvent: event, dstptr }) } {
            Ok(stamps) => clock.place(stamps.global, self.submitted..now()),
            Err(failure) if failure.result == ZE_RESULT_NOT_READY => Err(Reason::NoTimestamps.into()),
            Err(failure) => Err(failure.into()),
        }
    }

    /// Writes the run's record, or counts it as not timed.
    pub fn record(&self, queue: Queue) {
        let Range { start, end } = match self.time.clone().unwrap_or(Err(Reason::Unfinished.into())) {
            Ok(time) => time,
            Err(why) => return why.report(),
        };
        let command = self.work.subject.borrowed();
        let values = self.counter_values();
        let counters = values
            .iter()
            .map(|value| Counter { name: &value.name, unit: value.unit, value: value.number })
            .collect();
        let appended_by = self.work.appended_by;
        record(stream(), Work { command, queue, start, end, appended_by, counters });
    }

    fn counter_values(&self) -> Vec<counters::Value> {
        let Some(meter) = self.work.meter else { return Vec::new() };
        // SAFETY: the event is ours.
        let values = unsafe { call(zeEventQueryStatus { hEvent: meter.ended }) }.and_then(|()| meter.read());
        values.unwrap_or_else(|failure| {
            counters::complain("the values of some kernels could not be read", failure);
            Vec::new()
        })
    }
}
