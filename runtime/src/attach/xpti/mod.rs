//! Stands in the place of the XPTI framework, to which Unified Runtime reports each call.
//!
//! A call's beginning and end are reported apart, and the runtime may have other functions than the layer.
//! So the arguments are shown only of a function whose name and parameter names the runtime confirms.

mod exports;
mod printers;

use std::ffi::{CStr, c_char, c_void};
use std::ptr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use self::printers::Printers;
use crate::core::function::{Api, Function, Visitor};
use crate::core::lazy::Lazy;
use crate::core::process::REGISTRY;
use crate::core::recording::Recorder;
use crate::core::site::Site;
use crate::core::split::{self, Reporter};
use crate::os::{Library, aside};

const CALL_STREAM: u8 = 1;
const OTHER_STREAMS: u8 = 2;
const BEGIN: u16 = 28;
const END: u16 = 29;
/// Functions with higher numbers are never decoded.
const NUMBERS: usize = 2048;

type Status = u32;

/// A call, as the runtime reports it.
#[repr(C)]
pub struct Report {
    number: u32,
    name: *const c_char,
    params: *mut c_void,
    /// Null as the call begins.
    result: *const Status,
}

/// What the manifest says.
pub struct Settings {
    pub namespace: &'static str,
    pub stream: &'static CStr,
    /// The name of the library with the printers.
    pub printers: &'static str,
    /// The function that stands for those that are not decoded. Its one parameter is their name.
    pub stand_in: &'static CStr,
    pub schema: &'static str,
}

struct Described {
    name: &'static CStr,
    parameters: &'static str,
    site: &'static Site,
}

struct Started {
    /// By `Function::INDEX`.
    functions: Vec<Described>,
    stand_in: Option<usize>,
    recorder: Option<&'static Recorder>,
}

pub struct Dispatcher {
    settings: Settings,
    list: fn() -> Vec<Described>,
    started: Lazy<Started>,
    /// For each of the runtime's numbers: zero until its first call, and then one more than a place in `functions`.
    /// Relaxed, no partner: every thread would store the same.
    places: [AtomicUsize; NUMBERS],
    reporters: [Reporter; NUMBERS],
}

static PRINTERS: Lazy<Option<Printers>> = Lazy::new();

impl Dispatcher {
    pub const fn new<A: Api>(settings: Settings) -> Self {
        let (places, reporters) = ([const { AtomicUsize::new(0) }; _], [const { Reporter::new() }; _]);
        Self { settings, list: list::<A>, started: Lazy::new(), places, reporters }
    }

    fn start(&self) -> &Started {
        self.started.get_or_make(|| {
            aside(|_| {
                Library::keep_own();
                let (functions, recorder) = ((self.list)(), Recorder::find(self.settings.schema, Some(ask)));
                if let Some(recorder) = recorder {
                    for function in &functions {
                        recorder.watch(function.name, function.site);
                    }
                }
                let stand_in = functions.iter().position(|function| function.name == self.settings.stand_in);
                Started { functions, stand_in, recorder }
            })
        })
    }

    /// `xptiRegisterStream`
    ///
    /// # Safety
    /// `name` is null or a C string.
    pub unsafe fn register_stream(&self, name: *const c_char) -> u8 {
        // SAFETY: the caller's contract.
        if name.is_null() || unsafe { CStr::from_ptr(name) } != self.settings.stream {
            return OTHER_STREAMS;
        }
        self.start();
        CALL_STREAM
    }

    /// `xptiCheckTraceEnabled`
    #[inline(always)]
    pub fn is_enabled(&self, stream: u8) -> bool {
        stream == CALL_STREAM
            && (REGISTRY.any_enabled()
                || self.started.get().is_some_and(|started| started.recorder.is_some()))
    }

    /// `xptiNotifySubscribers`
    ///
    /// # Safety
    /// On the stream of calls, `report` is null or the runtime's report of a call on this thread.
    #[inline(always)]
    pub unsafe fn notify(&self, stream: u8, kind: u16, report: *const Report) {
        if stream == CALL_STREAM {
            // SAFETY: the caller's contract.
            unsafe { self.on_report(kind, report) };
        }
    }

