//! What a thread writes through, and the only way to it.
//!
//! A state that is in use may have been interrupted by a signal, or left for good by a handler's `longjmp`.
//! Nobody can tell which, so the next user takes another state.

use std::ffi::c_void;
use std::iter;
use std::ops::{Deref, DerefMut};
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, compiler_fence};

use zetrace_format::loss::{Cause, Lost};
use zetrace_format::note::CallId;

use super::lanes::{Lane, OpenCall};
use super::sink::Sink;
use crate::os::clock::Clock;
use crate::os::guard::{self, guarded, guarded_aside};
use crate::os::local::Local;
use crate::os::peek::Peek;
use crate::os::walker::Walker;
use crate::os::{forks, heap};

/// With so many in use, the oldest was left and not interrupted.
const MOST_STATES: usize = 256;

pub struct ThreadState {
    /// A lane keeps its place.
    pub lanes: Vec<Lane>,
    /// The place of the lane that the last outermost call took.
    pub usual: usize,
    /// That of the call which the next one may be inside.
    pub innermost: Option<u16>,
    /// The kernel's id of the thread.
    pub id: u32,
    pub clock: Clock,
    /// `Some` once the thread has taken a stack.
    pub walker: Option<Box<Walker>>,
}

impl ThreadState {
    pub fn call_id(&self, open: &OpenCall) -> CallId {
        CallId { thread: self.id, function: open.function, start: open.start }
    }
}

/// Each is a leaked box in its thread's list.
struct Node {
    /// Relaxed, no partner: only this thread's signal handlers look.
    is_used: AtomicBool,
    generation: u64,
    older: *mut Node,
    state: ThreadState,
}

/// A thread's state, for as long as this lives.
pub struct Entered {
    node: NonNull<Node>,
    local: &'static Local,
    pub memory: Peek,
}

impl Deref for Entered {
    type Target = ThreadState;

    #[inline(always)]
    fn deref(&self) -> &ThreadState {
        // SAFETY: `is_used` keeps anything else from the state.
        unsafe { &(*self.node.as_ptr()).state }
    }
}

impl DerefMut for Entered {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut ThreadState {
        // SAFETY: as in `deref`.
        unsafe { &mut (*self.node.as_ptr()).state }
    }
}

impl Drop for Entered {
    #[inline(always)]
    fn drop(&mut self) {
        // For a signal handler's `take_latest`, and for the handler of faults.
        compiler_fence(SeqCst);
        // SAFETY: the node is live while it is used.
        unsafe { (*self.node.as_ptr()).is_used.store(false, Relaxed) };
        // From here on, no handler takes another state in the place of this one.
        compiler_fence(SeqCst);
        if self.local.state.load(Relaxed) != self.node.as_ptr().cast() {
            resume(self.node);
        }
    }
}

/// A handler has run while the state was in use: the program's, or that of a fault in one of its chunks.
#[cold]
fn resume(node: NonNull<Node>) {
    guarded_aside(|_, _| {
        // SAFETY: the caller was the state's last user, and aside no handler runs.
        let (generation, state) = unsafe { ((*node.as_ptr()).generation, &mut (*node.as_ptr()).state) };
        if generation != forks::generation() {
            return;
        }
        for lane in &mut state.lanes {
            if lane.chunk.close_if_broken() {
                lane.sink.count_loss(lane.content.lost(), Cause::Unwritable);
                add_unrecorded_calls(lane.open.take().map_or(0, |_| 1));
            }
        }
        Local::get().state.store(node.as_ptr().cast(), Relaxed);
    });
}

/// So many more calls will return that have no open record.
pub fn add_unrecorded_calls(count: u32) {
    let calls = &Local::get().unrecorded_calls;
    calls.set(calls.get().saturating_add(count));
}

impl Entered {
    /// `None` if [`Self::with`] has work to do first.
    #[inline(always)]
    pub fn if_ready() -> Option<Self> {
        let local = Local::get();
        Self::take_latest(local, guard::if_ready(local)?, forks::generation())
    }

    /// Fails only for lack of memory.
    #[inline(always)]
    pub fn with<T>(work: impl FnOnce(Self) -> T) -> Result<T, Cause> {
        guarded(|memory| {
            match Self::take_latest(Local::get(), memory, forks::generation()) {
                Some(entered) => Ok(entered),
                None => Self::take_any(memory),
            }
            .map(work)
        })
    }

    #[inline(always)]
    fn take_latest(local: &'static Local, memory: Peek, generation: u64) -> Option<Self> {
        let node = NonNull::new(local.state.load(Relaxed).cast::<Node>())?;
        // SAFETY: a node in the list is live, and these two members are not its user's alone.
        unsafe {
            let is_used = &(*node.as_ptr()).is_used;
            if is_used.load(Relaxed) || (*node.as_ptr()).generation != generation {
                return None;
            }
            is_used.store(true, Relaxed);
        }
        // For a signal handler's `take_latest`.
        compiler_fence(SeqCst);
        Some(Self { node, local, memory })
    }

