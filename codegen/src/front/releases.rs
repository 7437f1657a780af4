//! Adds the functions that a running library of another release may report.

use std::collections::HashSet;
use std::sync::Arc;

use super::lock;
use crate::diagnostic::{Diagnostic, Diagnostics, Origin, Source};
use crate::index::Index;
use crate::model::{Api, Field, Function, Item, Provenance, Signature};
use crate::syntax::{CType, Ident, Notes};

/// Adds each function of the lock that the API lacks, or has with other parameters, and the types that it needs.
/// If its name is taken, the start of the lock's name is added to it.
pub(super) fn add_earlier(api: &mut Api, lock: &Arc<Source>, diagnostics: &mut Diagnostics) {
    let Some(earlier) = diagnostics.take(lock::parse(lock)) else { return };
    let file = lock.path.file_name().unwrap_or_default().to_string_lossy();
    let suffix = file.split('.').next().unwrap_or_default();
    let mut needed: Vec<&CType> = Vec::new();
    for function in &earlier.functions {
        let namesakes: Vec<_> =
            api.functions.iter().filter(|known| *known.symbol() == function.name).collect();
        if namesakes.iter().any(|known| parameter_names(known) == parameter_names(function)) {
            continue;
        }
        let mut added = Item { provenance: Provenance::OtherRelease, ..function.clone() };
        if !namesakes.is_empty() {
            let name = format!("{}_{suffix}", function.name).parse();
            let name = name.map_err(|cause| Diagnostic::error(&Origin::path(&lock.path), cause));
            let Some(name) = diagnostics.take(name) else { return };
            (added.name, added.def.symbol) = (name, Some(function.name.clone()));
        }
        api.functions.push(added);
        needed.extend(function.def.uses());
    }

    let (index, mut known) = (Index::new(&earlier), HashSet::<Ident>::from_iter(api.names().cloned()));
    while let Some(ty) = needed.pop() {
        if let Some(item) = index.item(ty)
            && known.insert(item.name.clone())
        {
            api.types.push(Item { provenance: Provenance::OtherRelease, ..item.clone() });
            needed.extend(item.def.uses());
        }
    }
}

fn parameter_names(function: &Function) -> Vec<&Ident> {
    function.def.params.iter().map(|param| &param.name).collect()
}

/// Adds the function that stands for all that the layer cannot decode. Its one parameter is their name.
pub(super) fn add_stand_in(api: &mut Api, name: &Ident, result: &CType, origin: Origin) {
    let Some(namespace) = api.namespaces.first() else { return };
    let parameter = Field {
        placing: None,
        name: Ident::derived("name".into()),
        ty: "const char*".parse().expect("a C type"),
        notes: Notes::default(),
        origin: origin.clone(),
    };
    api.functions.push(Item {
        spelled: None,
        name: name.clone(),
        namespace: namespace.name.clone(),
        class: None,
        since: api.version.beginning(),
        def: Signature::new(result.clone(), vec![parameter]),
        provenance: Provenance::OtherRelease,
        origin,
    });
}
