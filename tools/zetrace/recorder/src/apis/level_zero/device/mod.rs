//! Times kernels, copies and fills on the device, and reads counters around kernels.
//!
//! The rule is that the program cannot tell. So this sits beneath every layer and tool, as if it were part
//! of the driver: it sees their calls, and they see none of its own. `docs/device-timing.md` has the design.
//!
//! ```text
//! hooks -> append, execute, events -> submit -> engine -> work -> a note in the trace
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
mod lifetime;
mod list;
mod probes;
mod step;
mod submit;
mod ticket;
mod untimed;
mod wait;
mod work;

use std::collections::{BTreeMap, VecDeque};
use std::ptr;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Arc, Mutex};

use ze_tracing::*;
use zetrace_format::note::Queue;
use zetrace_format::schema::Schema;

use self::counters::Counters;
use self::engine::Engine;
use self::event::{Event, Pool};
use self::handles::{ContextDevice, HandleMap};
pub use self::hooks::register;
use self::list::{List, ListKind, ListProperties};
use self::probes::ProbePool;
use self::ticket::{EngineId, Ticket};
use crate::capture::stream::built_in_schema;
use crate::os::aside::Inside;
use crate::os::shared::PerProcess;
use crate::write::run::RunSettings;

static TIMING: PerProcess<Timing> = PerProcess::new();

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
}

fn schema() -> &'static Schema {
    built_in_schema(super::NAME)
}

pub fn forget() {
    TIMING.forget();
}

/// For a queue or an immediate list that the driver has just made.
pub fn add_queue(
    queue: Queue,
    context: ze_context_handle_t,
    device: ze_device_handle_t,
    desc: &ze_command_queue_desc_t,
) {
    let Some(_inside) = Inside::enter() else { return };
    let (timing, place, mut is_in_order) = (Timing::get(), ContextDevice { context, device }, false);
    if let Queue::Immediate(list) = queue {
        is_in_order = desc.flags.contains(ZE_COMMAND_QUEUE_FLAG_IN_ORDER);
        let list = ze_command_list_handle_t(ptr::with_exposed_provenance_mut(list as usize));
        timing.add_list(list, ListProperties { place, kind: ListKind::Immediate, is_in_order });
    }
    timing.add_engine(EngineId(queue), place, desc.mode, is_in_order);
}

impl Timing {
    fn get() -> &'static Self {
        TIMING.get_or_make(Self::new)
    }

    fn new() -> Self {
        Self {
            lists: HandleMap::new(10),
            engines: HandleMap::new(10),
            pools: HandleMap::new(10),
            events: HandleMap::new(14),
            fences: HandleMap::new(10),
            probe_pools: Mutex::default(),
            counters: Counters::new(RunSettings::get().and_then(|run| run.settings.options.metrics.clone())),
            orphans: Mutex::default(),
            busy: [const { Mutex::new(VecDeque::new()) }; _],
            captures: 0.into(),
            kernels_destroyed: 0.into(),
        }
    }
}