    #[cold]
    fn take_any(memory: Peek) -> Result<Self, Cause> {
        guarded_aside(|_, _| {
            heap::prepare()?;
            let local = Local::get();
            // SAFETY: the thread is aside, and the node is in its list.
            let node = unsafe {
                forget_parents(local);
                let node = nodes(local)
                    .find(|node| !(*node.as_ptr()).is_used.load(Relaxed))
                    .unwrap_or_else(|| add_node(local));
                (*node.as_ptr()).is_used.store(true, Relaxed);
                node
            };
            local.state.store(node.as_ptr().cast(), Relaxed);
            Ok(Self { node, local, memory })
        })
    }
}

/// Newest first.
///
/// # Safety
/// The thread is aside.
unsafe fn nodes(local: &Local) -> impl Iterator<Item = NonNull<Node>> {
    // SAFETY: a node in the list is live, and nothing else changes the list now.
    let older = |node: &NonNull<Node>| NonNull::new(unsafe { (*node.as_ptr()).older });
    iter::successors(NonNull::new(local.states.get().cast()), older)
}

/// In a child, the chunks and the calls in progress are the parent's. They are left to leak.
///
/// # Safety
/// The thread is aside.
unsafe fn forget_parents(local: &Local) {
    // SAFETY: the caller's contract. A user that a signal has interrupted changes no list of lanes.
    unsafe {
        if nodes(local).next().is_none_or(|node| (*node.as_ptr()).generation == forks::generation()) {
            return;
        }
        for node in nodes(local).map(NonNull::as_ptr) {
            let open = (*node).state.lanes.iter().filter(|lane| lane.open.is_some()).count();
            add_unrecorded_calls(open as u32 + u32::from((*node).is_used.load(Relaxed)));
        }
    }
    local.states.set(ptr::null_mut());
}

/// # Safety
/// The thread is aside.
unsafe fn add_node(local: &Local) -> NonNull<Node> {
    // SAFETY: the caller's contract, and what is taken out of the list has no user any more.
    let id = unsafe {
        if let Some(last) = nodes(local).nth(MOST_STATES - 2)
            && let Some(oldest) = NonNull::new(ptr::replace(&raw mut (*last.as_ptr()).older, ptr::null_mut()))
        {
            drop(Box::from_raw(oldest.as_ptr()));
        }
        let key = KEY.load(Relaxed);
        if key != NO_KEY {
            // Any value but null has the destructor run.
            libc::pthread_setspecific(key, ptr::dangling());
        }
        libc::syscall(libc::SYS_gettid) as u32
    };
    let state =
        ThreadState { lanes: Vec::new(), usual: 0, innermost: None, id, clock: Clock::new(), walker: None };
    let (generation, older) = (forks::generation(), local.states.get().cast());
    let node = NonNull::from(Box::leak(Box::new(Node { is_used: false.into(), generation, older, state })));
    local.states.set(node.as_ptr().cast());
    node
}

const NO_KEY: libc::pthread_key_t = libc::pthread_key_t::MAX;
/// The pthread key whose destructor passes a thread's chunks on. Relaxed, no partner: it is set before any call.
static KEY: AtomicU32 = AtomicU32::new(NO_KEY);

/// Has each thread's chunks passed on when it ends. A call that it makes later still gets a chunk.
pub fn prepare() {
    extern "C" fn retire(_: *mut c_void) {
        // SAFETY: the thread is aside, and none of its calls will go on.
        guarded_aside(|_, _| unsafe {
            let local = Local::get();
            forget_parents(local);
            local.state.store(ptr::null_mut(), Relaxed);
            let mut next = local.states.replace(ptr::null_mut()).cast::<Node>();
            while !next.is_null() {
                let Node { is_used, older, state, .. } = *Box::from_raw(next);
                // A state that was left may end in half a record.
                for Lane { sink, chunk, .. } in state.lanes.into_iter().filter(|_| !is_used.load(Relaxed)) {
                    sink.recycle(chunk);
                }
                next = older;
            }
        });
    }
    let mut key = NO_KEY;
    // SAFETY: `key` is writable, and a preloaded library is never unloaded.
    if unsafe { libc::pthread_key_create(&raw mut key, Some(retire)) } == 0 {
        KEY.store(key, Relaxed);
    }
}

/// A call returns that has no open record on this thread.
#[cold]
pub fn count_stray_return(sink: &Sink) {
    let calls = &Local::get().unrecorded_calls;
    match calls.get().checked_sub(1) {
        Some(rest) => calls.set(rest),
        None => sink.count_loss(Lost::Returns, Cause::Moved),
    }
}
