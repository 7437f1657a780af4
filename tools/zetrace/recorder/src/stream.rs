//! The calls of a process to one API, which go to one file, and the C interface through which a layer sends them.

use std::ffi::{CStr, c_char, c_void};
use std::sync::atomic::AtomicPtr;
use std::{iter, ptr, slice};

use once_cell::race::OnceBox;
use serde::Deserialize;
use ze_tracing::rt::Library;
use ze_tracing::rt::recording::{Accept, Ask, Offer, Recorder};
use zetrace_format::decode;
use zetrace_format::origin::Api;

use crate::plan::Plans;
use crate::process::ProcessState;
use crate::run::RunSettings;
use crate::scope::Scope;
use crate::{heap, opencl, quick};

/// Lasts as long as the process, and a forked child keeps it.
#[repr(C)]
pub(crate) struct Stream {
    /// First, so that the pointer which a layer passes leads to the whole stream.
    recorder: Recorder,
    /// `None` for Level Zero.
    pub layer: Option<Layer>,
    /// Not a `OnceLock`, which a fork could find locked.
    plans: OnceBox<Plans>,
    /// Null or a leaked box.
    pub process: AtomicPtr<ProcessState>,
    next: OnceBox<Self>,
}

/// What a layer has said of itself.
pub(crate) struct Layer {
    pub api: String,
    pub schema: &'static [u8],
    pub ask: Option<Ask>,
}

/// The first in the list of streams.
pub(crate) static LEVEL_ZERO: Stream = Stream::new(None);

impl Stream {
    const fn new(layer: Option<Layer>) -> Self {
        Self {
            recorder: Recorder { wants, begin, end, tell, interpose },
            layer,
            plans: OnceBox::new(),
            process: AtomicPtr::new(ptr::null_mut()),
            next: OnceBox::new(),
        }
    }

    pub fn all() -> impl Iterator<Item = &'static Self> {
        iter::successors(Some(&LEVEL_ZERO), |stream| stream.next.get())
    }

    pub fn api(&self) -> &str {
        self.layer.as_ref().map_or(Api::LevelZero.name(), |layer| &layer.api)
    }

    /// `None` if the layer's schema cannot be read.
    pub fn plans(&self) -> Option<&Plans> {
        self.plans.get_or_try_init(|| Plans::of(self.layer.as_ref()).map(Box::new).ok_or(())).ok()
    }

    /// # Safety
    /// `recorder` came from [`layergen_recorder_1`].
    #[inline(always)]
    unsafe fn of(recorder: &Recorder) -> &'static Self {
        // SAFETY: that recorder is the start of a stream, whose address was exposed.
        unsafe { &*ptr::with_exposed_provenance(ptr::from_ref(recorder).addr()) }
    }
}

const _: Accept = layergen_recorder_1;

/// Takes the layers that `zetrace run` has named. Any other is a tool's own, and would have each call recorded twice.
#[unsafe(no_mangle)]
unsafe extern "C" fn layergen_recorder_1(offer: &Offer) -> Option<&'static Recorder> {
    #[derive(Deserialize)]
    struct Head {
        name: String,
    }
    crate::start();
    let _scope = Scope::enter();
    let run = RunSettings::get()?;
    heap::prepare().ok()?;
    let file = Library::file_of(offer.schema.cast())?;
    if !run.settings.layers.iter().any(|name| file.ends_with(name)) {
        return None;
    }
    // SAFETY: the layer vouches that its schema has this length, and lasts.
    let schema = unsafe { slice::from_raw_parts(offer.schema, offer.schema_length) };
    let Head { name } = serde_json::from_slice(schema).ok()?;
    let fresh = || Box::new(Stream::new(Some(Layer { api: name.clone(), schema, ask: offer.ask })));
    let mut stream = &LEVEL_ZERO;
    loop {
        stream = stream.next.get_or_init(fresh);
        if let Some(layer) = stream.layer.as_ref().filter(|layer| layer.api == name) {
            ptr::from_ref(stream).expose_provenance();
            return ptr::eq(layer.schema, schema).then_some(&stream.recorder);
        }
    }
}

unsafe extern "C" fn wants(_: &Recorder, name: *const c_char) -> bool {
    // SAFETY: the layer passes a C string.
    RunSettings::get().is_some_and(|run| run.wants(unsafe { CStr::from_ptr(name) }))
}

unsafe extern "C" fn begin(recorder: &Recorder, frame: usize, function: usize, params: *const c_void) {
    // SAFETY: the layer passes our recorder, and a pointer to each argument of that function.
    unsafe { quick::begin(Stream::of(recorder), frame, function, params.cast()) }
}

unsafe extern "C" fn end(recorder: &Recorder, frame: usize, result: *const c_void, status: *const c_void) {
    // SAFETY: the layer passes our recorder, and the result and status of the call that began with this frame.
    unsafe { quick::end(Stream::of(recorder), frame, result.cast(), status.cast()) }
}

unsafe extern "C" fn tell(recorder: &Recorder, text: *const u8, length: usize) {
    // SAFETY: the layer passes our recorder, and text of this length.
    let (stream, text) = unsafe { (Stream::of(recorder), slice::from_raw_parts(text, length)) };
    stream.tell_once(format_args!("{}", decode(text)));
}

unsafe extern "C" fn interpose(
    recorder: &Recorder,
    name: *const c_char,
    address: *mut c_void,
) -> *mut c_void {
    let _scope = Scope::enter();
    // SAFETY: the layer passes our recorder, and the name and address of a function.
    unsafe {
        let stream = Stream::of(recorder);
        if stream.api() == Api::Opencl.name()
            && RunSettings::get().is_some_and(|run| run.settings.options.device)
        {
            return opencl::interpose(stream, CStr::from_ptr(name), address);
        }
    }
    address
}
