//! `meaning.toml`: each name and type in it is checked, and it reaches the schema however it was saved.

use std::fs;

use layergen::Generator;
use layergen_harness::root;

use crate::{Project, assert_has, edited, file, level_zero_lock};

const MEANING: &str = include_str!("../oven/meaning.toml");
const MANIFEST: &str = include_str!("../oven/layer.toml");

fn oven(meaning: &str) -> Project {
    let project = Project::empty();
    project.write("spec/oven.yml", include_str!("../oven/spec/oven.yml"));
    project.write("layer.toml", MANIFEST);
    project.write("meaning.toml", meaning);
    project
}

fn schema(project: &Project) -> String {
    file(&project.generate(), "api/schema.json").into()
}

#[test]
fn each_mistake_is_an_error_at_its_line() {
    for (right, wrong, message) in [
        ("format = 1", "format = 2", "reads meaning.toml of format 1"),
        ("[ovBake]", "[ovBaek]", "nearest known name is `ovBake`"),
        ("[ovBake]", "[\"ov{Bake,Fry}\"]", "unknown function `ovFry`"),
        ("[ovBake]", "[\"ov{Bake\"]", "a `{` is not closed"),
        ("[\"ov_bell_handle_t\"]", "[\"ov_bel_handle_t\"]", "unknown type `ov_bel_handle_t`"),
        ("launches =", "lunches =", "unknown field `lunches`"),
        ("to = \"tray\"", "to = \"trey\"", "nearest known name is `tray`"),
        (
            "to = \"tray\"",
            "to = \"bell\"",
            "expected a handle of `types.queues`, and not a `ov_bell_handle_t`",
        ),
        ("to = \"tray\", ", "", "missing field `to`"),
        ("\"\"\"shape.rows", "\"\"\"shape.row", "unknown member `row`"),
        ("\"\"\"shape.rows", "\"\"\"*shape", "a `ov_shape_t` is no integer"),
        ("\"\"\"shape.rows", "\"\"\"(shape.rows", "expected `)`"),
        ("\"\"\"shape.rows", &format!("\"\"\"{}1", "(".repeat(100)), "nests at most"),
        ("kind = \"host\"", "kind = \"hot\"", "unknown variant `hot`"),
        ("OV_RESULT_BUSY", "OV_RESULT_BUSSY", "nearest known name is `OV_RESULT_BUSY`"),
        ("fails = \"zero\"", "fails = \"negative\"", "a `uint32_t` cannot fail in this way"),
        ("fails = \"zero\"", "fails = \"often\"", "expected `negative`, `zero`"),
        ("int = \"negative\"", "int = \"null\"", "cannot fail in this way"),
    ] {
        let line = MEANING[..MEANING.find(right).unwrap()].matches('\n').count() + 1;
        assert_has(
            &oven(&edited(MEANING, right, wrong)).errors(),
            &["error: ", message, &format!("meaning.toml:{line}:")],
        );
    }
}

#[test]
fn a_file_as_people_save_it_gives_the_same_schema() {
    let clean = schema(&oven(MEANING));
    assert_has(&clean, &["shape.rows * shape.columns * 4"]);
    assert_eq!(schema(&oven(&format!("\u{feff}{}", MEANING.replace('\n', "\r\n")))), clean);
}

#[test]
fn a_function_that_takes_a_queue_and_has_no_entry_is_listed() {
    assert_eq!(oven(MEANING).generate().without_meaning(), [""; 0]);
    let shorter = edited(MEANING, "[ovIsHot]\nfails = \"zero\"\n", "");
    assert_eq!(oven(&shorter).generate().without_meaning(), ["ovIsHot"]);
    let listed = edited(&shorter, "[types]", "nothing-of-note = ['ovIsHot']\n[types]");
    assert_eq!(oven(&listed).generate().without_meaning(), [""; 0]);
}

#[test]
fn a_manifests_tools_table_says_the_same_as_a_meaning() {
    let new = oven("format = 1\n[ovClose]\nfrees = { object = 'tray' }\n[ovKnead]\nunread = ['shape']");
    let old = oven("");
    fs::remove_file(old.path("meaning.toml")).unwrap();
    old.write(
        "layer.toml",
        format!("{MANIFEST}[tools]\ncreates = []\nreleases.ovClose = 'tray'\nunread = ['ovKnead.shape']"),
    );
    assert_has(&schema(&old), &["\"life\":\"releases\""]);
    assert_eq!(schema(&old), schema(&new));
}

#[test]
fn a_mistake_in_a_pinned_apis_own_file_is_an_error() {
    let project = Project::empty();
    let read = |name| fs::read_to_string(root().join("spec/opencl").join(name)).unwrap();
    std::os::unix::fs::symlink(root().join("spec/opencl/amd"), project.path("amd")).unwrap();
    project.write("manifest.toml", read("manifest.toml"));
    project.write("meaning.toml", edited(&read("meaning.toml"), "[clFinish]", "[clFinnish]"));
    let generator =
        Generator::new(root().join("spec/opencl/api.lock.yml")).manifest(project.path("manifest.toml"));
    assert_has(&generator.generate().err().unwrap().to_string(), &["error: unknown function `clFinnish`"]);
}

#[test]
fn a_vendored_layer_has_its_own_attachment_and_no_other() {
    let attachments = |output: layergen::Output| {
        let folders = output.files().filter_map(|(path, _)| path.split_once("/attach/")?.1.split_once('/'));
        std::collections::BTreeSet::from_iter(folders.map(|(folder, _)| folder.to_owned()))
    };
    assert_eq!(attachments(oven(MEANING).generate()), ["library".into()].into());
    assert_eq!(
        attachments(Generator::new(level_zero_lock()).generate().unwrap()),
        ["level_zero".into()].into()
    );
}
