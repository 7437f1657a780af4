//! From a planned layer to files in memory. Each emitter takes the model and returns tokens.

mod api;
mod c_types;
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
use crate::plan::Layer;
use crate::render::Files;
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

/// `lock` is the spec alone, without what the manifest adds.
pub(crate) fn emit<'a>(
    layer: &'a Layer,
    packaging: Packaging,
    lock: &str,
    files: &mut Files<'a>,
) -> Result<(), Diagnostic> {
    api::emit(layer, files)?;
    if packaging == Packaging::Module {
        return files.template("layer.rs", "module.rs", &());
    }
    exports::emit(layer, files)?;
    headers::emit(layer, files)?;
    if layer.tools.is_some() {
        files.rust("sim/exports.rs", || sim::exports(layer));
        files.verbatim("trace/schema.json", schema::schema(layer));
    }
    package::emit(layer, packaging, lock, files)
}

/// The namespace and the class file that an item goes to.
type Place = (Ident, Ident);

fn place<T>(item: &Item<T>) -> Place {
    (item.namespace.clone(), names::module(item.class.as_ref()))
}

/// Each namespace's class files, from their places.
fn by_namespace<'p>(places: impl Iterator<Item = &'p Place>) -> BTreeMap<&'p Ident, Vec<&'p Ident>> {
    let mut namespaces = BTreeMap::<_, Vec<_>>::new();
    places.for_each(|(namespace, module)| namespaces.entry(namespace).or_default().push(module));
    namespaces
}
