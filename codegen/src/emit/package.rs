//! What makes crates of the generated code, and a vendored folder of the crates.

use serde::Serialize;

use super::Packaging;
use super::context::{CargoManifest, Cmake, Crate, Dependency, Nothing, Readme, Workspace};
use crate::diagnostic::Diagnostic;
use crate::plan::{Attachment, Plan};
use crate::render::FileSet;
use crate::{embedded, fingerprint};

const RUNTIME: &str = "layergen-runtime";
const LIBRARY_MODULE: &str = r#"#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
pub mod library;
#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
compile_error!("a layer can attach to an imported library only on x86-64 Linux");"#;

pub(super) fn emit(
    plan: &Plan,
    packaging: Packaging,
    lock: &str,
    files: &mut FileSet,
) -> Result<(), Diagnostic> {
    let name = &plan.crate_name;
    let shells = shells(plan);
    for shell in &shells {
        cargo_manifest(shell, Some(Dependency { name, package: name, path: "../api" }), files)?;
        if shell.soname.is_some() {
            files.template(format!("{}/build.rs", shell.folder), "build.rs", shell)?;
        }
    }
    files.template("rustfmt.toml", "rustfmt.toml", &Nothing {})?;
    let api = rust_library("api", name.to_string());
    if packaging == Packaging::Workspace {
        // Only Level Zero's crates have no folder of their own in `generated/`.
        let path = if plan.attachment.is_some() { "../../../runtime" } else { "../../runtime" };
        return cargo_manifest(&api, Some(Dependency { name: RUNTIME, package: RUNTIME, path }), files);
    }

    // Under the layer's own name, so that a workspace can hold two vendored layers.
    let runtime = rust_library("runtime", format!("{name}_runtime"));
    cargo_manifest(
        &api,
        Some(Dependency { name: RUNTIME, package: &runtime.package, path: "../runtime" }),
        files,
    )?;
    cargo_manifest(&runtime, None, files)?;
    copy_runtime(plan, files);
    for file in ["LICENSE", "NOTICE"] {
        files.verbatim(file, embedded::file(file).into());
    }
    files.verbatim("api.lock.yml", lock.into());
    files.template("Cargo.toml", "workspace.toml", &Workspace { shells: &shells })?;
    let loader = plan.config.libraries.first().filter(|_| plan.config.loader.is_some());
    files.template("CMakeLists.txt", "CMakeLists.txt", &Cmake { name, shells: &shells, loader })?;
    let options = options(plan);
    let readme = Readme {
        name,
        shells: &shells,
        fingerprint: fingerprint::of(lock),
        has_manifest: !options.is_empty() || plan.config.namespace.is_some(),
        options,
        traced: plan.traced().count(),
    };
    files.template("README.md", "README.md", &readme)
}

/// The core, and of the attachments only the layer's own.
fn copy_runtime(plan: &Plan, files: &mut FileSet) {
    let own = match (&plan.attachment, &plan.config.loader) {
        (Some(Attachment::Opencl(_)), _) => Some("opencl"),
        (Some(Attachment::Xpti(_)), _) => Some("xpti"),
        (Some(Attachment::Symbols(_)), _) => Some("library"),
        (None, Some(_)) => Some("level_zero"),
        (None, None) => None,
    };
    for (file, text) in embedded::folder("runtime") {
        if file.strip_prefix("attach/").is_none_or(|path| path.split('/').next() == own) {
            files.copy(format!("runtime/src/{file}"), text);
        }
    }
    let module = match own {
        Some("library") => LIBRARY_MODULE.into(),
        Some(name) => format!("pub mod {name};"),
        None => String::new(),
    };
    files.copy("runtime/src/attach/mod.rs", &format!("//! This layer's way into a process.\n\n{module}"));
}

fn cargo_manifest(
    package: &Crate,
    dependency: Option<Dependency>,
    files: &mut FileSet,
) -> Result<(), Diagnostic> {
    files.template(
        format!("{}/Cargo.toml", package.folder),
        "Cargo.toml",
        &CargoManifest { package, dependency },
    )
}

fn rust_library(folder: &str, package: String) -> Crate {
    let (library, built, installed) = (package.clone(), String::new(), String::new());
    Crate {
        folder: folder.into(),
        library,
        package,
        types: &["rlib"],
        soname: None,
        built,
        installed,
        linux_only: false,
    }
}

/// The crates that export C symbols.
fn shells(plan: &Plan) -> Vec<Crate> {
    let shell = |folder: &str, types| Crate {
        types,
        ..rust_library(folder, format!("{}_{folder}", plan.crate_name))
    };
    let mut shells = Vec::new();
    if let Some(loader) = &plan.config.loader {
        let (library, soname) = (loader.library.to_string(), Some(loader.soname.to_string()));
        shells.push(Crate { library, soname, ..shell("layer", &["cdylib"]) });
        shells.push(Crate { linux_only: true, ..shell("preload", &["cdylib"]) });
        if let Some(side) = &loader.side_slot {
            let (library, soname) = (side.library.to_string(), Some(side.soname.to_string()));
            shells.push(Crate { library, soname, ..shell(&side.folder, &["cdylib"]) });
        }
    }
    if plan.attachment.is_some() || plan.is_linked() {
        let soname = Some(format!("lib{}_layer.so", plan.crate_name));
        let linux_only = matches!(plan.attachment, Some(Attachment::Xpti(_)));
        shells.push(Crate { soname, linux_only, ..shell("layer", &["rlib", "cdylib"]) });
    }
    if plan.config.driver.is_some() {
        shells.push(shell("embed", &["rlib", "staticlib"]));
    }
    let side = plan.config.loader.as_ref().and_then(|loader| loader.side_slot.as_ref());
    for shell in &mut shells {
        shell.built =
            format!("lib{}.{}", shell.library, if shell.types.contains(&"cdylib") { "so" } else { "a" });
        shell.installed = shell.soname.clone().unwrap_or(shell.built.clone());
        // In a folder of its own, so that nobody shadows the original by accident.
        if side.is_some_and(|side| *side.folder == shell.folder) {
            shell.installed = format!("{}/{}", shell.folder, shell.installed);
        }
    }
    shells
}

/// The manifest's options that were set, each on one line and quoted.
fn options(plan: &Plan) -> Vec<String> {
    fn line(key: &str, value: impl Serialize) -> String {
        format!("{key}: {}", serde_json::json!(value))
    }
    fn values<T>(list: &[toml::Spanned<T>]) -> Vec<&T> {
        list.iter().map(toml::Spanned::get_ref).collect()
    }

    let (options, mut lines) = (plan.options, Vec::new());
    if options.crate_name.is_some() {
        lines.push(line("crate", &plan.crate_name));
    }
    if let Some(namespaces) = &options.namespaces {
        lines.push(line("namespaces", values(namespaces)));
    }
    if let Some(include) = &options.include {
        lines.push(line("include", values(include)));
    }
    if !options.exclude.is_empty() {
        lines.push(line("exclude", values(&options.exclude)));
    }
    if !options.keep.is_empty() {
        lines.push(line("keep", values(&options.keep)));
    }
    if !options.extra.is_empty() {
        lines.push(line(
            "extra namespaces",
            Vec::from_iter(options.extra.iter().map(|extra| &extra.namespace)),
        ));
    }
    if options.templates.is_some() {
        lines.push(line("own templates", true));
    }
    lines
}
