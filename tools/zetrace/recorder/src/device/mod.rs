//! Times kernels, copies and fills on the device, and reads counters around kernels.
//!
//! The rule is that the program cannot tell. So this sits beneath every layer and tool, as if it were part
//! of the driver: it sees their calls, and they see none of its own. `docs/device-timing.md` has the design.
//!
//! ```text
//! interpose -> hooks -> append, execute, events -> submit -> engine -> work -> a note in the trace
//! ```
//!
//! # Locks
//! Each list, engine and event has its own. None is held during a call of the program's, and
//! only a probe pool's is taken while another is held.
//!
//! # Safety
//! Every handle here is one that the driver gave to us or to the program, and is forgotten
//! before it is destroyed. Safety comments call such a handle live.

mod append;
mod clock;
mod counters;
mod engine;
mod event;
mod execute;
mod handles;
mod hooks;
mod interpose;
mod lifetime;
mod list;
mod naming;
mod probes;
mod submit;
mod untimed;
mod wait;
mod work;

use std::collections::{BTreeMap, VecDeque};
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64};
use std::sync::{Arc, Mutex, OnceLock};

use ze_tracing::*;

use self::counters::Counters;
use self::engine::{Engine, EngineId};
use self::event::{Event, Pool, Ticket};
use self::handles::HandleMap;
pub(crate) use self::interpose::is_unknown_append;
use self::list::List;
use self::probes::{ContextDevice, ProbePool};
pub(crate) use self::untimed::Untimed;

static METRIC_GROUP: OnceLock<Option<String>> = OnceLock::new();
/// Null or a leaked box.
static TIMING: AtomicPtr<Timing> = AtomicPtr::new(ptr::null_mut());

/// What is known of the program's objects, and the work that is in flight.
struct Timing {
    lists: HandleMap<ze_command_list_handle_t, List>,
    engines: HandleMap<EngineId, Engine>,
    pools: HandleMap<ze_event_pool_handle_t, Pool>,
    events: HandleMap<ze_event_handle_t, Event>,
    fences: HandleMap<ze_fence_handle_t, Option<Ticket>>,
    probe_pools: Mutex<BTreeMap<ContextDevice, Arc<ProbePool>>>,
    counters: Counters,
    /// Engines that were destroyed before their work had ended.
    orphans: Mutex<VecDeque<Engine>>,
    /// For each thread, the engines that it has made busy. Past 64, threads share an entry.
    busy: [Mutex<VecDeque<EngineId>>; 64],
    /// How many graphs are being captured. Any immediate list may join a capture unseen.
    captures: AtomicU32,
    /// Tells lists when the kernel names that they remember may be stale.
    kernels_destroyed: AtomicU64,
    finishes_at_exit: AtomicBool,
}

pub(crate) fn start(metric_group: Option<String>) {
    /// A forked child starts over: the work in flight is its parent's, and any lock may be taken.
    extern "C" fn in_child() {
        // Relaxed, no partner: the child has one thread.
        TIMING.store(ptr::null_mut(), Relaxed);
    }
    _ = METRIC_GROUP.set(metric_group);
    interpose::prepare();
    // SAFETY: the handler only stores to memory.
    unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
}

impl Timing {
    fn if_started() -> Option<&'static Self> {
        // Acquire, for the exchange in `get`.
        // SAFETY: the box is never freed.
        unsafe { TIMING.load(Acquire).as_ref() }
    }

    fn get() -> &'static Self {
        if let Some(timing) = Self::if_started() {
            return timing;
        }
        // The loser of a race leaks its own.
        let fresh = Box::into_raw(Box::new(Self::new()));
        // Release for the load in `if_started`; Acquire for the thread that won this same exchange.
        let winner = TIMING.compare_exchange(ptr::null_mut(), fresh, AcqRel, Acquire).err().unwrap_or(fresh);
        // SAFETY: the box is never freed.
        unsafe { &*winner }
    }

    fn new() -> Self {
        Self {
            lists: HandleMap::new(10),
            engines: HandleMap::new(10),
            pools: HandleMap::new(10),
            events: HandleMap::new(14),
            fences: HandleMap::new(10),
            probe_pools: Mutex::default(),
            counters: Counters::new(METRIC_GROUP.get().cloned().flatten()),
            orphans: Mutex::default(),
            busy: [const { Mutex::new(VecDeque::new()) }; _],
            captures: 0.into(),
            kernels_destroyed: 0.into(),
            finishes_at_exit: false.into(),
        }
    }
}
