//! The safe API: closures, their state, and what dropping a tracer does.

mod common;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::channel;
use std::sync::{Arc, Barrier, Mutex};
use std::thread;

use common::{Double, call, double, install};
use layergen_runtime::tool::{Embedded, Tracer};
use layergen_runtime::{Api, Visitor};

#[test]
fn state_goes_from_prologue_to_epilogue_until_the_tracer_is_dropped() {
    install::<0>(double);
    let (sender, seen) = channel();
    let tracer = Tracer::builder()
        .on(
            |call: &Double<0>| format!("got {}", call.value),
            move |_, result, state| sender.send((state, result)).unwrap(),
        )
        .enable(Embedded)
        .unwrap();
    call::<0>(1);
    tracer.set_enabled(false).unwrap();
    call::<0>(2);
    tracer.set_enabled(true).unwrap();
    call::<0>(3);
    drop(tracer);
    assert_eq!(call::<0>(4), 8);
    assert_eq!(Vec::from_iter(seen.try_iter()), [("got 1".into(), 2), ("got 3".into(), 6)]);
    assert_eq!(seen.try_recv(), Err(std::sync::mpsc::TryRecvError::Disconnected), "the closures were freed");
}

#[test]
fn a_rewrite_reaches_the_driver() {
    install::<1>(double);
    // SAFETY: the pointer is to the argument, and any value will do.
    let builder =
        unsafe { Tracer::builder().rewrite::<Double<1>, _, _, _>(|&value| *value += 1, |_, _, ()| {}) };
    let _tracer = builder.enable(Embedded).unwrap();
    assert_eq!(call::<1>(10), 22);
}

#[test]
fn one_pair_of_closures_sees_every_function() {
    struct Two;
    impl Api for Two {
        fn visit(visitor: &mut impl Visitor) {
            visitor.visit::<Double<2>>();
            visitor.visit::<Double<3>>();
        }
    }
    install::<2>(double);
    install::<3>(double);
    let (sender, seen) = channel();
    let _tracer = Tracer::builder()
        .on_all(
            Two,
            |call| format!("{} {:?}", call.name, call.arguments),
            move |_, result, text| sender.send(format!("{text} = {result:?}")).unwrap(),
        )
        .enable(Embedded)
        .unwrap();
    call::<2>(1);
    call::<3>(5);
    let expected = ["double Double { value: 1 } = 2", "double Double { value: 5 } = 10"];
    assert_eq!(Vec::from_iter(seen.try_iter()), expected);
}

#[test]
fn a_panic_stays_in_its_closure() {
    install::<4>(double);
    let (sender, seen) = channel();
    let _tracer = Tracer::builder()
        .on(
            |call: &Double<4>| assert_ne!(call.value, 1),
            move |call, _, ()| {
                sender.send(call.value).unwrap();
                assert_ne!(call.value, 2);
            },
        )
        .enable(Embedded)
        .unwrap();
    assert_eq!([1, 2, 3].map(|value| call::<4>(value)), [2, 4, 6]);
    assert_eq!(Vec::from_iter(seen.try_iter()), [2, 3], "a failed prologue has no epilogue");
}

#[test]
fn a_tracer_dropped_in_its_own_prologue_still_gets_that_epilogue() {
    static TRACER: Mutex<Option<Tracer>> = Mutex::new(None);
    install::<5>(double);
    let (sender, seen) = channel();
    let builder = Tracer::builder().on(
        |_: &Double<5>| drop(TRACER.lock().unwrap().take()),
        move |_, result, ()| sender.send(result).unwrap(),
    );
    *TRACER.lock().unwrap() = Some(builder.enable(Embedded).unwrap());
    call::<5>(1);
    call::<5>(2);
    assert_eq!(Vec::from_iter(seen.try_iter()), [2]);
}

#[test]
fn a_drop_waits_for_another_threads_call() {
    static MEETING: Barrier = Barrier::new(2);
    extern "C-unwind" fn slow(value: u32) -> u32 {
        MEETING.wait();
        // Gives a drop that does not wait the time to show it.
        thread::sleep(std::time::Duration::from_millis(50));
        value
    }
    install::<6>(slow);
    let finished = Arc::new(AtomicBool::new(false));
    let flag = finished.clone();
    let builder = Tracer::builder().on(|_: &Double<6>| (), move |_, _, ()| flag.store(true, SeqCst));
    let tracer = builder.enable(Embedded).unwrap();
    let caller = thread::spawn(|| call::<6>(1));
    MEETING.wait();
    drop(tracer);
    assert!(finished.load(SeqCst));
    caller.join().unwrap();
}

#[test]
fn closures_of_two_apis_share_a_builder() {
    install::<7>(double);
    install::<15>(double);
    let (first, seen) = channel();
    let second = first.clone();
    let _tracer = Tracer::builder()
        .on(|_: &Double<7>| (), move |_, _, ()| first.send("first").unwrap())
        .on(|_: &Double<15>| (), move |_, _, ()| second.send("second").unwrap())
        .enable(Embedded)
        .unwrap();
    call::<7>(1);
    call::<15>(1);
    assert_eq!(Vec::from_iter(seen.try_iter()), ["first", "second"]);
}

#[test]
fn a_payload_that_panics_when_it_is_dropped_stays_inside() {
    struct Bomb;
    impl Drop for Bomb {
        fn drop(&mut self) {
            std::panic::panic_any(Bomb);
        }
    }
    install::<8>(double);
    let explode = |condition| {
        if condition {
            std::panic::panic_any(Bomb);
        }
    };
    let _tracer = Tracer::builder()
        .on(move |call: &Double<8>| explode(call.value == 1), move |call, _, ()| explode(call.value == 2))
        .enable(Embedded)
        .unwrap();
    assert_eq!([1, 2, 3].map(|value| call::<8>(value)), [2, 4, 6]);
}

#[test]
fn the_first_answer_stands_and_every_tracer_sees_it() {
    extern "C-unwind" fn driver(value: u32) -> u32 {
        assert_ne!(value, 13);
        value * 2
    }
    install::<15>(driver);
    let (mut tracers, (sender, seen)) = (Vec::new(), channel());
    // One tracer, a few and many each take another way through the layer.
    for count in 1..=11 {
        let sender = sender.clone();
        let prologue = move |call: &Double<15>| (call.value == 13).then_some(100 * count);
        // SAFETY: any result will do.
        let builder =
            unsafe { Tracer::builder().answer(prologue, move |_, result| sender.send(result).unwrap()) };
        tracers.push(builder.enable(Embedded).unwrap());
        assert_eq!((call::<15>(13), call::<15>(1)), (100, 2));
        assert_eq!(Vec::from_iter(seen.try_iter()), [100, 2].map(|it| vec![it; count as usize]).concat());
    }
}
