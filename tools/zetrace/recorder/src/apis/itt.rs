//! A collector for ITT, the interface with which programs mark ranges for Intel's tools.
//!
//! The part of ITT that is linked into a program opens the library in `INTEL_LIBITTNOTIFY64`, and lets it fill in its pointers.

use std::ffi::{CStr, CString, c_char, c_int, c_ulong, c_void};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;

use zetrace_format::remark::Edge;

use crate::capture::{marks, pause};
use crate::os::trie::{Path, Trie};
use crate::write::run::RunSettings;
use crate::write::thread;

/// The start of `__itt_global`.
#[repr(C)]
pub struct Global {
    magic: [u8; 8],
    versions_and_states: [c_ulong; 6],
    mutex: libc::pthread_mutex_t,
    library_handler_and_path: [*mut c_void; 3],
    /// Up to one with a null name.
    functions: *const Slot,
}

/// `__itt_api_info`
#[repr(C)]
struct Slot {
    name: *const c_char,
    pointer: *mut *const (),
    first_call: *const (),
    when_absent: *const (),
    group: c_int,
}

/// `__itt_domain`. A program's macros skip a domain whose flags are zero.
#[repr(C)]
struct Domain {
    flags: c_int,
    name: *const c_char,
    reserved: [usize; 4],
}

/// `__itt_string_handle`
#[repr(C)]
struct Text {
    text: *const c_char,
    reserved: [usize; 4],
}

/// `__itt_id`
#[derive(Clone, Copy, Default, Hash)]
#[repr(C)]
struct Id([u64; 3]);

/// One name, in each form that ITT hands out.
struct Name {
    domain: Domain,
    handle: Text,
    text: CString,
}

static NAMES: Trie<Name> = Trie::new();

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn intern(text: &[u8]) -> Option<(Path, &'static Name)> {
    let make = || {
        let text = CString::new(text).ok()?;
        let domain = Domain { flags: 1, name: text.as_ptr(), reserved: [0; _] };
        Some(Name { domain, handle: Text { text: text.as_ptr(), reserved: [0; _] }, text })
    };
    NAMES.find_or_add(hash(text), |name| name.text.to_bytes() == text, make)
}

/// # Safety
/// `text` is null or a C string that outlives the result.
unsafe fn bytes<'a>(text: *const c_char) -> &'a [u8] {
    // SAFETY: the caller's contract.
    if text.is_null() { b"" } else { unsafe { CStr::from_ptr(text) }.to_bytes() }
}

fn mark(edge: Edge, domain: Option<&Domain>, name: Option<&Text>, id: Option<u64>) {
    // SAFETY: ITT's domains and handles have C strings, and are never freed.
    let [domain, name] = [domain.map(|it| it.name), name.map(|it| it.text)]
        .map(|text| unsafe { bytes(text.unwrap_or_default()) });
    // A range is recorded even during a pause, since it may outlast the pause.
    if edge != Edge::Instant || !pause::is_paused() {
        marks::write(edge, domain, name, id);
    }
}

unsafe extern "C" fn domain_create(name: *const c_char) -> Option<&'static Domain> {
    // SAFETY: the program passes a C string.
    Some(&intern(unsafe { bytes(name) })?.1.domain)
}

unsafe extern "C" fn string_handle_create(name: *const c_char) -> Option<&'static Text> {
    // SAFETY: the program passes a C string.
    Some(&intern(unsafe { bytes(name) })?.1.handle)
}

extern "C" fn task_begin(domain: Option<&Domain>, _: Id, _: Id, name: Option<&Text>) {
    mark(Edge::Begin, domain, name, None);
}

/// Such a task has only its function's address for a name.
extern "C" fn task_begin_fn(domain: Option<&Domain>, _: Id, _: Id, function: *const c_void) {
    let mut name = [0u8; 32];
    _ = write!(&mut name[..], "function {function:p}");
    mark(Edge::Begin, domain, Some(&Text { text: name.as_ptr().cast(), reserved: [0; _] }), None);
}

// These also get a time on a clock of the program's, which nothing ties to the host's. Their marks have the time of the call.

