//! What a thread writes to. The records of one call lie together, so each call in progress needs a chunk of its own.

use std::cell::{Cell, UnsafeCell};
use std::ffi::c_void;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ops::{Deref, DerefMut};
use std::ptr;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, compiler_fence};

use ze_tracing::rt::BlockedSignals;
use zetrace_format::layout::LARGEST_CALL;
use zetrace_format::loss::{Cause, Lost};
use zetrace_format::record::Tag;
use zetrace_format::remark::{self, Remark};

use super::chunk::{Chunk, Mapping};
use super::folds::Folds;
use super::sink::Sink;
use crate::os::clock::{self, Clock};
use crate::os::heap;
use crate::os::peek::Peek;
use crate::os::scope::Scope;

/// The most calls that a thread may have in progress.
const DEEPEST: u32 = 64;
const ROOM_FOR_NAME: usize = 64;

pub struct ThreadState {
    pub lanes: Vec<Lane>,
    /// How many lanes have a call in progress.
    pub depth: u32,
    /// Zero until the thread first needs it.
    pub id: u32,
    pub memory: Peek,
    pub clock: Clock,
}

pub struct Lane {
    pub sink: &'static Sink,
    pub content: Content,
    pub chunk: Chunk,
    /// The call that has begun and not returned. Its records are the last in `chunk`.
    pub open: Option<OpenCall>,
    pub folds: Folds,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content {
    Calls,
    Notes,
}

impl Content {
    fn capacity(self, needed: usize) -> usize {
        if self == Self::Calls { LARGEST_CALL } else { needed }
    }
}

#[derive(Clone, Copy)]
pub struct OpenCall {
    /// Its place in the schema.
    pub function: u16,
    pub record: *mut u8,
    pub frame: usize,
    pub start: u64,
    /// Whether it has a short record, and needs nothing more if it returns zero.
    pub may_end_quickly: bool,
    /// Whether its stack is taken as it begins.
    pub has_stack: bool,
}

/// Of a fiber's stack or a signal handler's, nothing is known.
fn is_unwound(earlier: usize, now: usize, stack: Peek) -> bool {
    earlier <= now && stack.is_own_stack(earlier) && stack.is_own_stack(now)
}

/// What a signal handler, or a `fork` in one, may touch while `thread` is in use.
/// Its atomics are Relaxed and have no partner, since no other thread uses them.
struct Local {
    thread: UnsafeCell<ManuallyDrop<ThreadState>>,
    /// The frame that is using `thread`, or zero.
    user: AtomicUsize,
    stack: Cell<Peek>,
    /// Of the lanes' chunks.
    mappings: Cell<ManuallyDrop<Vec<Mapping>>>,
    /// Whether `thread` is still the parent's.
    is_inherited: AtomicBool,
}

thread_local! {
    // Without a destructor, since programs make calls from their own destructors and `atexit` handlers.
    static LOCAL: Local = const {
        Local {
            thread: UnsafeCell::new(ManuallyDrop::new(ThreadState::new())),
            user: AtomicUsize::new(0),
            stack: Cell::new(Peek::NOTHING),
            mappings: Cell::new(ManuallyDrop::new(Vec::new())),
            is_inherited: AtomicBool::new(false),
        }
    };
}

impl Local {
    #[inline(always)]
    fn get() -> &'static Self {
        // SAFETY: the storage lasts as long as the thread, which a `Local` cannot leave.
        unsafe { &*LOCAL.with(ptr::from_ref) }
    }

    /// For a caller that has found no user.
    #[inline(always)]
    fn take(&'static self, frame: usize) -> Entered {
        self.user.store(frame, Relaxed);
        // For a signal handler's `enter`.
        compiler_fence(SeqCst);
        Entered(self)
    }
}

#[inline(always)]
fn frame_address() -> usize {
    let marker = MaybeUninit::<u8>::uninit();
    marker.as_ptr().addr()
}

