//! Names the loader's functions that the program may call, and that no layer sees: those that are newer than our spec,
//! and those whose slot is in doubt.

use std::collections::BTreeSet;
use std::ffi::CStr;

use once_cell::race::OnceBox;
use ze_tracing::rt::{Api, Function, RawFn, Visitor};
use ze_tracing::*;

use super::{loader, tell};
use crate::os::aside::aside;
use crate::os::libraries;
use crate::os::shared::{PerProcess, lock};
use crate::write::run::RunSettings;

/// Our functions, each with whether its slot is in doubt under this loader.
struct Known {
    version: Version,
    functions: Vec<(&'static CStr, bool)>,
}

impl Visitor for Known {
    fn visit<F: Function>(&mut self) {
        self.functions.push((F::NAME, F::PLACE.is_some_and(|place| place.is_doubtful(self.version))));
    }
}

static KNOWN: OnceBox<Known> = OnceBox::new();
/// The names that the program has given to `dlsym` before the loader started.
static SOUGHT: PerProcess<std::sync::Mutex<BTreeSet<std::ffi::CString>>> = PerProcess::new();

/// The loader asks for tables of this version.
pub fn loader_starts(version: Version) {
    if KNOWN.get().is_some() {
        return;
    }
    let mut known = Known { version, functions: Vec::new() };
    ze_tracing::Api::visit(&mut known);
    _ = KNOWN.set(Box::new(known));
    check_imports();
    for name in SOUGHT.get().map(|names| std::mem::take(&mut *lock(names))).unwrap_or_default() {
        check(&name);
    }
}

/// Looks through the libraries that link the loader.
pub fn check_imports() {
    let mut names = BTreeSet::new();
    libraries::find(|library| {
        if KNOWN.get().is_some() && library.needs(loader::FILE) {
            names.extend(library.names().filter(|name| is_function(name)).map(CStr::to_owned));
        }
        None::<()>
    });
    for name in names {
        check(&name);
    }
}

/// The program is passing this name to `dlsym`.
pub fn is_sought(name: &CStr) {
    if is_function(name) && RunSettings::get().is_some() && !crate::os::aside::is_aside() {
        aside(|| match KNOWN.get() {
            Some(_) => check(name),
            None => _ = lock(SOUGHT.get_or_make(Default::default)).insert(name.into()),
        });
    }
}

pub fn forget() {
    SOUGHT.forget();
}

/// Of the API, and not of the loader's own.
fn is_function(name: &CStr) -> bool {
    let name = name.to_bytes();
    matches!(name, [b'z', b'e', b'r' | b's' | b't', b'A'..=b'Z', ..] | [b'z', b'e', b'A'..=b'Z', ..])
        && !name.starts_with(b"zeLoader")
        && !name.ends_with(b"ProcAddrTable")
}

fn check(name: &CStr) {
    let Some(Known { version: Version(version), functions }) = KNOWN.get() else { return };
    let why = match functions.iter().find(|(known, _)| *known == name) {
        None => "it is newer than zetrace's spec".into(),
        Some((_, true)) if RunSettings::get().is_some_and(|run| run.wants(name)) => {
            format!("loaders of API {}.{} disagree on where it stands", version >> 16, version & 0xffff)
        }
        Some(_) => return,
    };
    // SAFETY: the address is not used.
    if loader::library().is_some_and(|loader| unsafe { loader.function::<RawFn>(name) }.is_some()) {
        tell(format_args!("the program may call {}, which is not recorded: {why}", name.to_string_lossy()));
    }
}
