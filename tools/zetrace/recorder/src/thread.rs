//! The path of every call: one record as it begins and one as it returns, with no lock.

use std::cell::UnsafeCell;
use std::ffi::c_void;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::sync::OnceLock;

use zetrace_format::layout::{LARGEST_CALL, Tag, integer};
use zetrace_format::note::{CallId, Note};

use crate::capture::{Capture, Side};
use crate::chunk::Chunk;
use crate::clock::{self, Clock};
use crate::peek::{Peek, Plain};
use crate::plan::{FunctionPlan, Plans};
use crate::process::Process;
use crate::scope::Scope;

struct Thread {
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

thread_local! {
    // Without a destructor, since programs make calls from their own destructors and `atexit` handlers.
    static THREAD: UnsafeCell<ManuallyDrop<Thread>> = const { UnsafeCell::new(ManuallyDrop::new(Thread::new())) };
}

impl Thread {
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
        // SAFETY: the caller's contract; the storage lasts as long as the thread.
        unsafe { &mut *THREAD.with(UnsafeCell::get) }
    }

    fn identify(&mut self) {
        if self.id == 0 {
            // SAFETY: it has no precondition.
            self.id = unsafe { libc::syscall(libc::SYS_gettid) } as u32;
            self.memory = Peek::for_this_thread(self.id);
            retire_at_exit();
        }
    }

    #[cold]
    fn make_room(&mut self) {
        let _scope = Scope::enter();
        let Some(process) = Process::get() else { return };
        self.identify();
        self.plans = Some(process.plans);
        process.renew(&mut self.chunk, LARGEST_CALL);
    }
}

/// Records that a call begins.
///
/// # Safety
/// `params` points to each argument of the layer's function number `index`.
pub(crate) unsafe fn begin(index: usize, params: *const *const u8) {
    // SAFETY: the layer does not trace a call that is made inside a callback.
    let thread = unsafe { Thread::current() };
    (thread.open, thread.latest) = (None, None);
    if thread.chunk.as_ref().is_none_or(|chunk| chunk.room() < LARGEST_CALL) {
        thread.make_room();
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
    let thread = unsafe { Thread::current() };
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
    unsafe { Thread::current() }.latest
}

/// Reads a value of the program's, if it is there.
pub(crate) fn peek<T: Plain>(address: *const T) -> Option<T> {
    memory().read(address)
}

/// This thread's way to read the program's memory.
pub(crate) fn memory() -> Peek {
    // SAFETY: the reference ends here.
    let thread = unsafe { Thread::current() };
    thread.identify();
    thread.memory
}

/// Records a note, during a call or outside one.
pub(crate) fn write_note(note: &Note<'_>) {
    let _scope = Scope::enter();
    let (Some(process), Ok(bytes)) = (Process::get(), postcard::to_allocvec(note)) else { return };
    // SAFETY: nothing below calls back into this module.
    let thread = unsafe { Thread::current() };
    let needed = (Tag::PAYLOAD + bytes.len()).next_multiple_of(Tag::SIZE);
    if thread.notes.as_ref().is_none_or(|chunk| chunk.room() < needed) {
        thread.identify();
        process.renew(&mut thread.notes, needed);
    }
    let Some(chunk) = &mut thread.notes else { return };
    // SAFETY: the chunk has room for `needed` bytes.
    unsafe {
        chunk.put(Tag::TIME, clock::now());
        chunk.put(Tag::AFTER_TIME, bytes.len() as u32);
        chunk.cursor().add(Tag::PAYLOAD).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        chunk.commit(Tag::Note, Tag::PAYLOAD, bytes.len());
    }
}

/// Notes that a call begins which is not recorded.
pub(crate) fn pass_over() {
    // SAFETY: as in `begin`.
    unsafe { Thread::current() }.latest = None;
}

/// In a forked child: the chunk and the call in progress are the parent's.
pub(crate) fn forget() {
    // SAFETY: nothing in this module forks.
    *unsafe { Thread::current() } = Thread::new();
}

/// Has this thread's chunk passed on when it ends. A call that is made later still asks again.
fn retire_at_exit() {
    extern "C" fn retire(_: *mut c_void) {
        // SAFETY: a thread's destructors run outside any callback.
        let thread = unsafe { Thread::current() };
        thread.plans = None;
        thread.id = 0;
        for chunk in [thread.chunk.take(), thread.notes.take()].into_iter().flatten() {
            if let Some(process) = Process::get() {
                process.recycle(chunk);
            }
        }
    }
    static KEY: OnceLock<Option<libc::pthread_key_t>> = OnceLock::new();
    let mut key = 0;
    // SAFETY: `key` is writable, and a preloaded library is never unloaded.
    let create = || (unsafe { libc::pthread_key_create(&raw mut key, Some(retire)) } == 0).then_some(key);
    if let Some(key) = *KEY.get_or_init(create) {
        // SAFETY: the key is valid. Any value but null has the destructor run.
        unsafe { libc::pthread_setspecific(key, std::ptr::dangling()) };
    }
}
