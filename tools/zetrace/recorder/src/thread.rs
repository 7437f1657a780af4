//! The path of every call: one record as it begins and one as it returns, with no lock.

use std::cell::{Cell, UnsafeCell};
use std::ffi::c_void;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use ze_tracing::rt::BlockedSignals;
use zetrace_format::layout::{LARGEST_CALL, Tag, integer};
use zetrace_format::loss::Lost;
use zetrace_format::note::{CallId, Note};

use crate::capture::{Capture, Side};
use crate::chunk::{Chunk, Mapping};
use crate::clock::{self, Clock};
use crate::peek::{Peek, Plain};
use crate::plan::{FunctionPlan, Plans};
use crate::process;
use crate::scope::Scope;

struct ThreadState {
    chunk: Option<Chunk>,
    /// `Some` if `chunk` is.
    plans: Option<&'static Plans>,
    /// Apart from `chunk`, since a note may be written in the middle of a call.
    notes: Option<Chunk>,
    /// Zero until the thread first needs it.
    id: u32,
    memory: Peek,
    clock: Clock,
    /// The call that has begun and not returned. Its records are the last in `chunk`.
    open: Option<(&'static FunctionPlan, *mut u8)>,
    latest: Option<CallId>,
}

/// What a `fork` may touch. That can come from a signal handler, while `thread` is in use.
struct Local {
    thread: UnsafeCell<ManuallyDrop<ThreadState>>,
    /// Of the thread's two chunks.
    mappings: Cell<[Option<Mapping>; 2]>,
    /// Whether `thread` is still the parent's. Relaxed, no partner: no other thread uses it.
    is_inherited: AtomicBool,
}

thread_local! {
    // Without a destructor, since programs make calls from their own destructors and `atexit` handlers.
    static LOCAL: Local = const {
        Local {
            thread: UnsafeCell::new(ManuallyDrop::new(ThreadState::new())),
            mappings: Cell::new([None; 2]),
            is_inherited: AtomicBool::new(false),
        }
    };
}

const NO_KEY: libc::pthread_key_t = libc::pthread_key_t::MAX;
/// The pthread key whose destructor passes a thread's chunks on. Relaxed, no partner: it is set before any call.
static KEY: AtomicU32 = AtomicU32::new(NO_KEY);

impl ThreadState {
    const fn new() -> Self {
        Self {
            chunk: None,
            plans: None,
            notes: None,
            id: 0,
            memory: Peek::NOTHING,
            clock: Clock::new(),
            open: None,
            latest: None,
        }
    }

