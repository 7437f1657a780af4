//! ffmpeg's OpenCL filters and OpenCV, on PoCL.

use std::ffi::OsStr;
use std::process::Command;

use layergen_harness::timing::{number, own_folder};
use layergen_harness::{OpenclLoader, POCL, Run, installed, root, tool, venv};
use serde_json::{Value, json};

use crate::traced::Traced;

fn on_pocl(program: &OsStr) -> Command {
    let mut command = OpenclLoader::debian().command(program, &[POCL.as_ref()]);
    command.env("OPENCV_OPENCL_DEVICE", ":CPU:").env("OPENCV_OPENCL_CACHE_ENABLE", "0");
    command
}

/// The summary of a correct program, which prints the same when it is traced.
fn summary_of(command: &[&OsStr], options: &[&str]) -> Value {
    let alone = on_pocl(command[0]).args(&command[1..]).run();
    let zetrace = on_pocl(installed().join("bin/zetrace").as_ref());
    let traced = Traced::in_folder(own_folder(), zetrace, &[&["--api", "cl"], options].concat(), command);
    assert_eq!(traced.run.stdout, alone);
    let check: Value =
        serde_json::from_str(&traced.read(&["check", "--ignore", "leak", "--format", "json"])).unwrap();
    assert_eq!([&check["findings"], &check["unchecked"]], [&json!([]); 2]);
    let summary: Value = serde_json::from_str(&traced.read(&["summary", "--format", "json"])).unwrap();
    assert_eq!([&summary["untimed"], &summary["losses"]], [&json!([]); 2]);
    summary
}

/// A figure of each row of a table, by the row's name.
fn columns(table: &Value, name: &str, figure: &str) -> Value {
    Value::from_iter(
        table.as_array().unwrap().iter().map(|row| (row[name].as_str().unwrap(), row[figure].clone())),
    )
}

#[test]
fn ffmpeg_filters_ten_frames_of_three_planes() {
    const FRAME: u64 = 320 * 240 * 3 / 2;
    let ffmpeg = tool(&["ffmpeg"], "install it (Debian: ffmpeg)");
    let arguments = "-v error -init_hw_device opencl=d -filter_hw_device d -f lavfi -i testsrc=s=320x240:d=1:r=10 \
        -vf format=yuv420p,hwupload,avgblur_opencl=sizeX=3,unsharp_opencl,hwdownload,format=yuv420p -f framecrc -";
    let arguments = arguments.split(' ').map(OsStr::new);
    let command = Vec::from_iter([ffmpeg.get_program()].into_iter().chain(arguments));
    let summary = summary_of(&command, &["--device"]);
    assert_eq!(
        columns(&summary["kernels"], "kernel", "launches"),
        json!({"avgblur_horiz": 30, "avgblur_vert": 30, "unsharp_local": 30})
    );
    assert_eq!(
        columns(&summary["copies"], "kind", "bytes"),
        json!({"copy system to image": 10 * FRAME, "copy image to system": 10 * FRAME})
    );
    // With the device's times, work that ended before its wait began would be left out.
    assert_eq!(
        columns(&summary_of(&command, &[])["waits"], "waited_for", "count"),
        json!({"avgblur_horiz + avgblur_vert": 10, "unsharp_local": 10, "copy": 20})
    );
    // The upload, the blur's two passes and the result, beside a few small buffers.
    assert_eq!(number(&summary["overview"]["peak_memory_bytes"]) / FRAME, 4);
}

#[test]
fn opencv_filters_an_image_five_times() {
    let python = venv("opencv", &["opencv-python-headless==4.12.0.88"]).join("bin/python");
    let script = root().join("tools/zetrace/cli/tests/clients/opencv.py");
    let summary = summary_of(&[python.as_ref(), script.as_ref()], &["--device"]);
    assert_eq!(
        columns(&summary["kernels"], "kernel", "launches"),
        json!({"RGB2Gray": 5, "row_filter_C1_D0": 5, "col_filter": 5, "resizeLN": 5, "threshold": 5})
    );
    assert_eq!(
        columns(&summary["copies"], "kind", "bytes"),
        json!({"copy system to device": 640 * 480 * 3, "copy device to system": 5 * 320 * 240})
    );
}
