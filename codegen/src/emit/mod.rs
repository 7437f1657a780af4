//! From a plan to files in memory. An emitter decides nothing: it spells what the plan says.

mod api;
mod attachment;
mod c_spelling;
mod c_types;
mod context;
mod control;
mod exports;
mod functions;
mod headers;
mod package;
mod schema;
mod sim;
mod tables;
mod tokens;
mod types;

use std::collections::BTreeMap;

use crate::diagnostic::Diagnostic;
use crate::model::Item;
use crate::names;
use crate::plan::Plan;
use crate::render::{FileSet, Templates};
use crate::syntax::Ident;

/// What surrounds the generated Rust.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Packaging {
    /// A folder that builds by itself.
    Vendored,
    /// Members of layergen's own workspace.
    Workspace,
    /// One module, for a build script's crate to include.
    Module,
}

/// Gives each file's text by its path. `lock` is the spec alone, without what the manifest adds.
pub(crate) fn emit(
    plan: &Plan,
    packaging: Packaging,
    lock: &str,
    templates: Templates,
) -> Result<BTreeMap<String, String>, Diagnostic> {
    let shared = context::Shared {
        api_version: plan.api.version,
        layergen_version: env!("CARGO_PKG_VERSION"),
        in_workspace: packaging == Packaging::Workspace,
    };
    let description = schema::Description::of(plan);
    let mut files = FileSet::new(templates, &shared)?;
    api::emit(plan, &description, &mut files)?;
    description.write_schema(&mut files);
    if packaging == Packaging::Module {
        files.template("layer.rs", "module.rs", &context::Nothing {})?;
        return Ok(files.finish());
    }
    exports::emit(plan, &mut files)?;
    attachment::emit(plan, &mut files)?;
    description.write_index(&mut files);
    headers::emit(plan, &mut files)?;
    if plan.options.tools {
        files.rust("sim/exports.rs", || sim::exports(plan));
        schema::emit_crate(plan, &mut files)?;
    }
    package::emit(plan, packaging, lock, &mut files)?;
    Ok(files.finish())
}

/// The Rust module that an item goes to: a file for each class, in a folder for each namespace.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Module {
    namespace: Ident,
    name: Ident,
}

impl Module {
    fn of<T>(item: &Item<T>) -> Self {
        Self { namespace: item.namespace.clone(), name: names::module(item.class.as_ref()) }
    }

    fn path(&self, crate_folder: &str) -> String {
        format!("{crate_folder}/src/{}/{}.rs", self.namespace, self.name)
    }
}

fn by_namespace<'m>(modules: impl Iterator<Item = &'m Module>) -> BTreeMap<&'m Ident, Vec<&'m Ident>> {
    let mut namespaces = BTreeMap::<_, Vec<_>>::new();
    for module in modules {
        namespaces.entry(&module.namespace).or_default().push(&module.name);
    }
    namespaces
}

/// A name as a template must write it into Rust.
fn rust_name(name: &Ident) -> String {
    names::rust(name).to_string()
}
