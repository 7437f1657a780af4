//! `cargo xtask spec`, against a local git repository of real releases.

use std::fs;
use std::process::Command;

use layergen_harness::{
    Checkout, Repository, Run, debian_include, pinned_source, root, scratch, spec_release,
};

#[test]
fn the_pin_moves_between_tags_and_folders() {
    let repository = Repository::create(scratch("xtask/upstream.git"));
    let [.., newest] =
        ["v1.13.1", "v1.17.0", "v1.17.23", "v1.17.24"].map(|tag| repository.commit(&spec_release(tag), tag));
    let (url, checkout) = (repository.url(), Checkout::of_generated_parts("xtask/spec"));
    let spec = |arguments: &[&str]| checkout.xtask(&[&["spec"], arguments, &["--repository", &url]].concat());
    let place = |name: &str| checkout.0.join("spec/level-zero").join(name);
    let manifest = || fs::read_to_string(place("manifest.toml")).unwrap();

    assert!(spec(&["update", "v9.9"]).stderr.contains("cannot fetch v9.9"));
    for tag in ["v1.13.1", "v1.17.0"] {
        let too_old = spec(&["update", tag, "--allow-breaking"]);
        assert!(too_old.status.code() == Some(2) && too_old.stderr.contains("too old"), "{}", too_old.stderr);
    }
    let compared = spec(&["diff", "v1.13.1", "v1.17.24"]).success();
    assert!(
        compared
            .contains("added function zerGetDefaultContext: ze_context_handle_t zerGetDefaultContext(void)")
    );
    assert!(checkout.is_untouched());

    let folder = spec_release("v1.17.23");
    assert!(
        spec(&["update", folder.to_str().unwrap(), "--allow-breaking"])
            .success()
            .contains("The pin has no commit")
    );
    assert!(manifest().contains("\ntag = \"v1.17.23\"") && !manifest().contains("commit ="));
    checkout.xtask(&["gen", "--check"]).success();

    // One change moves two small tables.
    let before = scratch("xtask/before");
    Command::new("cp")
        .arg("-R")
        .args([place("api.lock.yml"), checkout.0.join("generated/trace")])
        .arg(&before)
        .run();
    assert!(spec(&["update", "v1.17.24"]).success().contains("1 change, 0 ABI breaks"));
    let moved =
        Command::new("diff").args([before.join("api.lock.yml"), place("api.lock.yml")]).finish().stdout;
    assert!((10..=60).contains(&moved.lines().count()), "{moved}");
    Command::new("diff").arg("-r").args([before.join("trace"), checkout.0.join("generated/trace")]).run();
    assert!(manifest().contains(&format!("commit = \"{newest}\"")));

    // With the pinned release fetched, gen reads that and not the lock.
    fs::remove_dir_all(place("upstream")).unwrap();
    spec(&["fetch"]).success();
    fs::remove_file(place("api.lock.yml")).unwrap();
    assert!(checkout.xtask(&["gen"]).success().contains(": 0 written"));

    fs::write(place("manifest.toml"), manifest().replace(&newest, "0123abc")).unwrap();
    assert!(spec(&["fetch"]).stderr.contains("but the manifest pins"));
}

#[test]
fn a_break_needs_to_be_allowed() {
    let (checkout, broken) = (Checkout::of_generated_parts("xtask/break"), scratch("xtask/broken"));
    Command::new("cp").arg("-R").arg(spec_release("v1.17.24").join("scripts")).arg(&broken).run();
    let fence = broken.join("scripts/core/fence.yml");
    fs::write(&fence, fs::read_to_string(&fence).unwrap().replace("type: uint64_t", "type: uint32_t"))
        .unwrap();

    let refused = checkout.xtask(&["spec", "update", broken.to_str().unwrap()]);
    assert!(
        refused.stdout.contains("ABI break: changed function zeFenceHostSynchronize"),
        "{}",
        refused.stderr
    );
    assert!(
        refused.status.code() == Some(1)
            && refused.stderr.contains("--allow-breaking")
            && checkout.is_untouched()
    );
    let allowed = checkout.xtask(&["spec", "update", broken.to_str().unwrap(), "--allow-breaking"]);
    assert!(allowed.success().contains("- The ABI broke"));
}

