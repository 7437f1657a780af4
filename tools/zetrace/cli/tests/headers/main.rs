//! Debian's headers of two dozen libraries: each unedited draft agrees with its header, and its layer builds.

use std::path::Path;

use layergen_harness::timing::own_folder;
use layergen_harness::vendored::layergen;
use layergen_harness::{PATIENCE, Run, Suite, cargo, debian_closure};

/// The packages, the header and the library's file.
const LIBRARIES: [(&str, &str, &str); 24] = [
    ("zlib1g-dev zlib1g", "zlib.h", "libz.so.1"),
    ("libsqlite3-dev libsqlite3-0", "sqlite3.h", "libsqlite3.so.0"),
    ("libcurl4-openssl-dev libcurl4", "curl/curl.h", "libcurl.so.4"),
    ("libvulkan-dev libvulkan1", "vulkan/vulkan.h", "libvulkan.so.1"),
    ("libegl-dev libegl1", "EGL/egl.h", "libEGL.so.1"),
    ("libx11-dev libx11-6", "X11/Xlib.h", "libX11.so.6"),
    ("libmpich-dev libmpich12", "mpi.h", "libmpich.so.12"),
    ("libhdf5-dev libhdf5-103-1", "hdf5.h", "libhdf5_serial.so.103"),
    ("libpng-dev libpng16-16", "png.h", "libpng16.so.16"),
    ("libzstd-dev libzstd1", "zstd.h", "libzstd.so.1"),
    ("libuv1-dev libuv1", "uv.h", "libuv.so.1"),
    ("libssl-dev libssl3", "openssl/ssl.h", "libssl.so.3"),
    ("libssl-dev libssl3", "openssl/evp.h", "libcrypto.so.3"),
    ("libfftw3-dev libfftw3-double3", "fftw3.h", "libfftw3.so.3"),
    ("libblas-dev libblas3", "cblas-netlib.h", "blas/libblas.so.3"),
    ("libusb-1.0-0-dev libusb-1.0-0", "libusb-1.0/libusb.h", "libusb-1.0.so.0"),
    ("libexpat1-dev libexpat1", "expat.h", "libexpat.so.1"),
    ("liblzma-dev liblzma5", "lzma.h", "liblzma.so.5"),
    ("libjpeg62-turbo-dev libjpeg62-turbo", "jpeglib.h", "libjpeg.so.62"),
    ("libncurses-dev libncursesw6", "curses.h", "libncursesw.so.6"),
    ("libgmp-dev libgmp10", "gmp.h", "libgmp.so.10"),
    ("libhwloc-dev libhwloc15", "hwloc.h", "libhwloc.so.15"),
    ("libnuma-dev libnuma1", "numa.h", "libnuma.so.1"),
    ("libffi-dev libffi8", "ffi.h", "libffi.so.8"),
];

fn check(system: &Path, header: &str, library: &str, built: &Path) {
    let folders = ["", "x86_64-linux-gnu", "x86_64-linux-gnu/mpich", "hdf5/serial"];
    let flags = folders.map(|folder| format!("-I{}", system.join("usr/include").join(folder).display()));
    let files = ["usr/lib", "lib"].map(|folder| system.join(folder).join("x86_64-linux-gnu").join(library));
    let draft = own_folder();
    let run = |command: &str, arguments: &[&str]| {
        layergen().current_dir(&draft).args(command.split(' ')).args(arguments).run()
    };
    let headers = Vec::from_iter(flags.iter().map(String::as_str).chain([header]));

    let file = files.iter().find(|file| file.exists()).expect(library).to_str().unwrap();
    let printed = run("import --out . --library", &[&[file], &headers[..]].concat());
    let is_expected =
        |line: &&str| line.ends_with("is compiled into its caller") || line.contains("is not defined by");
    assert_eq!(
        printed.lines().filter(|line| line.starts_with("not traced")).find(|line| !is_expected(line)),
        None,
        "{header}"
    );
    assert!(
        run("verify --spec spec --manifest layer.toml", &headers).ends_with("none differs\n"),
        "{header}"
    );
    run("gen --spec spec --manifest layer.toml --out layer", &[]);
    let ours = std::fs::read_dir(draft.join("layer/include")).unwrap().next().unwrap().unwrap().path();
    let folders = folders.map(|folder| system.join("usr/include").join(folder));
    layergen_harness::assert_strict(&[header, ours.to_str().unwrap()], &folders);
    let mut build = cargo();
    build
        .current_dir(draft.join("layer"))
        .env("CARGO_TARGET_DIR", built)
        .env("RUSTFLAGS", "-Dwarnings -Cdebuginfo=0");
    build.args(["build", "--offline"]).finish_within(PATIENCE).success();
}

#[test]
fn each_draft_agrees_with_its_header_and_builds() {
    let packages = Vec::from_iter(LIBRARIES.iter().flat_map(|(packages, ..)| packages.split(' ')));
    let (system, built) = (debian_closure("headers", Suite::Installed, &packages), own_folder());
    for (_, header, library) in LIBRARIES {
        check(&system, header, library, &built);
    }
}
