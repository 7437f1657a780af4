//! What the driver really did, as lines of JSON in the file that `ZE_SIM_JOURNAL` names.

use std::fs::File;
use std::io::Write;
use std::sync::LazyLock;

use serde_json::{Value, json};

const VERSION: u32 = 1;

static FILE: LazyLock<Option<File>> = LazyLock::new(|| open("ZE_SIM_JOURNAL"));

fn open(variable: &str) -> Option<File> {
    File::options().create(true).append(true).open(std::env::var_os(variable)?).ok()
}

fn write(mut file: &File, mut entry: Value) {
    entry["version"] = VERSION.into();
    entry["pid"] = std::process::id().into();
    // One write a line, so that processes can share the file.
    _ = file.write_all(format!("{entry}\n").as_bytes());
}

pub fn note(entry: impl FnOnce() -> Value) {
    if let Some(file) = FILE.as_ref() {
        write(file, entry());
    }
}

/// Also goes to the file that `ZE_SIM_VIOLATIONS` names, which holds nothing else.
pub fn violation(place: &str, rule: &str) {
    let entry = || json!({ "entry": "violation", "in": place, "rule": rule });
    note(entry);
    if let Some(file) = open("ZE_SIM_VIOLATIONS") {
        write(&file, entry());
    }
}
