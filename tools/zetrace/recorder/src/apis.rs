//! Notices the APIs that a process has loaded, and whose calls do not reach the trace.

use std::fs;
use std::mem::offset_of;
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;

use zetrace_format::layout::RunHeader;
use zetrace_format::loss::{Cause, Lost};
use zetrace_format::origin::Api;

use crate::run::RunSettings;
use crate::{heap, libraries, losses};

const OPENCL_LOADER: &str = "libOpenCL";
/// How the names of an API's libraries start. Newer SYCL runtimes have Unified Runtime's loader inside.
const LIBRARIES: [(&str, Api); 4] = [
    ("libze_loader", Api::LevelZero),
    ("libur_loader", Api::UnifiedRuntime),
    ("libsycl.so", Api::UnifiedRuntime),
    (OPENCL_LOADER, Api::Opencl),
];

/// Nothing calls us when a loader leaves our layer out, so this runs as the process starts and as it ends.
pub(crate) fn check(run: &RunSettings) {
    for (name, api) in LIBRARIES {
        if let Some(header) = &run.header
            && !run.settings.options.has(api)
            && libraries::find(|library| library.name_starts_with(name).then_some(())).is_some()
        {
            // Relaxed, no partner: it guards no data.
            header.counter(offset_of!(RunHeader, unrecorded_apis)).fetch_or(api.bit(), Relaxed);
        }
    }
    if run.settings.options.has(Api::Opencl) && opencl_loaders().iter().any(ignores_layers) {
        losses::count(None, Lost::Calls, Cause::LayersIgnored);
    }
}

fn opencl_loaders() -> Vec<PathBuf> {
    let mut loaders = Vec::new();
    libraries::find(|library| {
        if library.name_starts_with(OPENCL_LOADER) && heap::prepare().is_ok() {
            loaders.push(library.path.to_owned());
        }
        None::<()>
    });
    loaders
}

/// A loader that takes layers has the name of their variable in it.
fn ignores_layers(loader: &PathBuf) -> bool {
    const VARIABLE: &[u8] = b"OPENCL_LAYERS";
    fs::read(loader).is_ok_and(|bytes| !bytes.windows(VARIABLE.len()).any(|window| window == VARIABLE))
}
