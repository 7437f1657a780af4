//! `--stacks`: where errors, allocations and long waits were called from.

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use zetrace_format::note::CallId;
use zetrace_format::record::Tag;
use zetrace_format::remark::{self, Remark, Stack};
use zetrace_format::schema::{Function, Life};

use super::live::LiveCall;
use crate::os::aside::aside;
use crate::os::{libraries, unwind};
use crate::write::lanes::NotePlace;
use crate::write::sink::Sink;
use crate::write::state::ThreadState;

const DEEPEST: usize = 64;

/// When a call's stack is taken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Policy {
    Never,
    /// As it begins, since it makes something or is a wait that may never return.
    Always,
    /// As it begins if it is told to block, and else as it returns, if it failed or took long.
    IfNotable,
}

impl Policy {
    pub fn of(function: &Function) -> Self {
        let meaning = &function.meaning;
        let creates = function.traits.returns_new
            || function.params.iter().any(|param| param.life == Some(Life::Creates));
        // Each command of OpenCL and Unified Runtime may make an event.
        let is_notable =
            creates && meaning.submits.is_none() || meaning.allocates.is_some() || meaning.waits.is_some();
        if is_notable { Self::Always } else { Self::IfNotable }
    }

    #[inline(always)]
    pub fn takes_at_start(self, call: &LiveCall<'_>) -> bool {
        let blocks = || call.function.meaning.blocks_if().is_some_and(|it| it.truth(call) != Some(false));
        self == Self::Always || self == Self::IfNotable && blocks()
    }

    pub fn takes_at_end(self, has_failed: bool, duration: u64) -> bool {
        self == Self::IfNotable && (has_failed || duration >= Stack::LONG_CALL)
    }
}

#[cold]
pub fn record(thread: &mut ThreadState, sink: &'static Sink, call: CallId) -> Option<NotePlace> {
    aside(|| record_aside(thread, sink, call))
}

fn record_aside(thread: &mut ThreadState, sink: &'static Sink, call: CallId) -> Option<NotePlace> {
    let own_code = record_aside as *const () as usize;
    let own = libraries::find(|library| Some(library.addresses.clone()).filter(|it| it.contains(&own_code)))?;
    let addresses = unwind::return_addresses(DEEPEST, |address| own.contains(&address));
    let (mut files, mut places) = (Vec::<PathBuf>::new(), vec![None; addresses.len()]);
    // The unwinder has just taken the same lock as this list does.
    libraries::find(|library| {
        let mut is_used = false;
        for (address, place) in
            addresses.iter().zip(&mut places).filter(|(it, _)| library.addresses.contains(it))
        {
            (*place, is_used) = (Some((files.len() as u16, address.wrapping_sub(library.base) as u64)), true);
        }
        if is_used {
            let is_program = library.path.as_os_str().is_empty();
            files.push(
                if is_program { std::env::current_exe() } else { std::path::absolute(library.path) }
                    .unwrap_or_default(),
            );
        }
        None::<()>
    });
    let files = files.iter().map(|file| file.as_os_str().as_bytes()).collect();
    let stack = Remark::Stack(Stack::new(call, files, places.into_iter().flatten().collect()));
    thread.write(sink, Tag::Later { kind: remark::KIND }, &stack)
}

/// Has a recorded stack name its call by a later start. `None` if it cannot.
pub fn rename(thread: &ThreadState, place: NotePlace, old: CallId, new: CallId) -> Option<()> {
    /// The kind of remark comes first, and then the call.
    const OFFSET: usize = Tag::PAYLOAD + 1;
    let (mut old_bytes, mut new_bytes) = ([0; 24], [0; 24]);
    let (old, new) =
        (postcard::to_slice(&old, &mut old_bytes).ok()?, postcard::to_slice(&new, &mut new_bytes).ok()?);
    if thread.lanes[place.lane].chunk.opened != place.opened || old.len() != new.len() {
        return None;
    }
    // SAFETY: the record is still mapped, only this thread writes it, and it names the call there.
    unsafe { place.record.add(OFFSET).copy_from_nonoverlapping(new.as_ptr(), new.len()) };
    Some(())
}
