//! What the recorder's `getenv` answers.
//!
//! Loaders find their layers through variables, which other tools read and set too. So the environment stays as the
//! program and those tools have it, and a loader alone is told of our layers as well.

use std::ffi::{CStr, CString};
use std::os::unix::ffi::OsStrExt;

use zetrace_format::loss::{Cause, Lost};
use zetrace_format::settings::Attachment;

use super::lists::{file_name, files, lacking};
use super::{level_zero, xpti};
use crate::os::aside::aside;
use crate::os::{environment, heap, libraries};
use crate::write::losses;
use crate::write::run::RunSettings;

/// Takes the variable's value and the name of the asking library's file. `None` leaves the value as it is.
type Amend = fn(&[u8], &[u8]) -> Option<Vec<u8>>;

/// `caller` is in the code that asks. `start` starts the recorder.
pub fn answer(name: &CStr, caller: usize, start: fn()) -> Option<&'static CStr> {
    let value = environment::get(name.to_bytes());
    let amend: Amend = match name.to_bytes() {
        b"ZE_ENABLE_TRACING_LAYER" | b"ZE_ENABLE_VALIDATION_LAYER" => level_zero::loader::switch,
        b"OPENCL_LAYERS" => opencl_layers,
        b"UR_ENABLE_LAYERS" => xpti::runtime_layers,
        b"XPTI_FRAMEWORK_DISPATCHER" => xpti::dispatcher,
        b"XPTI_SUBSCRIBERS" => xpti::subscribers,
        b"INTEL_LIBITTNOTIFY64" => collector,
        _ => return value,
    };
    start();
    let amended = aside(|| {
        RunSettings::get().filter(|_| heap::prepare().is_ok())?;
        let library = libraries::find(|library| {
            let name = library.path.file_name().unwrap_or_default();
            library.addresses.contains(&caller).then(|| name.as_bytes().to_vec())
        })?;
        let amended = CString::new(amend(value.unwrap_or_default().to_bytes(), &library)?).ok()?;
        Some(&*Box::leak(amended.into_boxed_c_str()))
    });
    amended.or(value)
}

fn opencl_layers(value: &[u8], library: &[u8]) -> Option<Vec<u8>> {
    let [theirs, ours] =
        lacking(value, b':', files(Attachment::Opencl)).filter(|_| library.starts_with(b"libOpenCL"))?;
    Some([ours, theirs].concat().join(&b':'))
}

/// A program has one collector of marks, and the user's goes first. ITT asks for it at the first mark.
fn collector(value: &[u8], library: &[u8]) -> Option<Vec<u8>> {
    if !file_name(value).starts_with(b"libzetrace_recorder") && !library.starts_with(b"libzetrace_recorder") {
        losses::count(None, Lost::Marks, Cause::OtherTool);
    }
    None
}
