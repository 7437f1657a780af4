//! What a traced call does, and that it allocates nothing.

mod common;

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::panic::{catch_unwind, resume_unwind};
use std::ptr;
use std::sync::Barrier;
use std::thread;

use common::{Callback, call, create, double, install, register};
use layergen_runtime::{Phase, control};

#[derive(Debug, PartialEq)]
enum Step {
    Prologue { tracer: usize, result: u32, instance: usize },
    Driver,
    Epilogue { tracer: usize, result: u32, instance: usize },
}

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
    static STEPS: RefCell<Vec<Step>> = const { RefCell::new(Vec::new()) };
}

struct Counting;

// SAFETY: the system allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's contract.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn note(step: Step) {
    STEPS.with_borrow_mut(|steps| steps.push(step));
}

unsafe extern "C-unwind" fn prologue(
    _: *mut *mut u32,
    result: u32,
    user: *mut c_void,
    own: *mut *mut c_void,
) {
    // SAFETY: the instance data is this callback's to use.
    let instance = unsafe { own.replace(ptr::without_provenance_mut(user.addr() + 1000)) }.addr();
    note(Step::Prologue { tracer: user.addr(), result, instance });
}

unsafe extern "C-unwind" fn epilogue(
    _: *mut *mut u32,
    result: u32,
    user: *mut c_void,
    own: *mut *mut c_void,
) {
    // SAFETY: the instance data is this callback's to use.
    note(Step::Epilogue { tracer: user.addr(), result, instance: unsafe { *own }.addr() });
}

extern "C-unwind" fn noting_driver(value: u32) -> u32 {
    note(Step::Driver);
    double(value)
}

fn enabled_tracer(label: usize, function: usize, prologue: Callback) -> *mut c_void {
    let tracer = create(label);
    register(tracer, function, Phase::Prologue, Some(prologue)).unwrap();
    register(tracer, function, Phase::Epilogue, Some(epilogue)).unwrap();
    control::set_enabled(tracer, true).unwrap();
    tracer
}

fn steps_of(tracers: usize, result: u32) -> Vec<Step> {
    let prologues = (0..tracers).map(|tracer| Step::Prologue { tracer, result: 0, instance: 0 });
    let epilogues = (0..tracers).map(|tracer| Step::Epilogue { tracer, result, instance: tracer + 1000 });
    prologues.chain([Step::Driver]).chain(epilogues).collect()
}

#[test]
fn any_number_of_tracers_run_in_order_and_nothing_is_allocated() {
    install::<0>(noting_driver);
    for tracers in 0..=300 {
        let before = ALLOCATIONS.get();
        STEPS.set(Vec::with_capacity(2 * tracers + 1));
        assert_eq!(ALLOCATIONS.get(), before + 1, "the allocator counts");
        assert_eq!(call::<0>(21), 42);
        assert_eq!(ALLOCATIONS.get(), before + 1, "a call allocated, with {tracers} tracers");
        assert_eq!(STEPS.take(), steps_of(tracers, 42));
        enabled_tracer(tracers, 0, prologue);
    }
}

#[test]
fn calls_from_a_callback_or_the_driver_go_untraced() {
    unsafe extern "C-unwind" fn calling(p: *mut *mut u32, r: u32, user: *mut c_void, own: *mut *mut c_void) {
        assert_eq!(call::<2>(4), 8);
        // SAFETY: the arguments are a callback's.
        unsafe { prologue(p, r, user, own) }
    }
    install::<2>(double);
    enabled_tracer(7, 2, prologue);

    install::<1>(call::<2>);
    assert_eq!(call::<1>(1), 2);
    assert_eq!(STEPS.take(), [], "the outer call has no subscriber, but still holds the guard");

    install::<6>(noting_driver);
    enabled_tracer(0, 6, calling);
    assert_eq!(call::<6>(1), 2);
    assert_eq!(STEPS.take(), steps_of(1, 2));
}

#[test]
fn a_missing_driver_function_gives_the_failure_value_and_no_callback() {
    assert_eq!(call::<3>(1), u32::MAX);
    enabled_tracer(0, 3, prologue);
    assert_eq!(call::<3>(1), u32::MAX);
    assert_eq!(STEPS.take(), []);
}

#[test]
fn unwinding_releases_the_guard_and_the_list() {
    extern "C-unwind" fn failing(value: u32) -> u32 {
        if value == 0 { resume_unwind(Box::new("zero")) } else { noting_driver(value) }
    }
    install::<4>(failing);
    let mut tracers = Vec::new();
    for count in 1..=20 {
        tracers.push(enabled_tracer(count - 1, 4, prologue));
        STEPS.take();
        assert_eq!(call::<4>(3), 6);
        assert_eq!(STEPS.take(), steps_of(count, 6));
        assert_eq!(catch_unwind(|| call::<4>(0)).unwrap_err().downcast_ref(), Some(&"zero"));
    }
    for tracer in tracers {
        control::set_enabled(tracer, false).unwrap();
        control::destroy(tracer).unwrap();
    }
}

#[test]
fn more_threads_than_there_are_homes_or_slots_at_first_are_in_a_call_at_once() {
    const THREADS: usize = 300;
    static ALL_INSIDE: Barrier = Barrier::new(THREADS);
    extern "C-unwind" fn meeting(value: u32) -> u32 {
        ALL_INSIDE.wait();
        noting_driver(value)
    }
    install::<5>(meeting);
    enabled_tracer(0, 5, prologue);
    thread::scope(|scope| {
        for _ in 0..THREADS {
            scope.spawn(|| assert_eq!((call::<5>(5), STEPS.take()), (10, steps_of(1, 10))));
        }
    });
}
