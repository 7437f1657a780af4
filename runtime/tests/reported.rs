//! Calls whose beginning and end are reported apart, as under XPTI. A panic stands for a C++ exception.

mod common;

use std::cell::Cell;
use std::ffi::{c_char, c_void};
use std::hint::black_box;
use std::panic::{catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard, mpsc};
use std::time::Duration;
use std::{ptr, thread};

use common::{Double, create, register};
use layergen_runtime::attach::xpti::{Dispatcher, Settings};
use layergen_runtime::{Api, Phase, Visitor, control};

struct One;

impl Api for One {
    fn visit(visitor: &mut impl Visitor) {
        visitor.visit::<Double<0>>();
    }
}

/// Without printers, every call is reported as the stand-in.
static DISPATCHER: Dispatcher = Dispatcher::new::<One>(Settings {
    namespace: "one",
    stream: c"calls",
    printers: "none",
    stand_in: c"double",
    schema: "{}",
});

#[repr(C)]
struct Report {
    number: u32,
    name: *const c_char,
    params: *const c_void,
    result: *const u32,
}

/// As Unified Runtime makes a call.
#[inline(never)]
fn reported(driver: &dyn Fn()) {
    let (params, result) = (0u64, 0);
    let mut report =
        Report { number: 1, name: c"f".as_ptr(), params: (&raw const params).cast(), result: ptr::null() };
    // SAFETY: these are a stream's name, and reports of a call on this thread.
    unsafe {
        let stream = DISPATCHER.register_stream(c"calls".as_ptr());
        DISPATCHER.notify(stream, 28, (&raw const report).cast());
        driver();
        report.result = &result;
        DISPATCHER.notify(stream, 29, (&raw const report).cast());
    }
}

thread_local!(static SEEN: Cell<[u32; 2]> = const { Cell::new([0; 2]) });

/// Its callbacks count this thread's prologues and epilogues.
fn enabled_tracer(function: usize) -> *mut c_void {
    extern "C-unwind" fn count<const PHASE: usize>(
        _: *mut *mut u32,
        _: u32,
        _: *mut c_void,
        _: *mut *mut c_void,
    ) {
        let mut seen = SEEN.get();
        seen[PHASE] += 1;
        SEEN.set(seen);
    }
    let tracer = create(0);
    register(tracer, function, Phase::Prologue, Some(count::<0>)).unwrap();
    register(tracer, function, Phase::Epilogue, Some(count::<1>)).unwrap();
    control::set_enabled(tracer, true).unwrap();
    tracer
}

fn destroy(tracer: *mut c_void) {
    control::set_enabled(tracer, false).unwrap();
    control::destroy(tracer).unwrap();
}

/// The tests share one function.
fn take_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap()
}

fn throw() {
    assert!(catch_unwind(|| reported(&|| resume_unwind(Box::new(())))).is_err());
}

/// Leaves the stack in between as it was.
#[inline(never)]
fn further_down<const BYTES: usize>() {
    let gap = std::mem::MaybeUninit::<[u8; BYTES]>::uninit();
    black_box(&gap);
    reported(&|| ());
    black_box(&gap);
}

#[test]
fn after_an_exception_calls_at_any_depth_are_traced() {
    let (_turn, tracer) = (take_turn(), enabled_tracer(0));
    for later in [
        further_down::<0>,
        further_down::<200>,
        further_down::<264>,
        further_down::<400>,
        further_down::<9000>,
    ] {
        SEEN.take();
        throw();
        later();
        assert_eq!(SEEN.take(), [2, 1]);
    }
    throw();
    destroy(tracer);
}

#[test]
fn a_nested_call_is_not_traced_whether_or_not_the_outer_one_is() {
    let (_turn, elsewhere, tracer) = (take_turn(), enabled_tracer(1), Cell::new(ptr::null_mut()));
    reported(&|| {
        tracer.set(enabled_tracer(0));
        reported(&|| ());
    });
    assert_eq!(SEEN.take(), [0, 0]);
    reported(&|| further_down::<100>());
    assert_eq!(SEEN.take(), [1, 1]);
    destroy(tracer.get());
    destroy(elsewhere);
}

#[test]
fn any_number_of_tracers_get_both_callbacks() {
    let (_turn, tracers) = (take_turn(), [0; 20].map(enabled_tracer));
    reported(&|| ());
    assert_eq!(SEEN.take(), [20, 20]);
    tracers.into_iter().for_each(destroy);
}

#[test]
fn a_destroy_waits_for_a_call_in_flight_and_outlasts_one_that_was_left() {
    let (_turn, has_returned) = (take_turn(), &AtomicBool::new(false));
    let ((tell, told), (finish, finished)) = (mpsc::channel(), mpsc::channel::<()>());
    let (first, second) = (enabled_tracer(0), enabled_tracer(0));
    thread::scope(|scope| {
        scope.spawn(move || {
            reported(&|| {
                tell.send(()).unwrap();
                thread::sleep(Duration::from_millis(100));
                has_returned.store(true, SeqCst);
            });
            assert_eq!(SEEN.take(), [2, 2]);
            throw();
            tell.send(()).unwrap();
            _ = finished.recv();
        });
        told.recv().unwrap();
        destroy(first);
        assert!(has_returned.load(SeqCst));
        told.recv().unwrap();
        destroy(second);
        drop(finish);
    });
}