/// The only way to this thread's state, for as long as it lives.
pub struct Entered(&'static Local);

impl Deref for Entered {
    type Target = ThreadState;

    #[inline(always)]
    fn deref(&self) -> &ThreadState {
        // SAFETY: `user` keeps anything else from making an `Entered`.
        unsafe { &*self.0.thread.get() }
    }
}

impl DerefMut for Entered {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut ThreadState {
        // SAFETY: as in `deref`.
        unsafe { &mut *self.0.thread.get() }
    }
}

impl Drop for Entered {
    #[inline(always)]
    fn drop(&mut self) {
        // For a signal handler's `enter`.
        compiler_fence(SeqCst);
        self.0.user.store(0, Relaxed);
    }
}

const NO_KEY: libc::pthread_key_t = libc::pthread_key_t::MAX;
/// The pthread key whose destructor passes a thread's chunks on. Relaxed, no partner: it is set before any call.
static KEY: AtomicU32 = AtomicU32::new(NO_KEY);

impl ThreadState {
    const fn new() -> Self {
        Self { lanes: Vec::new(), depth: 0, id: 0, memory: Peek::NOTHING, clock: Clock::new() }
    }

    /// `None` in a signal handler that has interrupted the state's user.
    #[inline(always)]
    pub fn enter() -> Option<Entered> {
        let (local, frame) = (Local::get(), frame_address());
        let user = local.user.load(Relaxed);
        if user != 0 && !is_unwound(user, frame, local.stack.get()) {
            return None;
        }
        let mut thread = local.take(frame);
        if local.is_inherited.load(Relaxed) {
            thread.start_over();
        }
        Some(thread)
    }

    /// As [`Self::enter`], but also `None` after a `longjmp` out of the recorder, or a `fork`.
    #[inline(always)]
    pub fn enter_if_idle() -> Option<Entered> {
        let local = Local::get();
        if local.user.load(Relaxed) != 0 {
            return None;
        }
        let thread = local.take(frame_address());
        if local.is_inherited.load(Relaxed) { None } else { Some(thread) }
    }

    #[cold]
    fn start_over(&mut self) {
        let _scope = Scope::enter();
        self.change_chunks(|thread| {
            *thread = Self::new();
            LOCAL.with(|local| local.is_inherited.store(false, Relaxed));
        });
    }

    /// Runs `change` with signals blocked, so that a `fork` in a handler finds `mappings` true.
    fn change_chunks<T>(&mut self, change: impl FnOnce(&mut Self) -> T) -> T {
        let _signals = BlockedSignals::new();
        let outcome = change(self);
        let mappings = self.lanes.iter().map(|lane| lane.chunk.mapping()).collect();
        drop(ManuallyDrop::into_inner(
            LOCAL.with(|local| local.mappings.replace(ManuallyDrop::new(mappings))),
        ));
        outcome
    }

    pub fn identify(&mut self) {
        if self.id != 0 {
            return;
        }
        // Asking for the stack's place allocates, and on the main thread reads a file.
        let (_scope, _signals) = (Scope::enter(), BlockedSignals::new());
        // SAFETY: it has no precondition.
        self.id = unsafe { libc::syscall(libc::SYS_gettid) } as u32;
        self.memory = Peek::for_this_thread(self.id);
        LOCAL.with(|local| local.stack.set(self.memory));
        let key = KEY.load(Relaxed);
        if key != NO_KEY {
            // SAFETY: the key is valid. Any value but null has the destructor run.
            unsafe { libc::pthread_setspecific(key, ptr::dangling()) };
        }
    }

    /// Frees the lanes of the calls that an exception or a `longjmp` has left, on its way to this frame.
    pub fn abandon_within(&mut self, frame: usize) {
        for lane in &mut self.lanes {
            if lane.open.take_if(|open| is_unwound(open.frame, frame, self.memory)).is_some() {
                self.depth -= 1;
            }
        }
    }

    /// The place of a free lane whose chunk has room for `needed` bytes. One for calls also has the capacity
    /// for the largest call. Without such a lane, a record is counted as lost.
    #[inline(always)]
    pub fn lane(&mut self, sink: &'static Sink, content: Content, needed: usize) -> Option<usize> {
        let suffices = |chunk: &Chunk| chunk.room() >= needed && chunk.capacity() >= content.capacity(needed);
        match self.free_lane(sink, content) {
            Some(place) if suffices(&self.lanes[place].chunk) => Some(place),
            _ => self.make_room_or_count_loss(sink, content, needed),
        }
    }

    #[cold]
    fn make_room_or_count_loss(
        &mut self,
        sink: &'static Sink,
        content: Content,
        needed: usize,
    ) -> Option<usize> {
        let _scope = Scope::enter();
        let what = if content == Content::Calls { Lost::Calls } else { Lost::Notes };
        let outcome = heap::prepare()
            .and_then(|()| self.change_chunks(|thread| thread.make_room(sink, content, needed)));
        outcome.inspect_err(|&cause| sink.count_loss(what, cause)).ok()
    }

    #[inline(always)]
    fn free_lane(&self, sink: &Sink, content: Content) -> Option<usize> {
        self.lanes
            .iter()
            .position(|lane| ptr::eq(lane.sink, sink) && lane.content == content && lane.open.is_none())
    }

    fn make_room(&mut self, sink: &'static Sink, content: Content, needed: usize) -> Result<usize, Cause> {
        // After a `fork` in a handler, the chunk would be dropped with the parent's state.
        if LOCAL.with(|local| local.is_inherited.load(Relaxed)) {
            self.start_over();
        }
        if content == Content::Calls && self.depth >= DEEPEST {
            return Err(Cause::Nested);
        }
        self.identify();
        let free = self.free_lane(sink, content);
        if let Some(place) = free
            && self.lanes[place].chunk.capacity() >= content.capacity(needed)
        {
            return sink.reserve_rest(&mut self.lanes[place].chunk).map(|()| place);
        }
        let place = free.unwrap_or(self.lanes.len());
        let previous = free.map_or(0, |full| self.lanes.remove(full).chunk.size());
        let mut chunk =
            sink.new_chunk(previous, content.capacity(needed) + ROOM_FOR_NAME, needed + ROOM_FOR_NAME)?;
        if content == Content::Calls {
            write_name(&mut chunk, self.id);
        }
        self.lanes.insert(place, Lane { sink, content, chunk, open: None, folds: Folds::default() });
        Ok(place)
    }
}

/// At each new chunk, since a thread may change its name.
fn write_name(chunk: &mut Chunk, id: u32) {
    let mut name = [0u8; 16];
    // SAFETY: a thread's name takes no more than this.
    unsafe { libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr()) };
    let name = name.split(|&byte| byte == 0).next().unwrap_or_default();
    chunk.append(Tag::Later { kind: remark::KIND }, clock::now(), &Remark::Thread { id, name });
}

/// In a forked child: the chunks and the calls in progress are the parent's.
pub fn forget() {
    LOCAL.with(|local| {
        // The list is left to leak, since the program's `free` may not work yet.
        for mapping in local.mappings.take().iter() {
            // SAFETY: the thread holds these chunks.
            unsafe { mapping.detach() };
        }
        local.is_inherited.store(true, Relaxed);
    });
}

/// Has each thread's chunks passed on when it ends. A call that it makes later still gets a chunk.
pub fn prepare() {
    extern "C" fn retire(_: *mut c_void) {
        let Some(mut thread) = ThreadState::enter() else { return };
        thread.change_chunks(|thread| {
            (thread.id, thread.depth) = (0, 0);
            for Lane { sink, chunk, .. } in std::mem::take(&mut thread.lanes) {
                sink.recycle(chunk);
            }
        });
    }
    let mut key = NO_KEY;
    // SAFETY: `key` is writable, and a preloaded library is never unloaded.
    if unsafe { libc::pthread_key_create(&raw mut key, Some(retire)) } == 0 {
        KEY.store(key, Relaxed);
    }
}
