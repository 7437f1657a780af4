//! What a command is, and how its run becomes a record.

use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use zetrace_format::note::{Command, Memory, Note, Work};
use zetrace_format::remark::Remark;
use zetrace_format::schema::meaning::{ImageEnd, Launches, Transfer};
use zetrace_format::schema::{Operand, Shape};
use zetrace_format::untimed::Reason;

use crate::capture::live::LiveCall;
use crate::capture::pause;
use crate::capture::stream::Stream;

pub fn record(stream: Option<&'static Stream>, mut work: Work<'_>) {
    // A device's time is placed only to within a tick, and no work starts before the call that appends it.
    let early = work.appended_by.map_or(0, |call| (call.start + 1).saturating_sub(work.start));
    (work.start, work.end) = (work.start + early, work.end + early);
    if let Some(stream) = stream.filter(|_| !pause::leaves_out(&work)) {
        stream.sink.write_note(&Note::Work(work));
    }
}

pub fn count_untimed(stream: Option<&'static Stream>, reason: Reason, detail: &str) {
    if let Some(stream) = stream {
        stream.sink.write_remark(&Remark::Untimed { reason, detail });
    }
}

/// `None` if the driver or the device chooses them.
pub fn groups(launch: &Launches, call: &LiveCall<'_>) -> Option<[u32; 3]> {
    let [x, y, z] = launch.groups.as_ref()?.each_ref().map(|count| count.number(call)?.try_into().ok());
    Some([x?, y?, z?])
}

/// What only an API's own code can tell of memory.
pub trait Memories {
    /// `context` is null unless the call names one for this pointer.
    fn kind_of(&self, pointer: *mut c_void, context: *mut c_void) -> Memory;

    fn pixel_size(&self, _image: *mut c_void) -> Option<u64> {
        None
    }
}

/// `None` if the call is no copy or fill.
pub fn transfer(call: &LiveCall<'_>, memories: &impl Memories) -> Option<Command<'static>> {
    let meaning = &call.function.meaning;
    let Transfer { to, from, from_context, image, bytes, pixels } =
        meaning.copies.as_ref().or(meaning.fills.as_ref())?;
    let kind = |end: &Operand, side, context: Option<&Operand>| match end
        .object_type()
        .map(|ty| &call.schema[ty].is)
    {
        _ if *image == Some(side) || *image == Some(ImageEnd::Both) => Memory::Image,
        Some(Shape::Address) => Memory::Device,
        _ => memories.kind_of(call.pointer(end), call.pointer(context)),
    };
    let of_pixels = || {
        let image = if *image == Some(ImageEnd::From) { from.as_ref()? } else { to };
        pixels.as_ref()?.number(call)?.checked_mul(memories.pixel_size(call.pointer(image))?)
    };
    let (to, bytes) =
        (kind(to, ImageEnd::To, None), bytes.as_ref().map_or_else(of_pixels, |bytes| bytes.number(call)));
    Some(match from {
        Some(from) => Command::Copy { from: kind(from, ImageEnd::From, from_context.as_ref()), to, bytes },
        None => Command::Fill { to, bytes: bytes.unwrap_or(0) },
    })
}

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
    pub fn begin(stream: Option<&Stream>) -> Self {
        let count = stream.and_then(|stream| stream.sink.work_in_flight());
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