extern "C" fn task_begin_ex(
    domain: Option<&Domain>,
    _: *const c_void,
    _: u64,
    id: Id,
    parent: Id,
    name: Option<&Text>,
) {
    task_begin(domain, id, parent, name);
}

extern "C" fn task_begin_fn_ex(
    domain: Option<&Domain>,
    _: *const c_void,
    _: u64,
    id: Id,
    parent: Id,
    function: *const c_void,
) {
    task_begin_fn(domain, id, parent, function);
}

extern "C" fn task_end_ex(domain: Option<&Domain>, _: *const c_void, _: u64) {
    task_end(domain);
}

extern "C" fn task_end(domain: Option<&Domain>) {
    mark(Edge::End, domain, None, None);
}

extern "C" fn task_begin_overlapped(domain: Option<&Domain>, id: Id, _: Id, name: Option<&Text>) {
    mark(Edge::Begin, domain, name, Some(hash(id)));
}

extern "C" fn task_end_overlapped(domain: Option<&Domain>, id: Id) {
    mark(Edge::End, domain, None, Some(hash(id)));
}

extern "C" fn marker(domain: Option<&Domain>, _: Id, name: Option<&Text>) {
    mark(Edge::Instant, domain, name, None);
}

/// A frame is named after its domain.
extern "C" fn frame_begin(domain: Option<&Domain>, id: Option<&Id>) {
    let name = domain.map(|domain| Text { text: domain.name, reserved: [0; _] });
    mark(Edge::Begin, domain, name.as_ref(), Some(hash((domain.map(|domain| domain.name), id))));
}

extern "C" fn frame_end(domain: Option<&Domain>, id: Option<&Id>) {
    mark(Edge::End, domain, None, Some(hash((domain.map(|domain| domain.name), id))));
}

unsafe extern "C" fn event_create(name: *const u8, length: c_int) -> c_int {
    let Ok(length @ 1..) = usize::try_from(length) else { return 0 };
    // SAFETY: the program passes that many bytes.
    let name = intern(unsafe { std::slice::from_raw_parts(name, length) });
    name.and_then(|(Path(path), _)| path.try_into().ok()).unwrap_or(0)
}

fn mark_event(edge: Edge, event: c_int) -> c_int {
    let name = NAMES.at(Path(event.cast_unsigned().into()));
    mark(
        edge,
        None,
        name.filter(|_| edge == Edge::Begin).map(|name| &name.handle),
        Some(hash((event, thread::id()))),
    );
    0
}

extern "C" fn event_start(event: c_int) -> c_int {
    mark_event(Edge::Begin, event)
}

extern "C" fn event_end(event: c_int) -> c_int {
    mark_event(Edge::End, event)
}

extern "C" fn pause() {
    pause::switch(false);
}

extern "C" fn resume() {
    pause::switch(true);
}

/// Each function that we leave out gets what it would have without a collector.
///
/// # Safety
/// `global` is ITT's own.
pub unsafe fn fill(global: &Global) {
    // SAFETY: ITT passes its list of functions, and each of ours has the type that goes with its name.
    unsafe {
        let mut slot = global.functions;
        while !(*slot).name.is_null() {
            let name = bytes((*slot).name).strip_prefix(b"__itt_").filter(|_| RunSettings::get().is_some());
            (*slot).pointer.write(match name.unwrap_or_default() {
                b"domain_create" => domain_create as *const (),
                b"string_handle_create" => string_handle_create as _,
                b"task_begin" => task_begin as _,
                b"task_begin_fn" => task_begin_fn as _,
                b"task_begin_ex" => task_begin_ex as _,
                b"task_begin_fn_ex" => task_begin_fn_ex as _,
                b"task_end_ex" => task_end_ex as _,
                b"task_end" => task_end as _,
                b"task_begin_overlapped" => task_begin_overlapped as _,
                b"task_end_overlapped" => task_end_overlapped as _,
                b"marker" => marker as _,
                b"frame_begin_v3" => frame_begin as _,
                b"frame_end_v3" => frame_end as _,
                b"event_create" => event_create as _,
                b"event_start" => event_start as _,
                b"event_end" => event_end as _,
                b"pause" | b"detach" => pause as _,
                b"resume" => resume as _,
                _ => (*slot).when_absent,
            });
            slot = slot.add(1);
        }
    }
}
