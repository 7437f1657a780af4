//! Makes the loader take our two layers, and says so when it has not.
//!
//! One of the two stands in the validation layer's place. The program must still be able to switch Intel's
//! validation on, so its variable stays as the program has it, and only the loader is told that it is 1.

use std::env;
use std::ffi::{CStr, c_char, c_int};
use std::path::{Path, PathBuf};

use once_cell::race::OnceBox;
use ze_tracing::rt::Library;
use ze_tracing::rt::attach::level_zero::preload::OwnLayer;
use zetrace_format::loss::{Cause, Lost};

use super::{stream, tell};
use crate::capture::stream::Stream;
use crate::os::heap;
use crate::os::libraries::{self, LoadedLibrary};
use crate::os::scope::Scope;

const TRACING: &str = "libze_tracing_layer.so.1";
const VALIDATION: OwnLayer =
    OwnLayer { soname: "libze_validation_layer.so.1", files: &["validation/libze_validation_layer.so.1"] };
/// What the name of the loader's file starts with.
const LOADER: &str = "libze_loader";

const TRACING_SWITCH: &CStr = c"ZE_ENABLE_TRACING_LAYER";
const VALIDATION_SWITCH: &CStr = c"ZE_ENABLE_VALIDATION_LAYER";
/// `putenv` keeps this very string, so its address tells our setting from the program's.
static OWN_SETTING: &CStr = c"ZE_ENABLE_VALIDATION_LAYER=1";

unsafe extern "C" {
    /// `getenv` by another name. It differs only in a setuid program, which preloads nothing.
    fn secure_getenv(name: *const c_char) -> *const c_char;
}

/// Runs `use_layer` on the tracing layer of the run, which is ours or a vendored one.
fn with_tracing_layer<T>(use_layer: impl FnOnce(OwnLayer<'_>) -> Option<T>) -> Option<T> {
    use_layer(OwnLayer { soname: TRACING, files: &[stream()?.layer.settings.library.to_str()?] })
}

/// Opens both layers, which a loader that never calls our `dlopen` then finds by their SONAMEs.
pub fn prepare() {
    if with_tracing_layer(|layer| layer.open()).and_then(|_| VALIDATION.open()).is_some()
        && !cfg!(target_arch = "x86_64")
    {
        switch_validation_on();
    }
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
    let _scope = Scope::enter();
    if binds_deeply {
        // A loader that is opened this way, as Julia does, will not call our `getenv`.
        switch_validation_on();
    }
    VALIDATION.in_place_of(file).or_else(|| with_tracing_layer(|layer| layer.in_place_of(file)))
}

/// Decides what our `getenv` tells the code at `caller`. `start` starts the recorder.
#[cfg(target_arch = "x86_64")]
pub fn variable(name: &CStr, caller: usize, start: fn()) -> *const c_char {
    let is_caller = |library: &LoadedLibrary<'_>| {
        library.addresses.contains(&caller).then(|| library.name_starts_with(LOADER))
    };
    if (name == TRACING_SWITCH || name == VALIDATION_SWITCH) && libraries::find(is_caller) == Some(true) {
        start();
        if stream().is_some() {
            return c"1".as_ptr();
        }
    }
    // SAFETY: the name is a C string.
    unsafe { secure_getenv(name.as_ptr()) }
}

fn program_wants_validation() -> bool {
    // SAFETY: `secure_getenv` takes a C string, and gives null or a C string.
    unsafe {
        let value = secure_getenv(VALIDATION_SWITCH.as_ptr());
        let own_value = OWN_SETTING.as_ptr().add(OWN_SETTING.count_bytes() - 1);
        !value.is_null() && value != own_value && CStr::from_ptr(value) == c"1"
    }
}

fn switch_validation_on() {
    if !ze_tracing::rt::switched_on("ZE_ENABLE_VALIDATION_LAYER") {
        // SAFETY: the string lasts for ever, and the C library does not write to it.
        unsafe { libc::putenv(OWN_SETTING.as_ptr().cast_mut()) };
    }
}

/// Notes that the loader has come through our validation layer, and gives the loader's file.
pub fn arrived() -> Option<&'static Path> {
    let find =
        || libraries::find(|library| library.name_starts_with(LOADER).then(|| library.path.to_owned()));
    stream()?.sink.loader.get_or_init(|| Box::new(find())).as_deref()
}

/// Our validation layer asks for the one that the loader would have opened.
#[unsafe(no_mangle)]
extern "C" fn layergen_chained_layer() -> Option<Library> {
    /// Settled when the loader first asks, as the loader itself would.
    static CHAINED: OnceBox<Option<Library>> = OnceBox::new();
    let _scope = Scope::enter();
    *CHAINED.get_or_init(|| Box::new(open_intels_validation()))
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

/// Records a loss if the loader has gone past either layer. Nothing calls us when it does, so this runs at exit.
pub fn check_layers() {
    let Some(Stream { sink, layer, .. }) = stream() else { return };
    if (layer.has_offered() && sink.loader.get().is_some())
        || !libraries::is_loaded(LOADER)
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
