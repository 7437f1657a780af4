//! Traces a variadic function, which no wrapper in Rust could pass on. Tracers and the recorder see its fixed arguments.

use std::ffi::c_void;
use std::ptr;

use super::stub::Stub;
use crate::core::function::Variadic;
use crate::core::process::REGISTRY;
use crate::core::recording::Recorder;
use crate::core::split::{self, Reporter};
use crate::os::passage::{Arguments, Passage, Results, Room};
use crate::os::{Class, KeptErrno, aside};

/// The generator refuses more.
const MOST_FIXED: usize = 15;

pub(super) static PASSAGE: Passage = Passage { begin, end };

/// A copy of the fixed arguments, which the function may change in their places.
struct Fixed {
    values: [u64; MOST_FIXED],
    params: [*mut u64; MOST_FIXED],
    has_tracers: bool,
}

const _: () = assert!(size_of::<Fixed>() <= size_of::<Room>());

unsafe fn begin(context: *const (), arguments: *mut Arguments, room: Option<&mut Room>) -> usize {
    static REPORTER: Reporter = Reporter::new();
    // SAFETY: the stub has jumped to the passage, so it has a variadic function, whose arguments these are.
    // A callback's integer result is read from a register, and so may be given at any width.
    unsafe {
        let stub = &*context.cast::<Stub>();
        let function = stub.function().unwrap_unchecked();
        let Variadic { fixed: classes, result } = function.variadic.unwrap_unchecked();
        let (recorder, frame) = (Recorder::of(function.site), Arguments::frame(arguments));
        let Some(room) = room else {
            if let Some(recorder) = recorder {
                aside(|_| {
                    recorder.say("too many variadic calls never returned, so later ones are not recorded")
                });
            }
            return stub.next();
        };
        let fixed = room.as_mut_ptr().cast::<Fixed>();
        let params = (&raw mut (*fixed).params).cast::<c_void>();
        for (at, place) in Arguments::places(arguments, classes).enumerate() {
            ((*fixed).values[at], (*fixed).params[at]) = (place.read(), &raw mut (*fixed).values[at]);
        }
        (*fixed).has_tracers = REGISTRY.any_enabled();
        if (*fixed).has_tracers {
            let _errno = KeptErrno::new();
            match result {
                None => split::begin::<()>(function.site, &REPORTER, frame, params),
                Some(Class::Integer) => split::begin::<u64>(function.site, &REPORTER, frame, params),
                Some(Class::Float) => split::begin::<f64>(function.site, &REPORTER, frame, params),
            }
            for (at, place) in Arguments::places(arguments, classes).enumerate() {
                place.write((*fixed).values[at]);
            }
        }
        if let Some(recorder) = recorder {
            (recorder.begin)(recorder, frame, function.index, params);
        }
        stub.next()
    }
}

unsafe fn end(context: *const (), frame: usize, results: &Results, room: &mut Room) {
    // SAFETY: as in `begin`, which has filled the room.
    unsafe {
        let function = (*context.cast::<Stub>()).function().unwrap_unchecked();
        let (class, fixed) = (function.variadic.unwrap_unchecked().result, room.as_mut_ptr().cast::<Fixed>());
        if let Some(recorder) = Recorder::of(function.site) {
            let bits = if class == Some(Class::Float) { results.float.to_bits() } else { results.integer };
            (recorder.end)(recorder, frame, (&raw const bits).cast(), ptr::null());
        }
        if (*fixed).has_tracers {
            let (_errno, params) = (KeptErrno::new(), (&raw mut (*fixed).params).cast());
            match class {
                None => split::end(frame, params, ()),
                Some(Class::Integer) => split::end(frame, params, results.integer),
                Some(Class::Float) => split::end(frame, params, results.float),
            }
        }
    }
}
