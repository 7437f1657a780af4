//! The generator as a user on Windows has it, and its layouts beside MinGW's compiler.

use std::fs;
use std::path::Path;
use std::process::Command;

use layer_tests::program::source;
use layergen_harness::timing::own_folder;
use layergen_harness::vendored::layergen;
use layergen_harness::{Checkout, Run, debian_include, spec_release, sycl_clients};

use crate::PORT;
use crate::ports::{assert_same_files, printed};

fn exe(folder: &Path, arguments: &str) -> Command {
    let mut command = PORT.command(PORT.program("layergen"));
    command.current_dir(folder).args(arguments.split(' '));
    command
}

#[test]
fn crlf_and_backslashes_give_the_same_folder_and_the_same_update() {
    let folder = own_folder();
    let manifest = fs::read_to_string(source("ports/shapes/layer.toml")).unwrap()
        + "\n[layer]\ntemplates = \"own/templates\"\n";
    let spec = fs::read_to_string(source("ports/shapes/spec/shapes.yml")).unwrap();
    let newer = format!("{spec}--- {{ type: handle, name: shape_later }}\n");
    for (system, slash, end) in [("linux", "/", "\n"), ("windows", "\\\\", "\r\n")] {
        let manifest = manifest.replace("own/", &format!("own{slash}"));
        let files = [
            ("layer.toml", &*manifest),
            ("spec/a.yml", &spec),
            ("newer/a.yml", &newer),
            ("own/templates/banner.tera", "Ours.\n"),
        ];
        for (name, text) in files {
            let file = folder.join(system).join(name);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, text.replace('\n', end)).unwrap();
        }
    }
    for arguments in
        ["gen --spec spec --manifest layer.toml --out out/layer", "update out/layer --spec newer"]
    {
        layergen().current_dir(folder.join("linux")).args(arguments.split(' ')).run();
        // Two at once, of which one has to wait.
        std::thread::scope(|scope| {
            for _ in 0..2 {
                scope.spawn(|| exe(&folder.join("windows"), &arguments.replace('/', "\\")).run());
            }
        });
        assert_same_files(&folder.join("linux/out/layer"), &folder.join("windows/out/layer"));
    }
}

#[test]
fn a_checkout_with_crlf_and_without_links_is_up_to_date() {
    let clone = Checkout::clone_into(&own_folder(), &["core.autocrlf=true", "core.symlinks=false"]);
    assert!(fs::read_to_string(clone.0.join("generated/api/src/lib.rs")).unwrap().contains("\r\n"));
    for arguments in [&["gen", "--check"][..], &["gen"]] {
        printed(PORT.command(PORT.program("xtask")).args(["--root", &PORT.path(&clone.0)]).args(arguments));
    }
    assert_eq!(Command::new("git").current_dir(&clone.0).args(["diff", "--stat"]).run(), "");
}

fn verify(arguments: &str, include: &Path) -> Command {
    let mut verify = layergen();
    verify
        .env("CC", PORT.tool("gcc").get_program())
        .arg("verify")
        .arg("-I")
        .arg(include)
        .args(arguments.split(' '));
    verify
}

#[test]
fn the_three_apis_agree_with_their_headers() {
    let headers = "level_zero/ze_ddi.h level_zero/zes_ddi.h level_zero/zet_ddi.h";
    verify(headers, &debian_include()).arg("--spec").arg(spec_release("v1.4.8")).run();
    let include = sycl_clients().join("include");
    verify("--api unified-runtime unified-runtime/ur_ddi.h", &include).run();
    verify("--api opencl -DCL_ENABLE_BETA_EXTENSIONS CL/cl_icd.h CL/cl_ext.h", &include).run();
}

#[test]
fn long_has_four_bytes() {
    let (shapes, wide) = (source("ports/shapes"), own_folder());
    let check = |spec: &Path| {
        verify("--manifest layer.toml shapes.h --spec", &shapes).arg(spec).current_dir(&shapes).finish()
    };
    check(&shapes.join("spec")).success();
    let spec = fs::read_to_string(shapes.join("spec/shapes.yml")).unwrap();
    fs::write(wide.join("a.yml"), spec.replace("type: long, name: count", "type: int64_t, name: count"))
        .unwrap();
    assert!(check(&wide).stderr.contains("the size is 16 here, and 8 in the headers"));
}
