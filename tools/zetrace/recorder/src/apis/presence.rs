//! Tells the run of each API that a process has loaded, and whose calls do not reach the trace.

use std::mem::offset_of;
use std::process;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use zetrace_format::api::BUILT_IN;
use zetrace_format::layout::RunHeader;

use crate::capture::stream::Stream;
use crate::os::libraries;
use crate::write::run::RunSettings;

/// For each API, the process that the run counts as having loaded it and not started it. A child is another process.
/// Here and in the run's file each atomic is Relaxed and has no partner, since it only counts.
static COUNTED: [AtomicU32; RunHeader::MOST_APIS] = [const { AtomicU32::new(0) }; _];

fn unstarted(run: &RunSettings, place: usize) -> Option<&AtomicU64> {
    Some(run.writable_header()?.counter(offset_of!(RunHeader, unstarted) + place * size_of::<u64>()))
}

/// As the process starts, since it may be killed, and again as it ends.
pub fn look_at_libraries(run: &RunSettings) {
    for (place, api) in BUILT_IN.iter().enumerate() {
        let stream = Stream::named(api.name);
        if stream.is_some_and(|it| it.layer.has_offered())
            || !api.libraries.iter().any(|it| libraries::is_loaded(it))
        {
            continue;
        }
        if stream.is_none() {
            if let Some(header) = run.writable_header() {
                header.counter(offset_of!(RunHeader, unrecorded_apis)).fetch_or(1 << place, Relaxed);
            }
        } else if COUNTED[place].swap(process::id(), Relaxed) == 0
            && let Some(count) = unstarted(run, place)
        {
            count.fetch_add(1, Relaxed);
        }
    }
}

pub fn has_started(stream: &Stream) {
    if let Some(place) = BUILT_IN.iter().position(|api| api.name == stream.sink.api)
        && COUNTED[place].swap(0, Relaxed) == process::id()
        && let Some(count) = RunSettings::get().and_then(|run| unstarted(run, place))
    {
        _ = count.fetch_update(Relaxed, Relaxed, |count| count.checked_sub(1));
    }
}
