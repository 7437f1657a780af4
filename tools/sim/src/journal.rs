//! What the driver really did, as lines of JSON in the file that `ZE_SIM_JOURNAL` names.

use std::fs::File;
use std::io::Write;
use std::sync::LazyLock;

use serde_json::{Value, json};

const VERSION: u32 = 1;

static FILE: LazyLock<Option<File>> = LazyLock::new(|| {
    File::options().create(true).append(true).open(std::env::var_os("ZE_SIM_JOURNAL")?).ok()
});

pub fn note(entry: impl FnOnce() -> Value) {
    if let Some(mut file) = FILE.as_ref() {
        let mut entry = entry();
        entry["version"] = VERSION.into();
        entry["pid"] = std::process::id().into();
        // One write a line, so that processes can share the file.
        _ = file.write_all(format!("{entry}\n").as_bytes());
    }
}

pub fn violation(place: &str, rule: &str) {
    note(|| json!({ "entry": "violation", "in": place, "rule": rule }));
}
