//! Makes the loader take our two layers, and says so when it has not.
//!
//! One of the two stands in the validation layer's place. The program must still be able to switch Intel's
//! validation on, so its variable stays as the program has it, and only the loader is told that it is 1.

use std::env;
use std::ffi::{CStr, c_int};
use std::path::{Path, PathBuf};

use once_cell::race::OnceBox;
use ze_tracing::rt::Library;
use ze_tracing::rt::attach::level_zero::preload::OwnLayer;
use zetrace_format::loss::{Cause, Lost};

use super::{stream, tell};
use crate::capture::stream::Stream;
use crate::os::aside::aside;
use crate::os::libraries::{self, LoadedLibrary};
use crate::os::{environment, heap};

const TRACING: &str = "libze_tracing_layer.so.1";
const VALIDATION: OwnLayer =
    OwnLayer { soname: "libze_validation_layer.so.1", files: &["validation/libze_validation_layer.so.1"] };
/// What the name of the loader's file starts with.
pub const FILE: &str = "libze_loader";

const VALIDATION_SWITCH: &[u8] = b"ZE_ENABLE_VALIDATION_LAYER";
/// `putenv` keeps this very string, so its address tells our setting from the program's.
static OWN_SETTING: &CStr = c"ZE_ENABLE_VALIDATION_LAYER=1";

/// Runs `use_layer` on the tracing layer of the run, which is ours or a vendored one.
fn with_tracing_layer<T>(use_layer: impl FnOnce(OwnLayer<'_>) -> Option<T>) -> Option<T> {
    use_layer(OwnLayer { soname: TRACING, files: &[stream()?.layer.settings.library.to_str()?] })
}

/// Decides what our `dlopen` opens. `start` starts the recorder.
pub fn redirect(file: &CStr, mode: c_int, start: fn()) -> Option<&'static CStr> {
    libraries::allow_listing();
    let binds_deeply = mode & libc::RTLD_DEEPBIND != 0;
    if !binds_deeply && !VALIDATION.matches(file) && !(OwnLayer { soname: TRACING, files: &[] }).matches(file)
    {
        return None;
    }
    start();
    stream()?;
    aside(|| {
        if binds_deeply {
            prepare_for_deep_binding();
        }
        VALIDATION.in_place_of(file).or_else(|| with_tracing_layer(|layer| layer.in_place_of(file)))
    })
}

/// A loader that is opened so, as Julia does, calls neither our `getenv` nor our `dlopen`. It finds our layers by their SONAMEs.
fn prepare_for_deep_binding() {
    if with_tracing_layer(|layer| layer.open()).and_then(|_| VALIDATION.open()).is_some()
        && environment::get(VALIDATION_SWITCH) != Some(c"1")
    {
        // SAFETY: the string lasts for ever, and the C library does not write to it.
        unsafe { libc::putenv(OWN_SETTING.as_ptr().cast_mut()) };
    }
}

/// What the loader is told of its two switches.
pub fn switch(_: &[u8], library: &[u8]) -> Option<Vec<u8>> {
    stream().filter(|_| library.starts_with(FILE.as_bytes())).map(|_| b"1".into())
}

fn program_wants_validation() -> bool {
    let own_value = OWN_SETTING.as_ptr().wrapping_add(OWN_SETTING.count_bytes() - 1);
    environment::get(VALIDATION_SWITCH).is_some_and(|value| value.as_ptr() != own_value && value == c"1")
}

/// Notes that the loader has come through our validation layer, and gives the loader's file.
pub fn arrived() -> Option<&'static Path> {
    let find = || libraries::find(|library| library.name_starts_with(FILE).then(|| library.path.to_owned()));
    stream()?.sink.loader.get_or_init(|| Box::new(find())).as_deref()
}

/// The loader that has come through our validation layer. It stays loaded from then on.
pub fn library() -> Option<Library> {
    // SAFETY: it is loaded already.
    unsafe { Library::open_exactly(arrived()?) }
}

/// Our validation layer asks for the one that the loader would have opened.
#[unsafe(no_mangle)]
extern "C" fn layergen_chained_layer() -> Option<Library> {
    /// Settled when the loader first asks, as the loader itself would.
    static CHAINED: OnceBox<Option<Library>> = OnceBox::new();
    aside(|| *CHAINED.get_or_init(|| Box::new(open_intels_validation())))
}

fn open_intels_validation() -> Option<Library> {
    let own_folder = arrived().and_then(Path::parent).map(Path::to_owned);
    if !program_wants_validation() {
        return None;
    }
    let mut folders = Vec::from_iter(env::var_os("ZEL_LIBRARY_PATH").map(PathBuf::from));
    folders.extend(own_folder);
    folders.extend(env::split_paths(&env::var_os("LD_LIBRARY_PATH").unwrap_or_default()));
    for folder in folders.iter().filter(|folder| !folder.as_os_str().is_empty()) {
        // SAFETY: the program asked for this library.
        if let Some(library) = unsafe { Library::open_exactly(folder.join(VALIDATION.soname)) } {
            return Some(library);
        }
    }
    tell(format_args!(
        "calls are not validated: there is no {} beside the loader, and ZEL_CHAIN_VALIDATION_LAYER names none",
        VALIDATION.soname
    ));
    None
}

/// Records a loss if the loader has gone past either layer.
pub fn check_layers() {
    let Some(Stream { sink, layer, .. }) = stream() else { return };
    if (layer.has_offered() && sink.loader.get().is_some())
        || !libraries::is_loaded(FILE)
        || heap::prepare().is_err()
    {
        return;
    }
    if layer.has_offered() {
        return sink.count_loss(Lost::Calls, Cause::NoValidationSlot);
    }
    let is_foreign = |library: &LoadedLibrary<'_>| {
        library.name_starts_with("libze_tracing_layer.so")
            && library.path.canonicalize().ok() != layer.settings.library.canonicalize().ok()
    };
    if let Some(foreign) = libraries::find(|library| is_foreign(library).then(|| library.path.to_owned())) {
        let way = match env::var_os("ZEL_LIBRARY_PATH") {
            Some(folder) if foreign.starts_with(&folder) => "ZEL_LIBRARY_PATH leads there",
            _ => "that layer was loaded before ours",
        };
        tell(format_args!(
            "the loader took {}: {way}, and the loader does not call our dlopen, as when it is opened with RTLD_DEEPBIND",
            foreign.display()
        ));
        sink.count_loss(Lost::Calls, Cause::ForeignLayer);
    }
}
