//! The C interface through which every layer sends its calls.

use std::ffi::{CStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::slice;

use serde::Deserialize;
use ze_tracing::rt::Library;
use ze_tracing::rt::recording::{Fails, Offer, Recorder};
use zetrace_format::decode;
use zetrace_format::loss::{Cause, Lost};
use zetrace_format::remark::Remark;
use zetrace_format::settings::Code;

use crate::apis;
use crate::capture::stream::{Offered, Stream};
use crate::capture::{failures, quick, undecoded};
use crate::os::aside::aside;
use crate::os::heap;
use crate::write::lanes::Frame;
use crate::write::run::RunSettings;
use crate::write::thread;

pub fn recorder() -> Recorder {
    let fails = failures::are_wanted().then_some(fails as Fails);
    Recorder { wants, begin, end, tell, interpose, undecoded, unwrapped, answered, fails }
}

/// Takes the layers that `zetrace run` has named. Any other is a tool's own, and would have each call recorded twice.
///
/// # Safety
/// The offer's schema has its length, and lasts.
pub unsafe fn accept(offer: &Offer) -> Option<&'static Recorder> {
    // SAFETY: the caller's contract.
    aside(|| unsafe { accept_aside(offer) })
}

/// # Safety
/// As for [`accept`].
unsafe fn accept_aside(offer: &Offer) -> Option<&'static Recorder> {
    #[derive(Deserialize)]
    struct Head {
        name: String,
        fingerprint: Option<String>,
    }
    RunSettings::get()?;
    heap::prepare().ok()?;
    // SAFETY: the caller's contract.
    let schema = unsafe { slice::from_raw_parts(offer.schema, offer.schema_length) };
    let Head { name, fingerprint } = serde_json::from_slice(schema).ok()?;
    let (stream, file) = (Stream::named(&name)?, Library::file_of(offer.schema.cast())?);
    let named = stream.layer.settings;
    // A loader may have opened the file by a link, whose name has a version at its end.
    if !file.file_name()?.as_bytes().starts_with(named.library.file_name()?.as_bytes()) {
        return None;
    }
    if fingerprint.as_ref() != named.schema.as_ref().map(|kept| &kept.fingerprint) {
        stream.sink.count_loss(Lost::Calls, Cause::ForeignLayer);
        return None;
    }
    apis::presence::has_started(stream);
    stream.accept(Offered { schema, ask: offer.ask })
}

unsafe extern "C" fn wants(_: &Recorder, name: *const c_char) -> bool {
    // SAFETY: the layer passes a C string.
    RunSettings::get().is_some_and(|run| run.wants(unsafe { CStr::from_ptr(name) }))
}

/// Passes its return address on, which is in the function that has the frame.
#[unsafe(naked)]
unsafe extern "C" fn begin(recorder: &Recorder, frame: usize, function: usize, params: *const c_void) {
    unsafe extern "C" fn from(
        recorder: &Recorder,
        address: usize,
        function: usize,
        params: *const c_void,
        code: usize,
    ) {
        // SAFETY: the layer passes our recorder, and a pointer to each argument of that function.
        unsafe { quick::begin(Stream::of(recorder), Frame { address, code }, function, params.cast()) }
    }
    std::arch::naked_asm!(".cfi_startproc", "mov r8, [rsp]", "jmp {}", ".cfi_endproc", sym from)
}

unsafe extern "C" fn end(recorder: &Recorder, frame: usize, result: *const c_void, status: *const c_void) {
    // SAFETY: the layer passes our recorder, and the result and status of the call that began with this frame.
    unsafe { quick::end(Stream::of(recorder), frame, result.cast(), status.cast()) }
}

unsafe extern "C" fn answered(_: &Recorder, frame: usize) {
    thread::mark_as_injected(frame);
}

unsafe extern "C" fn fails(
    recorder: &Recorder,
    frame: usize,
    function: usize,
    result: *mut c_void,
    status: *mut c_void,
) -> bool {
    // SAFETY: the layer passes our recorder, and the code has the size of the function's status, or else of its result.
    unsafe {
        let Some(Code(value, size)) = failures::code_for(Stream::of(recorder).sink.api, function) else {
            return false;
        };
        let place = if status.is_null() { result } else { status };
        place.cast::<u8>().copy_from_nonoverlapping(value.to_le_bytes().as_ptr(), size.into());
    }
    thread::mark_as_injected(frame);
    true
}

unsafe extern "C" fn tell(recorder: &Recorder, text: *const u8, length: usize) {
    // SAFETY: the layer passes our recorder, and text of this length.
    let (stream, text) = unsafe { (Stream::of(recorder), slice::from_raw_parts(text, length)) };
    aside(|| stream.sink.tell_once(format_args!("{}", decode(text))));
}

unsafe extern "C" fn interpose(
    recorder: &Recorder,
    name: *const c_char,
    address: *mut c_void,
) -> *mut c_void {
    // SAFETY: the layer passes our recorder, and the name and address of a function.
    aside(|| unsafe { apis::interpose(Stream::of(recorder), CStr::from_ptr(name), address) })
}

unsafe extern "C" fn undecoded(
    recorder: &Recorder,
    name: *const c_char,
    address: *mut c_void,
) -> *mut c_void {
    // SAFETY: the layer passes our recorder, and a C string.
    let (stream, name) = unsafe { (Stream::of(recorder), CStr::from_ptr(name)) };
    if !RunSettings::get().is_some_and(|run| run.wants(name)) {
        return address;
    }
    aside(|| {
        undecoded::wrap(stream, name, address).unwrap_or_else(|| {
            stream.sink.tell_once(format_args!("calls of {} are not recorded", name.to_string_lossy()));
            address
        })
    })
}

unsafe extern "C" fn unwrapped(recorder: &Recorder, name: *const c_char) {
    // SAFETY: the layer passes our recorder, and a C string.
    let (stream, name) = unsafe { (Stream::of(recorder), CStr::from_ptr(name)) };
    aside(|| {
        let name = name.to_string_lossy();
        stream
            .sink
            .write_once(format_args!("{name}"), |name| stream.sink.write_remark(&Remark::Unwrapped { name }));
    });
}
