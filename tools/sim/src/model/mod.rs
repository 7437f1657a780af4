//! The driver's objects, behind one lock.
//!
//! There is no thread. Each submitted command has a time at which it ends, and
//! whoever takes the lock first completes all that have ended by then.

pub mod command;
pub mod engine;
pub mod event;
pub mod memory;
pub mod metrics;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::CString;
use std::mem::ManuallyDrop;
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};
use std::time::Duration;

use ze_tracing::*;

use crate::clock::{self, Time};
use crate::refusal::{Answer, Refusal};
use command::Command;
use engine::{Engine, EngineId};

/// The live objects of one kind.
pub struct Objects<H, T>(pub BTreeMap<H, T>);

const UNKNOWN: Refusal =
    Refusal::Violation(ZE_RESULT_ERROR_INVALID_NULL_HANDLE, "a null, destroyed or made-up handle");

impl<H: Ord + Copy, T> Objects<H, T> {
    const fn new() -> Self {
        Self(BTreeMap::new())
    }

    pub fn add(&mut self, handle: fn(*mut std::ffi::c_void) -> H, object: T) -> H {
        let handle = handle(crate::fresh_handle());
        self.0.insert(handle, object);
        handle
    }

    pub fn get(&self, handle: H) -> Answer<&T> {
        self.0.get(&handle).ok_or(UNKNOWN)
    }

    pub fn get_mut(&mut self, handle: H) -> Answer<&mut T> {
        self.0.get_mut(&handle).ok_or(UNKNOWN)
    }

    pub fn remove(&mut self, handle: H) -> Answer<T> {
        self.0.remove(&handle).ok_or(UNKNOWN)
    }

    pub fn count(&self, matches: impl Fn(&T) -> bool) -> usize {
        self.0.values().filter(|object| matches(object)).count()
    }
}

pub struct Module {
    pub binary: Vec<u8>,
    pub kernel_names: Vec<CString>,
}

pub struct Kernel {
    pub name: Arc<CString>,
    pub group_size: [u32; 3],
}

pub struct List {
    pub context: ze_context_handle_t,
    pub ordinal: u32,
    pub in_order: bool,
    pub state: ListState,
    /// The graph that takes its commands for now.
    pub capture: Option<ze_graph_handle_t>,
    /// What its timestamp queries hold until it is reset or destroyed.
    pub held_memory: Vec<Box<[u8]>>,
}

impl List {
    pub fn new(context: ze_context_handle_t, ordinal: u32, in_order: bool, state: ListState) -> Self {
        Self { context, ordinal, in_order, state, capture: None, held_memory: Vec::new() }
    }

    pub fn is_immediate(&self) -> bool {
        matches!(self.state, ListState::Immediate(_))
    }
}

pub enum ListState {
    Immediate(EngineId),
    Open(Vec<Command>),
    Closed(Vec<Command>),
}

pub struct Queue {
    pub context: ze_context_handle_t,
    pub ordinal: u32,
}

pub struct Fence {
    pub queue: ze_command_queue_handle_t,
    pub signalled: bool,
}

pub struct Model {
    /// When the lock was taken.
    pub now: Time,
    pub contexts: Objects<ze_context_handle_t, ()>,
    pub memory: memory::Memory,
    /// By address.
    pub reservations: BTreeMap<usize, memory::Reservation>,
    pub modules: Objects<ze_module_handle_t, Module>,
    pub kernels: Objects<ze_kernel_handle_t, Kernel>,
    pub event_pools: Objects<ze_event_pool_handle_t, event::Traits>,
    pub events: Objects<ze_event_handle_t, event::Event>,
    pub lists: Objects<ze_command_list_handle_t, List>,
    pub queues: Objects<ze_command_queue_handle_t, Queue>,
    pub fences: Objects<ze_fence_handle_t, Fence>,
    pub engines: Objects<EngineId, Engine>,
    pub agenda: engine::Agenda,
    pub graphs: Objects<ze_graph_handle_t, Vec<Command>>,
    pub executable_graphs: Objects<ze_executable_graph_handle_t, Vec<Command>>,
    /// What kernels have printed, and no wait has shown yet.
    pub unflushed_output: Vec<u8>,
    /// The device's. It makes no difference through which context it was activated.
    pub active_group: Option<metrics::Group>,
    /// How often the status of an event was asked for.
    pub polls: u64,
    pub query_pools: Objects<zet_metric_query_pool_handle_t, metrics::Pool>,
    pub queries: Objects<zet_metric_query_handle_t, metrics::Query>,
    pub echo: crate::behaviour::Hook,
}

// SAFETY: the pointers inside are addresses of the caller's memory, which no thread owns.
unsafe impl Send for Model {}

static MODEL: Mutex<Model> = Mutex::new(Model {
    now: 0,
    contexts: Objects::new(),
    memory: memory::Memory::new(),
    reservations: BTreeMap::new(),
    modules: Objects::new(),
    kernels: Objects::new(),
    event_pools: Objects::new(),
    events: Objects::new(),
    lists: Objects::new(),
    queues: Objects::new(),
    fences: Objects::new(),
    engines: Objects::new(),
    agenda: engine::Agenda::new(),
    graphs: Objects::new(),
    executable_graphs: Objects::new(),
    unflushed_output: Vec::new(),
    active_group: None,
    polls: 0,
    query_pools: Objects::new(),
    queries: Objects::new(),
    echo: crate::behaviour::Hook::NONE,
});

pub type Guard = MutexGuard<'static, Model>;

fn lock() -> Guard {
    MODEL.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Model {
    /// Shows what kernels have printed, through C's buffer as Intel's driver does.
    pub fn flush_output(&mut self) {
        for byte in self.unflushed_output.drain(..) {
            // SAFETY: it takes no pointer.
            unsafe { libc::putchar(byte.into()) };
        }
    }
}

/// The model, brought up to the present.
pub fn model() -> Guard {
    hold_across_forks();
    let mut model = lock();
    while let Some((engine, function)) = model.advance(clock::now()) {
        drop(model);
        function.call();
        model = lock();
        model.resume(engine);
    }
    model
}

/// Waits up to `timeout` nanoseconds for `done`.
pub fn wait(timeout: u64, done: impl Fn(&Model) -> Answer<bool>) -> Answer {
    const SPIN: u64 = 100_000;
    let began = clock::now();
    while !done(&model())? {
        match clock::now() - began {
            waited if waited >= timeout => return Err(Refusal::NOT_READY),
            ..SPIN => std::hint::spin_loop(),
            _ => std::thread::sleep(Duration::from_nanos(SPIN)),
        }
    }
    Ok(())
}

/// Makes sure that a child inherits neither a taken lock nor a half-made change.
fn hold_across_forks() {
    thread_local!(static HELD: Cell<Option<ManuallyDrop<Guard>>> = const { Cell::new(None) });
    extern "C" fn before() {
        HELD.set(Some(ManuallyDrop::new(lock())));
    }
    extern "C" fn after() {
        drop(HELD.take().map(ManuallyDrop::into_inner));
    }
    static ONCE: Once = Once::new();
    // SAFETY: the library is never unloaded, so the handlers stay valid.
    ONCE.call_once(|| _ = unsafe { libc::pthread_atfork(Some(before), Some(after), Some(after)) });
}
