//! How much of the disk a trace takes.

use std::fs;
use std::os::unix::fs::MetadataExt;

use layergen_harness::Run;
use zetrace_format::Trace;

use crate::Recording;

const COUNTED: &str = "zeDeviceGetStatus";

#[test]
fn three_calls_take_a_small_file_that_opens_alone() {
    let (recording, elsewhere) = (Recording::new(), Recording::new());
    recording.habit(&["--include", COUNTED], "three_calls").run();
    let path = Trace::open(&recording.0).unwrap().processes.remove(0).path;
    let file = fs::metadata(&path).unwrap();
    assert!(file.len().max(512 * file.blocks()) <= 40 << 10, "{file:?}");
    fs::copy(path, &elsewhere.0).unwrap();
    assert_eq!((elsewhere.calls(COUNTED), elsewhere.read(&["log"]).stderr), (3, String::new()));
}
