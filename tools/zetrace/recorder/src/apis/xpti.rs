//! Has Unified Runtime report to our layer, beside any other tool of XPTI's.
//!
//! The layer is the runtime's dispatcher, unless another tool names a framework. Then it is one of that framework's
//! subscribers. `XPTI_SUBSCRIBERS` itself never names it: intel-pti sets itself up only if that variable is not set.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use zetrace_format::loss::{Cause, Lost};
use zetrace_format::settings::Attachment;

use super::lists::{file_name, files, lacking};
use crate::capture::stream::Stream;
use crate::os::{environment, libraries};

/// SYCL's own library may have the runtime's loader linked in.
fn is_runtime(library: &[u8]) -> bool {
    library.starts_with(b"libur_loader") || library.starts_with(b"libsycl")
}

pub(super) fn runtime_layers(value: &[u8], library: &[u8]) -> Option<Vec<u8>> {
    files(Attachment::Xpti).next().filter(|_| is_runtime(library))?;
    Some(lacking(value, b',', [&b"UR_LAYER_TRACING"[..]].into_iter())?.concat().join(&b','))
}

/// Ours, unless another is named, is there and is switched on.
pub(super) fn dispatcher(value: &[u8], library: &[u8]) -> Option<Vec<u8>> {
    let ours = files(Attachment::Xpti).next().filter(|_| is_runtime(library))?;
    let is_gone = value.is_empty() || value.contains(&b'/') && !Path::new(OsStr::from_bytes(value)).exists();
    let is_off =
        environment::get(b"XPTI_TRACE_ENABLE").is_some_and(|switch| switch == c"0" || switch == c"false");
    (is_gone || is_off).then(|| ours.into())
}

pub(super) fn subscribers(value: &[u8], library: &[u8]) -> Option<Vec<u8>> {
    let framework = file_name(environment::get(b"XPTI_FRAMEWORK_DISPATCHER")?.to_bytes());
    // The loaded file may have a version at the end of its name.
    if framework.is_empty() || !library.starts_with(framework) {
        return None;
    }
    Some(lacking(value, b',', files(Attachment::Xpti))?.concat().join(&b','))
}

/// Records a loss if the runtime has started its adapters, and not our layer.
pub(super) fn check_dispatcher() {
    for stream in Stream::attached_by(Attachment::Xpti) {
        if !stream.layer.has_offered() && libraries::is_loaded("libur_adapter_") {
            stream.sink.count_loss(Lost::Calls, Cause::OtherTool);
        }
    }
}
