//! Figures that need a process of their own. The benchmark starts itself again for them.

use std::ffi::CString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use layergen_harness::oracle::Oracle;
use layergen_harness::{Loader, Run, scratch, tool};
use ze_tracing::ZE_API_VERSION_CURRENT;
use ze_tracing::rt::{Library, restore};

use crate::subject::{CASES, FIXTURE, Getter, Layer, make_calls, ok};

const COUNTED_CALLS: u32 = 100_000;

/// Does a child's work, if these arguments ask for it.
pub fn serve(arguments: &[&str]) -> bool {
    match *arguments {
        ["calls", "driver"] => make_calls(FIXTURE.driver, COUNTED_CALLS),
        ["calls", "floor"] => make_calls(FIXTURE.floor, COUNTED_CALLS),
        ["calls", layer, case] => {
            let case = CASES.iter().find(|known| known.name == case).unwrap();
            Layer::open(layer.as_ref()).during(case, |launch| make_calls(launch, COUNTED_CALLS));
        }
        ["load", layer] => println!("{}", load_and_fill(layer.as_ref())),
        _ => return false,
    }
    true
}

/// Instructions for one call, by callgrind. `subject` is what follows "calls" in [`serve`].
pub fn instructions(subject: &[&str]) -> f64 {
    let profile = scratch("bench-callgrind").join("profile");
    let mut valgrind = tool(&["valgrind"], "install it (Debian: valgrind)");
    valgrind.args(["--tool=callgrind", "--toggle-collect=make_calls"]);
    valgrind.arg(format!("--callgrind-out-file={}", profile.display()));
    valgrind.arg(env::current_exe().unwrap()).arg("calls").args(subject).run();
    let profile = fs::read_to_string(profile).unwrap();
    let total = profile.lines().find_map(|line| line.strip_prefix("totals: ")).unwrap();
    total.parse::<f64>().unwrap() / f64::from(COUNTED_CALLS)
}

/// Nanoseconds for a fresh process to open the layer and have it fill the tables.
pub fn load_time(layer: &Path) -> f64 {
    Command::new(env::current_exe().unwrap()).arg("load").arg(layer).run().trim().parse().unwrap()
}

fn load_and_fill(layer: &Path) -> u128 {
    let routed = |getter: &String| !getter.starts_with("zet") && !getter.starts_with("zes");
    let getters = Oracle::pinned().tables.into_keys().filter(routed).map(|name| CString::new(name).unwrap());
    let (getters, file) = (Vec::from_iter(getters), CString::new(layer.as_os_str().as_bytes()).unwrap());
    // SAFETY: the exports are getters, no table has that many slots, and nothing calls through them.
    unsafe {
        // As in a real program, the loader has already brought in the C++ library.
        Library::open(Loader::newest().library()).unwrap();
        let start = Instant::now();
        let layer = libc::dlopen(file.as_ptr(), libc::RTLD_LAZY);
        assert!(!layer.is_null());
        for name in &getters {
            let getter = restore::<Getter<[usize; 256]>>(libc::dlsym(layer, name.as_ptr()).cast()).unwrap();
            ok(getter(ZE_API_VERSION_CURRENT, &mut [1; _]));
        }
        start.elapsed().as_nanos()
    }
}

/// In bytes.
pub fn stripped_size(library: &Path) -> f64 {
    let copy = scratch("bench-strip").join("library");
    tool(&["strip"], "install it (Debian: binutils)").arg("-o").arg(&copy).arg(library).run();
    fs::metadata(copy).unwrap().len() as f64
}
