//! `--stacks`: where errors, allocations and long waits were called from.

use std::ffi::{c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use zetrace_format::note::CallId;
use zetrace_format::remark::{Remark, Stack};
use zetrace_format::schema::{Function, Life};

use super::live::LiveCall;
use crate::os::scope::{_Unwind_Backtrace, _Unwind_GetIPInfo, Scope};
use crate::os::{heap, libraries};
use crate::write::sink::Sink;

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
pub fn record(sink: &'static Sink, call: CallId) {
    let _scope = Scope::enter();
    if heap::prepare().is_err() {
        return;
    }
    let addresses = return_addresses();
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
    sink.write_remark(&Remark::Stack(Stack::new(call, files, places.into_iter().flatten().collect())));
}

fn return_addresses() -> Vec<usize> {
    const GO_ON: c_int = 0;
    const STOP: c_int = 4;
    unsafe extern "C" fn visit(frame: *mut c_void, addresses: *mut c_void) -> c_int {
        // SAFETY: the unwinder passes a frame, and our pointer to the list.
        let (addresses, address) =
            unsafe { (&mut *addresses.cast::<Vec<usize>>(), _Unwind_GetIPInfo(frame, &mut 0)) };
        addresses.push(address);
        if addresses.len() < DEEPEST { GO_ON } else { STOP }
    }
    let mut addresses = Vec::with_capacity(DEEPEST);
    // SAFETY: `visit` takes a pointer to such a list.
    unsafe { _Unwind_Backtrace(visit, (&raw mut addresses).cast()) };
    addresses
}
