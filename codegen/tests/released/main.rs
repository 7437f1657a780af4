//! What users stored with released versions. Never make these files anew. `pot` is from the second release.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use layergen::{Changes, Diagnostics, Diff, Generator, Output, Spec, Version};
use layergen_harness::Run;
use serde_json::Value;

fn frozen(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released").join(path)
}

fn kettle(spec: impl Into<PathBuf>) -> Generator {
    Generator::new(spec).manifest(frozen("kettle.toml"))
}

#[test]
fn the_lock_opens_whole() -> Result<(), Diagnostics> {
    let version: Version = "1.17".parse().unwrap();
    let output: Output = Generator::new(frozen("api.lock.yml")).api_version(version).generate()?;
    // The generator adds the nine functions of API 1.18.
    assert_eq!((output.api_version().to_string(), output.traced_functions()), ("1.17".into(), 478 + 9));
    assert!(output.warnings().is_empty());

    // The order of a lock's items may change, but none of their lines.
    let released = fs::read_to_string(frozen("api.lock.yml")).unwrap();
    let written: std::collections::HashSet<&str> = output.lock().lines().collect();
    let lost = released.lines().find(|line| !line.starts_with('#') && !written.contains(line));
    assert_eq!(lost, None);
    Ok(())
}

/// Each template of the manual, with the variables that the manual promises it.
const TEMPLATES: [(&str, &str); 16] = [
    ("banner", "api_version layergen_version in_workspace"),
    (
        "workspace.toml",
        "shells[0].folder shells[0].package shells[0].library shells[0].types shells[0].soname",
    ),
    ("Cargo.toml", "crate.folder crate.package crate.library crate.types"),
    ("build.rs", "folder package library types soname"),
    ("rustfmt.toml", "api_version"),
    ("README.md", "name shells has_manifest fingerprint options traced"),
    ("module.rs", "api_version"),
    ("schema.toml", "name"),
    ("lib.rs", "namespaces control loaded"),
    (
        "loaded.rs",
        "soname getter table tracer result flag destroy enable create.slot create.descriptor create.user_data \
         create.stype.member create.stype.value",
    ),
    ("exports.rs", "summary api namespaces[0].name namespaces[0].modules"),
    (
        "preload.rs",
        "api library soname side.folder side.library side.soname side.namespaces side.switch side.chain side.passed_on",
    ),
    ("side_slot.rs", "api library soname side.folder getters[0].name getters[0].traced"),
    ("common.h", "name guard result macro assumed includes[0].items includes[0].since includes[0].hex"),
    (
        "callbacks.h",
        "namespace soname tracer phase unsupported others types versions[0].items[0].name versions[0].items[0].params \
         versions[0].items[0].members versions[0].items[0].callback versions[0].items[0].result versions[0].items[0].setter",
    ),
    ("embed.h", "switch versions[0].items"),
];

#[test]
fn every_manifest_key_and_template_variable_is_still_there() -> Result<(), Diagnostics> {
    let folder = tempfile::tempdir().unwrap();
    copy(&frozen(""), folder.path());
    fs::create_dir(folder.path().join("templates")).unwrap();
    for (name, variables) in TEMPLATES {
        // A variable that is missing is an error.
        let uses = String::from_iter(variables.split_whitespace().map(|it| format!("{{{{ {it} }}}} ")));
        fs::write(folder.path().join(format!("templates/{name}.tera")), format!("from {name}: {uses}"))
            .unwrap();
    }
    let output =
        Generator::new(frozen("api.lock.yml")).manifest(folder.path().join("every-key.toml")).generate()?;
    assert_eq!(output.traced_functions(), 7);
    // Only a build script gets `module.rs`.
    for (name, _) in TEMPLATES.iter().filter(|(name, _)| *name != "module.rs") {
        let mut written = output.files().filter(|(path, _)| !path.starts_with("input/"));
        assert!(written.any(|(_, text)| text.contains(&format!("from {name}: "))), "{name}");
    }
    Ok(())
}

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        if entry.path().is_dir() {
            copy(&entry.path(), &to.join(entry.file_name()));
        } else {
            fs::copy(entry.path(), to.join(entry.file_name())).unwrap();
        }
    }
}

#[test]
fn a_folder_of_the_second_release_is_updated_and_keeps_what_its_manifest_said() {
    let folder = tempfile::tempdir().unwrap();
    copy(&frozen("pot"), folder.path());
    Command::new(env!("CARGO_BIN_EXE_layergen")).arg("update").arg(folder.path()).run();
    let read = |folder: &Path, file| -> Value {
        serde_json::from_slice(&fs::read(folder.join(file)).unwrap()).unwrap()
    };
    let [then, now] = [&frozen("pot"), folder.path()].map(|folder| read(folder, "api/schema.json"));
    for place in 0..3 {
        assert_eq!(now["functions"][place]["params"], then["functions"][place]["params"]);
    }
    let [then, now] = [&frozen("pot"), folder.path()].map(|folder| read(folder, "layer.json"));
    for (key, value) in then.as_object().unwrap() {
        assert_eq!(now[key], *value);
    }
}

#[test]
fn a_vendored_folder_is_recognised_and_regenerated() -> Result<(), Diagnostics> {
    let folder = tempfile::tempdir().unwrap();
    fs::copy(frozen("vendored.layergen-files"), folder.path().join(".layergen-files")).unwrap();
    // Only `.layergen-files` can tell that this file is ours, and not in the way.
    fs::write(folder.path().join("NOTICE"), "edited").unwrap();

    let output = kettle(frozen("kettle.lock.yml")).generate()?;
    let stale: Changes = output.check(folder.path())?;
    assert!(!stale.is_empty());
    let summary: String = output.write(folder.path())?.summary();
    assert!(summary.contains("written"), "{summary}");
    assert!(output.check(folder.path())?.is_empty());
    Ok(())
}

#[test]
fn a_diff_keeps_its_json() -> Result<(), Diagnostics> {
    let folder = tempfile::tempdir().unwrap();
    let yaml = fs::read_to_string(frozen("kettle/kettle.yml")).unwrap();
    fs::write(folder.path().join("kettle.yml"), yaml.replace("uint32_t", "uint64_t")).unwrap();

    let old: Spec = kettle(frozen("kettle.lock.yml")).load()?;
    assert_eq!(old.api_version().to_string(), "1.0");
    let diff: Diff = old.diff(&kettle(folder.path()).load()?);
    assert!(diff.is_breaking() && diff.to_markdown().contains("kettleBoil"));

    let now: Value = serde_json::from_str(&diff.to_json()).unwrap();
    let then: Value = serde_json::from_slice(&fs::read(frozen("diff.json")).unwrap()).unwrap();
    for key in ["format", "old_version", "new_version", "breaking"] {
        assert_eq!(now[key], then[key], "{key}");
    }
    for key in ["kind", "change", "name", "breaking", "detail"] {
        assert_eq!(now["changes"][0][key], then["changes"][0][key], "{key}");
    }
    Ok(())
}

#[test]
fn a_build_script_gets_the_module_layer() -> Result<(), Diagnostics> {
    let folder = tempfile::tempdir().unwrap();
    // SAFETY: the other threads read the environment only through std, which locks it.
    unsafe { std::env::set_var("OUT_DIR", folder.path()) };
    kettle(frozen("kettle")).build()?;
    assert!(fs::read_to_string(folder.path().join("layer.rs")).unwrap().contains("pub mod layer"));
    Ok(())
}