#[test]
fn the_other_apis_are_fetched_compared_and_updated_alike() {
    for (api, file, from, to, change) in [
        ("opencl", "cl.xml", "<name>arg_index</name>", "*<name>arg_index</name>", "clSetKernelArg"),
        ("unified-runtime", "usm.yml", "type: \"size_t\"", "type: \"uint32_t\"", "urUSMHostAlloc"),
    ] {
        let (checkout, source) = (Checkout::of_generated_parts(&format!("xtask/{api}")), pinned_source(api));
        checkout.xtask(&["gen", "--check", "--spec", source.to_str().unwrap()]).success();

        let changed = scratch(&format!("xtask/{api}-changed"));
        Command::new("cp").arg("-RT").arg("--no-preserve=mode").args([&source, &changed]).run();
        let repository = Repository::create(scratch(&format!("xtask/{api}.git")));
        let old = repository.commit(&changed, "old");
        let file = Command::new("find").arg(&changed).args(["-name", file]).run();
        let text = fs::read_to_string(file.trim()).unwrap();
        fs::write(file.trim(), text.replace(from, to)).unwrap();
        let (new, url) = (repository.commit(&changed, "new"), repository.url());
        let spec = |task: &[&str]| {
            checkout.xtask(&[&["spec", "--api", api], task, &["--repository", &url]].concat())
        };

        let compared = spec(&["diff", &old, &new]);
        let message = format!("ABI break: changed function {change}");
        assert!(compared.stdout.contains(&message), "{}{}", compared.stdout, compared.stderr);
        assert!(spec(&["update", &new]).status.code() == Some(1) && checkout.is_untouched());
        spec(&["update", &new, "--allow-breaking"]).success();
        let place = checkout.0.join("spec").join(api);
        assert!(fs::read_to_string(place.join("manifest.toml")).unwrap().contains(&new));
        fs::remove_dir_all(place.join("upstream")).unwrap();
        spec(&["fetch"]).success();
        checkout.xtask(&["gen", "--check"]).success();
    }
}

/// The committed fixture of this release was measured without the generator.
#[test]
fn measuring_debians_headers_gives_the_fixture_of_their_release() {
    let checkout = Checkout::of_generated_parts("xtask/measure");
    let (manifest, include) = (checkout.0.join("spec/level-zero/manifest.toml"), debian_include());
    let measure = || checkout.xtask(&["spec", "measure", include.to_str().unwrap()]);
    let mut options: toml_edit::DocumentMut = fs::read_to_string(&manifest).unwrap().parse().unwrap();
    options["api"]["headers"]["files"]["zer"] = toml_edit::Item::None;
    options["layer"]["extra"] = toml_edit::Item::None;
    options["upstream"]["oldest-tag"] = toml_edit::Item::None;
    fs::write(&manifest, options.to_string()).unwrap();
    assert!(measure().stderr.contains("the headers have no"));

    checkout
        .xtask(&["spec", "update", spec_release("v1.4.8").to_str().unwrap(), "--allow-breaking"])
        .success();
    measure().success();
    let read = |file| serde_json::from_slice::<serde_json::Value>(&fs::read(file).unwrap()).unwrap();
    let measured = read(checkout.0.join("tools/harness/fixtures/level-zero.json"));
    let committed = read(root().join("tools/harness/fixtures/level-zero-1.4.8.json"));
    for section in ["callbacks", "enums", "functions", "register_callbacks", "structs", "typedefs"] {
        let mut expected = committed[section].as_object().unwrap().clone();
        // The loader declares a few things by hand that no layer needs.
        expected.retain(|name, _| !name.starts_with("zel") || measured[section].get(name).is_some());
        assert!(expected.keys().eq(measured[section].as_object().unwrap().keys()), "{section}");
        for (name, item) in expected {
            assert_eq!(measured[section][&name], item, "{name}");
        }
    }
}
