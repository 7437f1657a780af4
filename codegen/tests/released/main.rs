//! What users of the first release stored and wrote. Never edit these files, or the calls made here.

use std::fs;
use std::path::{Path, PathBuf};

use layergen::{Changes, Diagnostics, Diff, Generator, Output, Spec, Version};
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
    assert_eq!((output.api_version().to_string(), output.traced_functions()), ("1.17".into(), 478));
    assert!(output.warnings().is_empty());

    // The order of a lock's items may change, but none of their lines.
    let released = fs::read_to_string(frozen("api.lock.yml")).unwrap();
    let written: std::collections::HashSet<&str> = output.lock().lines().collect();
    let lost = released.lines().find(|line| !line.starts_with('#') && !written.contains(line));
    assert_eq!(lost, None);
    Ok(())
}

/// The manifest overrides every template with its released text, which uses every variable.
#[test]
fn every_manifest_key_and_template_variable_keeps_its_meaning() -> Result<(), Diagnostics> {
    let output = Generator::new(frozen("api.lock.yml")).manifest(frozen("every-key.toml")).generate()?;
    assert_eq!(output.traced_functions(), 7);

    let rendered = fs::read_to_string(frozen("rendered.txt")).unwrap();
    for section in rendered.split("==> ").skip(1) {
        let (path, then) = section.split_once('\n').unwrap();
        let (_, now) = output.files().find(|(name, _)| *name == path).unwrap_or_else(|| panic!("no {path}"));
        assert_eq!(lasting_lines(now), lasting_lines(then), "{path}");
    }
    Ok(())
}

/// Without those that name layergen's version or the lock's fingerprint, and in no particular order.
fn lasting_lines(text: &str) -> Vec<&str> {
    let mut lines: Vec<&str> = text.lines().collect();
    lines.retain(|line| {
        !["version = ", "by layergen 0", "fingerprint"].iter().any(|word| line.contains(word))
    });
    lines.sort_unstable();
    lines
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