    /// # Safety
    /// No other reference is in use. None outlives a function of this module, and those do not nest.
    #[inline(always)]
    unsafe fn current<'a>() -> &'a mut Self {
        // SAFETY: the caller vouches that this is the only reference; the storage lasts as long as the thread.
        let (local, thread) = unsafe {
            let local = &*LOCAL.with(std::ptr::from_ref);
            (local, &mut **local.thread.get())
        };
        if local.is_inherited.load(Relaxed) {
            thread.start_over();
        }
        thread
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
    fn change_chunks(&mut self, change: impl FnOnce(&mut Self)) {
        let _signals = BlockedSignals::new();
        change(self);
        let mappings = [&self.chunk, &self.notes].map(|chunk| chunk.as_ref().map(Chunk::mapping));
        LOCAL.with(|local| local.mappings.set(mappings));
    }

    fn identify(&mut self) {
        if self.id != 0 {
            return;
        }
        // Asking for the stack's place allocates, and on the main thread reads a file.
        let (_scope, _signals) = (Scope::enter(), BlockedSignals::new());
        // SAFETY: it has no precondition.
        self.id = unsafe { libc::syscall(libc::SYS_gettid) } as u32;
        self.memory = Peek::for_this_thread(self.id);
        let key = KEY.load(Relaxed);
        if key != NO_KEY {
            // SAFETY: the key is valid. Any value but null has the destructor run.
            unsafe { libc::pthread_setspecific(key, std::ptr::dangling()) };
        }
    }

    /// Replaces the chunk for calls or the one for notes, or counts one record as lost.
    #[cold]
    fn make_room(&mut self, what: Lost, needed: usize) {
        let _scope = Scope::enter();
        self.change_chunks(|thread| {
            // After a `fork` in a handler, the chunk would be dropped with the parent's state.
            if LOCAL.with(|local| local.is_inherited.load(Relaxed)) {
                thread.start_over();
            }
            thread.identify();
            let chunk = if what == Lost::Calls { &mut thread.chunk } else { &mut thread.notes };
            let previous = chunk.take().map_or(0, |chunk| chunk.size());
            match process::new_chunk(previous, needed) {
                Ok(new) => (*chunk, thread.plans) = (Some(new), Plans::get()),
                Err(cause) => process::count_loss(what, cause),
            }
        });
    }
}

/// Records that a call begins.
///
/// # Safety
/// `params` points to each argument of the layer's function number `index`.
pub(crate) unsafe fn begin(index: usize, params: *const *const u8) {
    // SAFETY: the layer does not trace a call that is made inside a callback.
    let thread = unsafe { ThreadState::current() };
    (thread.open, thread.latest) = (None, None);
    if thread.chunk.as_ref().is_none_or(|chunk| chunk.room() < LARGEST_CALL) {
        thread.make_room(Lost::Calls, LARGEST_CALL);
    }
    let (Some(chunk), Some(plans)) = (&mut thread.chunk, thread.plans) else { return };
    let Some(plan) = plans.function(index) else { return };
    chunk.prefetch();
    let (call, start) = (chunk.cursor(), thread.clock.read());
    // SAFETY: the chunk has room for a whole call, and the plan has the size of each argument.
    unsafe {
        chunk.put(Tag::TIME, start);
        chunk.put(Tag::AFTER_TIME, thread.id);
        let mut length = Tag::PAYLOAD;
        for (place, &size) in plan.sizes.iter().enumerate() {
            let argument = params.add(place).read();
            match size {
                8 => chunk.put(length, argument.cast::<MaybeUninit<u64>>().read_unaligned()),
                4 => chunk.put(length, argument.cast::<MaybeUninit<u32>>().read_unaligned()),
                _ => call.add(length).copy_from_nonoverlapping(argument, size),
            }
            length += size;
        }
        chunk.commit(Tag::Call { function: plan.number }, length, 0);
        if !plan.inputs.is_empty() {
            Capture::new(plans, thread.memory, chunk, call, Side::Inputs).arguments(&plan.inputs);
        }
    }
    thread.open = Some((plan, call));
    thread.latest = Some(CallId { thread: thread.id, function: plan.number, start });
}

/// Records that the call returns.
///
/// # Safety
/// `result` is that of the call that this thread last began.
#[inline(always)]
pub(crate) unsafe fn end<R: Copy>(result: R) {
    // SAFETY: as in `begin`.
    let thread = unsafe { ThreadState::current() };
    let (Some((plan, call)), Some(chunk), Some(plans)) =
        (thread.open.take(), &mut thread.chunk, thread.plans)
    else {
        return;
    };
    // SAFETY: inputs take at most half of the room for a call. A status has no padding.
    unsafe {
        chunk.put(Tag::TIME, thread.clock.read());
        chunk.put(Tag::AFTER_TIME, result);
        chunk.commit(Tag::Return, Tag::AFTER_TIME + size_of::<R>(), 0);
        let status = || integer(std::slice::from_raw_parts((&raw const result).cast(), size_of::<R>()));
        if !plan.outputs.is_empty() && plan.returns_status && status() == 0 {
            Capture::new(plans, thread.memory, chunk, call, Side::Outputs).arguments(&plan.outputs);
        }
    }
}

/// The call that this thread's callbacks are running for, unless it is not being recorded.
pub(crate) fn current_call() -> Option<CallId> {
    // SAFETY: other tracers' callbacks run between ours, not inside them.
    unsafe { ThreadState::current() }.latest
}

/// Whether a recorded call has begun on this thread, and has not returned.
pub(crate) fn is_in_call() -> bool {
    // SAFETY: the reference ends here.
    unsafe { ThreadState::current() }.open.is_some()
}

/// Reads a value of the program's, if it is there.
pub(crate) fn peek<T: Plain>(address: *const T) -> Option<T> {
    memory().read(address)
}

/// This thread's way to read the program's memory.
pub(crate) fn memory() -> Peek {
    // SAFETY: the reference ends here.
    let thread = unsafe { ThreadState::current() };
    thread.identify();
    thread.memory
}

/// Records a note, during a call or outside one.
pub(crate) fn write_note(note: &Note<'_>) {
    let Ok(length) = postcard::experimental::serialized_size(note) else { return };
    // SAFETY: nothing below calls back into this module.
    let thread = unsafe { ThreadState::current() };
    let needed = (Tag::PAYLOAD + length).next_multiple_of(Tag::SIZE);
    if thread.notes.as_ref().is_none_or(|chunk| chunk.room() < needed) {
        thread.make_room(Lost::Notes, needed);
    }
    let Some(chunk) = &mut thread.notes else { return };
    // SAFETY: the chunk has room for `needed` bytes, which only this thread writes.
    unsafe {
        chunk.put(Tag::TIME, clock::now());
        chunk.put(Tag::AFTER_TIME, length as u32);
        _ = postcard::to_slice(
            note,
            std::slice::from_raw_parts_mut(chunk.cursor().add(Tag::PAYLOAD), length),
        );
        chunk.commit(Tag::Note, Tag::PAYLOAD, length);
    }
}

/// Notes that a call begins which is not recorded.
pub(crate) fn pass_over() {
    // SAFETY: as in `begin`.
    unsafe { ThreadState::current() }.latest = None;
}

/// In a forked child: the chunks and the call in progress are the parent's.
pub(crate) fn forget() {
    LOCAL.with(|local| {
        for mapping in local.mappings.get().into_iter().flatten() {
            // SAFETY: the thread holds these chunks.
            unsafe { mapping.detach() };
        }
        local.is_inherited.store(true, Relaxed);
    });
}

/// Has each thread's chunks passed on when it ends. A call that it makes later still gets a chunk.
pub(crate) fn prepare() {
    extern "C" fn retire(_: *mut c_void) {
        // SAFETY: a thread's destructors run outside any callback.
        unsafe { ThreadState::current() }.change_chunks(|thread| {
            (thread.id, thread.open) = (0, None);
            for chunk in [thread.notes.take(), thread.chunk.take()].into_iter().flatten() {
                process::recycle(chunk);
            }
        });
    }
    let mut key = NO_KEY;
    // SAFETY: `key` is writable, and a preloaded library is never unloaded.
    if unsafe { libc::pthread_key_create(&raw mut key, Some(retire)) } == 0 {
        KEY.store(key, Relaxed);
    }
}
