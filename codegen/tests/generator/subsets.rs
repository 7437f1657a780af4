//! Layers that leave functions out, and those that add slots.

use layergen_harness::Run;

use crate::{Project, assert_has, edited, level_zero_lock};

const EIGHT: &str = "format = 1\n[layer]\ninclude = ['zeInit', 'zeMemAlloc{Device,Host,Shared}', 'zeMemFree', \
    'zeCommandListAppendLaunchKernel', 'zeCommandQueue{ExecuteCommandLists,Synchronize}']\n";

fn rust_of(manifest: &str) -> String {
    let project = Project::empty();
    project.write("layer.toml", manifest);
    let output =
        layergen::Generator::new(level_zero_lock()).manifest(project.path("layer.toml")).generate().unwrap();
    output.files().filter(|(path, _)| path.ends_with(".rs")).map(|(_, text)| text).collect()
}

#[test]
fn a_subset_has_what_it_reaches_and_what_is_asked_for() {
    let (small, wanted) = (
        rust_of(EIGHT),
        [
            "struct ze_image_desc_t ",
            "struct ze_image_format_t ",
            "const ZE_MAX_DEVICE_NAME:",
            "struct ze_fence_reset_params_t ",
        ],
    );
    assert!(small.lines().count() <= 12_000, "{}", small.lines().count());
    assert_has(
        &small,
        &[
            "struct ze_device_mem_alloc_desc_t ",
            "zeGetFenceProcAddrTable,",
            "zelTracerFenceResetRegisterCallback,",
        ],
    );
    assert!(wanted.iter().all(|item| !small.contains(item)));
    assert_has(&rust_of(&format!("{EIGHT}keep = ['ze_image_desc_t', 'ZE_MAX_*', 'zeFenceReset']")), &wanted);

    let project = Project::empty();
    project.write("layer.toml", format!("{EIGHT}keep = ['ze_imgae_desc_t']"));
    let said = project.layergen("gen --api level-zero --manifest layer.toml --out out").finish().stderr;
    assert_has(&said, &["matches no name", "layer.toml:4:9", "ze_image_desc_t"]);
}

const SPEC: &str = "--- { type: struct, name: near_t, members: [{ type: int, name: x }] }
--- { type: struct, name: far_t, members: [{ type: int, name: y }] }
--- { type: function, class: ktPot, name: Fill, params: [{ type: near_t*, name: it }] }
--- { type: function, class: ktPot, name: Pour, params: [{ type: far_t*, name: it }] }
";
const MANIFEST: &str = "format = 1\n[api]\nnamespace = 'kt'\nresult = 'int'\nstatus = { success = '0', unsupported = '-1' }\n[layer]\n";

#[test]
fn an_update_lists_what_touches_the_subset_and_counts_the_rest() {
    let project = Project::with_spec(SPEC);
    project.write("layer.toml", format!("{MANIFEST}include = ['*Fill']"));
    project.command().run();
    let elsewhere = edited(SPEC, "int, name: y", "long, name: y")
        + "--- { type: function, class: ktPot, name: Tip, params: [] }";
    project.write("spec/widget.yml", &elsewhere);
    let said = project.layergen("update out --spec spec").run();
    assert!(
        said.starts_with("API 1.0 to 1.0: 0 changes, 0 ABI breaks, and ")
            && said.contains("outside this subset"),
        "{said}"
    );

    project.write("spec/widget.yml", edited(&elsewhere, "int, name: x", "long, name: x"));
    let refused = project.layergen("update out --spec spec").finish();
    assert!(
        !refused.status.success() && refused.stdout.contains("ABI break: changed type near_t"),
        "{}",
        refused.stdout
    );
}

#[test]
fn an_extra_folder_adds_a_slot_until_the_spec_has_it() {
    let later = "--- { type: function, class: ktPot, name: Tip, version: '1.1', slot: 3, params: [] }\n";
    let project = Project::with_spec(SPEC);
    project.write(
        "layer.toml",
        format!("{MANIFEST}extra = [{{ folder = 'later', namespace = 'kt', on-clash = 'yield' }}]"),
    );
    let slot = |text: &str| {
        project.write("later/pot.yml", text);
        let output = project.generate();
        output
            .files()
            .flat_map(|(_, text)| text.lines())
            .find(|line| line.contains("wrap::<ktPotTip>"))
            .map(|line| line.trim().to_owned())
    };
    assert_has(&slot(later).unwrap(), &["(3, ktPotTip_Tracing).since(1, 1)"]);
    assert_eq!(slot(&edited(later, "1.1", "1.2")), None);
    for (from, to, message) in [
        ("slot: 3", "slot: 1", "no free slot"),
        ("ktPot", "ktPan", "no table"),
        ("version: '1.1', ", "", "`version`"),
        ("1.1", "1.0", "describes the tables of version 1.0"),
    ] {
        project.write("later/pot.yml", edited(later, from, to));
        assert_has(&project.errors(), &[message, "pot.yml:1:"]);
    }
    project.write(
        "spec/widget.yml",
        format!("{SPEC}--- {{ type: function, class: ktPot, name: Tip, params: [] }}"),
    );
    assert_has(&slot(later).unwrap(), &["(2, ktPotTip_Tracing))"]);
}
