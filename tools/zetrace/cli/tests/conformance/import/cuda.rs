//! `examples/cuda` on NVIDIA's real header, with a stand-in for the driver.

use layergen_harness::timing::own_folder;
use layergen_harness::vendored::{build, layergen};
use layergen_harness::{Cc, Run, conda_packages, root};
use serde_json::{Value, json};

use super::{assert_has, here, trace};
use crate::traced::zetrace;

const ALL_FORMS: &str = "-D__CUDA_API_VERSION_INTERNAL";

#[test]
fn functions_that_are_handed_out_by_name_version_and_flags_are_traced_with_their_meanings() {
    let packages = ["cuda-cudart-dev_linux-64=13.0", "cuda-driver-dev_linux-64=13.0"];
    let (cuda, folder) = (conda_packages("cuda", &packages).join("targets/x86_64-linux"), own_folder());
    let (include, layer) = (cuda.join("include"), folder.join("layer"));
    let mut import = layergen();
    import
        .args(["import", ALL_FORMS])
        .arg(include.join("cuda.h"))
        .arg("--library")
        .arg(cuda.join("lib/stubs/libcuda.so"));
    assert_has(&import.arg("--out").arg(&folder).run(), &["and 0 not traced"]);
    assert_has(
        &std::fs::read_to_string(folder.join("layer.toml")).unwrap(),
        &["cuGetProcAddress_v2 = \"look-up\""],
    );
    let mut generate = layergen();
    generate
        .arg("gen")
        .arg("--spec")
        .arg(folder.join("spec"))
        .arg("--manifest")
        .arg(root().join("examples/cuda/layer.toml"));
    generate.arg("--out").arg(&layer).run();
    build(&layer);

    // As in the real driver, a look-up gives addresses that the dynamic linker has had no part in.
    let cc = || Cc::c(here("driver.c")).arg(ALL_FORMS).include(&include);
    let driver =
        cc().args(["-DLIBRARY", "-Wl,-soname,libcuda.so.1,-Bsymbolic"]).shared(folder.join("libcuda.so.1"));
    let traced = trace(&driver, &layer, &cc().program(folder.join("runtime")));
    assert_has(&traced.run.stderr, &["looked up cuGLInit, whose calls cannot be recorded", " 0 failed"]);
    assert_has(
        &traced.read(&["log"]),
        &[
            " cuMemAlloc(dptr=0x",
            " cuMemAlloc_v2(dptr->cuda_alloc1@0x10000000000, bytesize=1048576)",
            " cuLaunchKernel_ptsz(f=",
            "launches add(int*, int), 4x2x1 groups of 64x1x1",
            "srcDevice=cuda_alloc2+8, ByteCount=4)",
        ],
    );

    let read = |arguments: &[&str]| -> Value {
        serde_json::from_str(&zetrace().args(arguments).args(["--format", "json"]).arg(&traced.folder).run())
            .unwrap()
    };
    let (summary, leaks) = (read(&["summary"]), read(&["summary", "--leaks"]));
    let column = |table: &Value, name: &str| {
        let mut cells = Vec::from_iter(table.as_array().unwrap().iter().map(|row| row[name].to_string()));
        cells.sort();
        cells.join(" ")
    };
    assert_eq!(
        summary["launches"][0],
        json!({"kernel": "add(int*, int)", "launches": 3, "groups": "4x2x1", "group_size": "64x1x1"})
    );
    assert_eq!(summary["transfers"], json!([{"function": "cuMemcpyDtoH_v2", "count": 1, "bytes": 4}]));
    assert_eq!(column(&summary["waits"], "waited_for"), r#""add(int*, int)" "late" "side + copy""#);
    assert_eq!(summary["overview"]["peak_memory_bytes"], 4 << 20);
    assert_eq!(column(&leaks["leaks"], "bytes"), "1048576 null null");
}
