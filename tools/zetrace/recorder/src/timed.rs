//! What the device timing of all APIs shares.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use zetrace_format::note::Command;

use crate::stream::Stream;

/// A [`Command`] that owns its name.
#[derive(Clone)]
pub enum OwnedCommand {
    Kernel { name: Arc<[u8]>, groups: Option<[u32; 3]> },
    Transfer(Command<'static>),
}

impl OwnedCommand {
    pub fn borrowed(&self) -> Command<'_> {
        match *self {
            Self::Kernel { ref name, groups } => Command::Kernel { name, groups },
            Self::Transfer(command) => command,
        }
    }
}

/// Counts a run in the file's header until it is dropped, so that no end of the process loses the run in silence.
pub struct InFlightCount(Option<&'static AtomicU64>);

impl InFlightCount {
    pub fn begin(stream: &Stream) -> Self {
        let count = stream.work_in_flight();
        if let Some(count) = count {
            // Relaxed, no partner: it only counts.
            count.fetch_add(1, Relaxed);
        }
        Self(count)
    }
}

impl Drop for InFlightCount {
    fn drop(&mut self) {
        if let Some(count) = self.0 {
            // Relaxed, no partner: it only counts.
            count.fetch_sub(1, Relaxed);
        }
    }
}
