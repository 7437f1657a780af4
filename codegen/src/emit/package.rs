//! What makes crates of the generated code, and a vendored folder of the crates.

use serde::Serialize;
use serde_json::json;
use toml::Spanned;

use super::Packaging;
use crate::diagnostic::Diagnostic;
use crate::plan::Layer;
use crate::render::Files;
use crate::{embedded, sync};

#[derive(Serialize)]
struct Crate {
    folder: String,
    package: String,
    /// The file's name, between `lib` and its extension.
    library: String,
    types: &'static [&'static str],
    soname: Option<String>,
}

pub(super) fn emit(
    layer: &Layer,
    packaging: Packaging,
    lock: &str,
    files: &mut Files,
) -> Result<(), Diagnostic> {
    let name = &layer.crate_name;
    let vendored = packaging == Packaging::Vendored;
    let shells = shells(layer);
    for shell in &shells {
        let context =
            json!({ "crate": shell, "dependency": { "name": name, "package": name, "path": "../api" } });
        files.template(format!("{}/Cargo.toml", shell.folder), "Cargo.toml", &context)?;
        if shell.soname.is_some() {
            files.template(format!("{}/build.rs", shell.folder), "build.rs", shell)?;
        }
    }

    let library = |folder: &str, package: String| Crate {
        folder: folder.into(),
        library: package.clone(),
        package,
        types: &["rlib"],
        soname: None,
    };
    // Under the layer's own name, so that a workspace can hold two vendored layers.
    let (package, path) = if vendored {
        (format!("{name}_runtime"), "../runtime")
    } else {
        ("layergen-runtime".into(), "../../runtime")
    };
    let dependency = json!({ "name": "layergen-runtime", "package": package, "path": path });
    files.template(
        "api/Cargo.toml",
        "Cargo.toml",
        &json!({ "crate": library("api", name.to_string()), "dependency": dependency }),
    )?;
    files.template("rustfmt.toml", "rustfmt.toml", &())?;
    if !vendored {
        return Ok(());
    }

    files.template(
        "runtime/Cargo.toml",
        "Cargo.toml",
        &json!({ "crate": library("runtime", package), "dependency": null }),
    )?;
    embedded::folder("runtime").for_each(|(file, text)| files.copy(format!("runtime/src/{file}"), text));
    for file in ["LICENSE", "NOTICE"] {
        files.verbatim(file, embedded::file(file).into());
    }
    files.verbatim("api.lock.yml", lock.into());
    files.template("Cargo.toml", "workspace.toml", &json!({ "shells": shells }))?;
    let context = json!({
        "name": name,
        "shells": shells,
        "fingerprint": sync::fingerprint(lock.as_bytes()),
        "options": options(layer),
        "traced": layer.traced().count(),
        "has_manifest": !options(layer).is_empty() || layer.description.namespace.is_some(),
    });
    files.template("README.md", "README.md", &context)
}

/// The crates that export C symbols.
fn shells(layer: &Layer) -> Vec<Crate> {
    let shell = |folder: &str, library: Option<String>, types, soname| {
        let package = format!("{}_{folder}", layer.crate_name);
        Crate {
            folder: folder.into(),
            library: library.unwrap_or_else(|| package.clone()),
            package,
            types,
            soname,
        }
    };
    let mut shells = Vec::new();
    if let Some(loader) = &layer.description.loader {
        shells.push(shell(
            "layer",
            Some(loader.library.to_string()),
            &["cdylib"][..],
            Some(loader.soname.to_string()),
        ));
        shells.push(shell("preload", None, &["cdylib"], None));
        let side_slots = loader.side_slot.iter();
        shells.extend(side_slots.map(|side| {
            shell(&side.folder, Some(side.library.to_string()), &["cdylib"], Some(side.soname.to_string()))
        }));
    }
    shells
        .extend(layer.description.driver.iter().map(|_| shell("embed", None, &["rlib", "staticlib"], None)));
    shells
}

/// The manifest's options that were set, each on one line and quoted.
fn options(layer: &Layer) -> Vec<String> {
    fn list<T: ToString>(values: &[Spanned<T>]) -> serde_json::Value {
        values.iter().map(|value| value.get_ref().to_string()).collect()
    }
    let options = layer.options;
    let extra: Vec<_> = options.extra.iter().map(|extra| &extra.namespace).collect();
    [
        ("crate", options.crate_name.as_ref().map(|_| json!(layer.crate_name))),
        ("namespaces", options.namespaces.as_deref().map(list)),
        ("include", options.include.as_deref().map(list)),
        ("exclude", Some(list(&options.exclude)).filter(|_| !options.exclude.is_empty())),
        ("extra namespaces", Some(json!(extra)).filter(|_| !extra.is_empty())),
        ("own templates", options.templates.as_ref().map(|_| json!(true))),
    ]
    .into_iter()
    .filter_map(|(key, value)| Some(format!("{key}: {}", value?)))
    .collect()
}