    /// `xptiTraceInit`, for when the user has a framework of their own, which then calls `callback`.
    ///
    /// # Safety
    /// `name` is null or a C string, and `callback` passes its last argument to [`Self::on_report`].
    pub unsafe fn subscribe(&self, name: *const c_char, callback: Callback) -> Option<()> {
        // SAFETY: the caller vouches for the name. The framework is loaded, and these are its functions' types.
        unsafe {
            if self.register_stream(name) != CALL_STREAM {
                return None;
            }
            let framework = Library::open_exactly(std::env::var_os("XPTI_FRAMEWORK_DISPATCHER")?)?;
            let stream: unsafe extern "C" fn(*const c_char) -> u8 =
                framework.function(c"xptiRegisterStream")?;
            let register: unsafe extern "C" fn(u8, u16, Callback) -> i32 =
                framework.function(c"xptiRegisterCallback")?;
            for kind in [BEGIN, END] {
                register(stream(name), kind, callback);
            }
        }
        Some(())
    }

    /// # Safety
    /// `report` is null or the runtime's report of a call on this thread.
    #[inline(always)]
    pub unsafe fn on_report(&self, kind: u16, report: *const Report) {
        // SAFETY: the caller's contract.
        let (Some(report), Some(started)) = (unsafe { report.as_ref() }, self.started.get()) else { return };
        let known = self.places.get(report.number as usize).map_or(0, |place| place.load(Relaxed));
        let Some(place) = known.checked_sub(1).or_else(|| aside(|_| self.identify(report, started))) else {
            return;
        };
        let (site, frame) = (started.functions[place].site, report.params.addr());
        let mut name = report.name;
        let mut stand_in_params = &raw mut name;
        let params =
            if Some(place) == started.stand_in { (&raw mut stand_in_params).cast() } else { report.params };
        // SAFETY: the parameters are those of the function at that place, and an end has a result.
        unsafe {
            if kind == BEGIN {
                if REGISTRY.any_enabled() {
                    split::begin::<Status>(
                        site,
                        &self.reporters[report.number as usize % NUMBERS],
                        frame,
                        params,
                    );
                }
                if let Some(recorder) = Recorder::of(site) {
                    (recorder.begin)(recorder, frame, place, params);
                }
            } else if kind == END && !report.result.is_null() {
                if let Some(recorder) = Recorder::of(site) {
                    (recorder.end)(recorder, frame, report.result.cast(), ptr::null());
                }
                split::end(frame, params, report.result.read());
            }
        }
    }

    /// The place of the function that the runtime means, or else the stand-in's.
    #[cold]
    fn identify(&self, report: &Report, started: &Started) -> Option<usize> {
        let Settings { printers, namespace, .. } = &self.settings;
        let Some(known) = self.places.get(report.number as usize) else { return started.stand_in };
        // SAFETY: the runtime passes a string of its own.
        let name = unsafe { CStr::from_ptr(report.name) };
        let printers = PRINTERS.get_or_make(|| Printers::beside(report.name.cast(), printers, namespace));
        let parameters = printers.as_ref().and_then(|printers| printers.parameters(report.number, name));
        let agrees = |function: &Described| {
            function.name == name && Some(function.parameters) == parameters.as_deref()
        };
        let place = started.functions.iter().position(agrees);
        if let (None, Some(recorder)) = (place, started.recorder) {
            recorder.say(match printers {
                Some(_) => "some of this runtime's functions differ from the layer's, so their arguments are not recorded",
                None => "this runtime has no library of printers that could confirm its functions, so no arguments are recorded",
            });
        }
        let place = place.or(started.stand_in)?;
        known.store(place + 1, Relaxed);
        Some(place)
    }
}

/// A subscriber's callback: the kind, two events, an instance and the report.
pub type Callback = unsafe extern "C-unwind" fn(u16, *mut c_void, *mut c_void, u64, *const Report);

fn list<A: Api>() -> Vec<Described> {
    struct List(Vec<Described>);
    impl Visitor for List {
        fn visit<F: Function>(&mut self) {
            self.0.push(Described { name: F::NAME, parameters: F::PARAMETERS, site: F::site() });
        }
    }
    let mut list = List(Vec::new());
    A::visit(&mut list);
    list.0
}

unsafe extern "C" fn ask(ty: *const c_char, value: *const u64, answer: *mut u8, room: usize) -> usize {
    let Some(Some(printers)) = PRINTERS.get() else { return 0 };
    // SAFETY: the recorder passes a type's name and that much room, and asks only about structs of a chain.
    unsafe {
        let ty = CStr::from_ptr(ty).to_string_lossy();
        let text = match value.as_ref() {
            Some(&value) => printers.enumerator(&ty, value as u32),
            None => printers.members(&ty),
        };
        let Some(text) = text.filter(|text| text.len() <= room) else { return 0 };
        answer.copy_from_nonoverlapping(text.as_ptr(), text.len());
        text.len()
    }
}
