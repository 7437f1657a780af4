//! What a list can hold, how long each command takes and what it does.

use std::ffi::{CString, c_void};
use std::ptr;
use std::sync::Arc;

use serde_json::{Value, json};
use ze_tracing::*;

use super::Model;
use super::engine::EngineId;
use super::memory::Range;
use super::metrics::{Counters, QueryState};
use crate::clock::{self, Span};
use crate::journal;
use crate::refusal::{Answer, Refusal};
use crate::settings::SETTINGS;

#[derive(Clone)]
pub struct Command {
    pub action: Action,
    pub signal: Option<ze_event_handle_t>,
}

#[derive(Clone)]
pub enum Action {
    Launch(Launch),
    Copy { to: Block, from: Block, extent: [usize; 3] },
    Fill { to: Range, pattern: Vec<u8> },
    Barrier,
    Wait(ze_event_handle_t),
    Reset(ze_event_handle_t),
    CopyTimestamps(ze_event_handle_t, Range),
    WriteClock(Range),
    Store(Range, u64),
    BeginQuery(zet_metric_query_handle_t),
    EndQuery(zet_metric_query_handle_t),
    SignalFence(ze_fence_handle_t),
    Call(HostFunction),
}

impl From<Action> for Command {
    fn from(action: Action) -> Self {
        Self { action, signal: None }
    }
}

#[derive(Clone)]
pub struct Launch {
    pub name: Arc<CString>,
    pub groups: [u32; 3],
    pub group_size: [u32; 3],
}

/// One side of a copy: rows and slices that lie a pitch apart.
#[derive(Clone, Copy)]
pub struct Block {
    pub range: Range,
    pub pitch: usize,
    pub slice_pitch: usize,
}

#[derive(Clone, Copy)]
pub struct HostFunction {
    pub function: unsafe extern "C-unwind" fn(*mut c_void),
    pub data: *mut c_void,
}

impl HostFunction {
    pub fn call(self) {
        // SAFETY: the program appended this function with this argument.
        unsafe { (self.function)(self.data) }
    }
}

pub fn volume(sides: [u32; 3]) -> u64 {
    sides.into_iter().map(u64::from).fold(1, u64::saturating_mul)
}

impl Action {
    /// In nanoseconds.
    pub fn duration(&self) -> u64 {
        match self {
            Self::Launch(launch) => volume(launch.groups).saturating_mul(10).saturating_add(1000),
            Self::Copy { extent, .. } => 500 + extent.iter().product::<usize>() as u64 / 10,
            Self::Fill { to, .. } => 500 + to.size as u64 / 20,
            // Long enough for a reset elsewhere to get in first.
            Self::CopyTimestamps(..) => 200,
            _ => 0,
        }
    }

    /// Whether it never signals its event.
    pub fn is_silent(&self) -> bool {
        matches!(self, Self::Launch(launch) if SETTINGS.silent_kernel.as_deref() == Some(launch.name.as_bytes()))
    }

    /// Whether it is a kernel that calls `printf`.
    pub fn prints(&self) -> bool {
        matches!(self, Self::Launch(launch) if launch.name.as_bytes() == b"printf")
    }

    fn describe(&self) -> Option<Value> {
        Some(match self {
            Self::Launch(Launch { name, groups, group_size }) => json!({
                "entry": "kernel", "name": name.to_string_lossy(), "groups": groups, "group_size": group_size,
            }),
            Self::Copy { extent, .. } => {
                json!({ "entry": "copy", "bytes": extent.iter().product::<usize>() })
            }
            Self::Fill { to, .. } => json!({ "entry": "fill", "bytes": to.size }),
            _ => return None,
        })
    }
}

impl Model {
    /// Has the effects of an action that has ended.
    pub(super) fn complete(&mut self, engine: EngineId, action: &Action, span: Span) -> Answer {
        if let Action::Launch(_) | Action::Copy { .. } | Action::Fill { .. } = action {
            self.count(engine, action);
            journal::note(|| {
                let mut entry = action.describe().unwrap_or_default();
                entry["engine"] = engine.0.addr().into();
                (entry["start"], entry["end"]) = (span.start.into(), span.end.into());
                entry
            });
        }
        match *action {
            Action::Launch(_) if action.prints() => self.unflushed_output.extend(b"printed by a kernel\n"),
            Action::Launch(_) | Action::Barrier | Action::Call(_) => {}
            Action::Store(to, value) => self.store(to, value)?,
            Action::Wait(event) => _ = self.events.get(event)?,
            Action::Copy { to, from, extent } => self.copy(to, from, extent)?,
            Action::Fill { to, ref pattern } => self.fill(to, pattern)?,
            Action::Reset(event) => self.events.get_mut(event)?.signal = None,
            Action::CopyTimestamps(event, to) => {
                self.store(to, self.events.get(event)?.signal.map(Span::timestamps).unwrap_or_default())?;
            }
            Action::WriteClock(to) => self.store(to, clock::global_timestamp(span.end))?,
            Action::BeginQuery(query) => {
                let state = &mut self.queries.get_mut(query)?.state;
                Refusal::argument("a query was used again without a reset")
                    .unless(matches!(state, QueryState::Fresh))?;
                *state = QueryState::Counting(Counters::default());
                self.engines.get_mut(engine)?.query = Some(query);
            }
            Action::EndQuery(query) => {
                let state = &mut self.queries.get_mut(query)?.state;
                let QueryState::Counting(counters) = *state else {
                    return Err(Refusal::argument("a query ended that had not begun"));
                };
                *state = QueryState::Ended(counters);
                self.engines.get_mut(engine)?.query = None;
            }
            Action::SignalFence(fence) => self.fences.get_mut(fence)?.signalled = true,
        }
        Ok(())
    }

    fn count(&mut self, engine: EngineId, action: &Action) {
        if let Some(query) = self.engines.get(engine).ok().and_then(|engine| engine.query)
            && let Ok(query) = self.queries.get_mut(query)
            && let QueryState::Counting(counters) = &mut query.state
        {
            counters.busy += action.duration();
            if let Action::Launch(launch) = action {
                counters.groups += volume(launch.groups);
                counters.items += volume(launch.groups) * volume(launch.group_size);
            }
        }
    }

    fn copy(&self, to: Block, from: Block, [width, height, depth]: [usize; 3]) -> Answer {
        let (target, source) = (self.memory.reach(to.range)?, self.memory.reach(from.range)?);
        for (slice, row) in (0..depth).flat_map(|slice| (0..height).map(move |row| (slice, row))) {
            let offset = |block: Block| slice * block.slice_pitch + row * block.pitch;
            // SAFETY: each range is live, and covers all the rows of its block.
            unsafe { ptr::copy(source.add(offset(from)), target.add(offset(to)), width) };
        }
        Ok(())
    }

    fn fill(&self, to: Range, pattern: &[u8]) -> Answer {
        // SAFETY: the range is live, and the device's until the command ends.
        let bytes = unsafe { std::slice::from_raw_parts_mut(self.memory.reach(to)?, to.size) };
        bytes.iter_mut().zip(pattern.iter().cycle()).for_each(|(byte, value)| *byte = *value);
        Ok(())
    }

    fn store<T>(&self, to: Range, value: T) -> Answer {
        // SAFETY: the range is live, and was sized for a `T`.
        unsafe { self.memory.reach(to)?.cast::<T>().write_unaligned(value) };
        Ok(())
    }
}
