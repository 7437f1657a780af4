//! Whether a model makes sense, wherever it came from. The check runs once, and changes nothing.

mod layout;
mod names;
pub(crate) mod passing;
mod uses;

use std::fmt;

pub(crate) use layout::Layouts;

use crate::diagnostic::{Diagnostic, Diagnostics, Origin};
use crate::index::Index;
use crate::model::{Api, Item, Provenance, Unchecked};
use crate::syntax::{DataModel, Ident};

/// A model in which every name is declared once, and every type is known and has a layout.
#[derive(Debug)]
pub(crate) struct Checked {
    pub api: Api,
    pub layouts: Layouts,
}

/// `None` if this stage or an earlier one has found an error.
pub(crate) fn check(Unchecked { api, broken }: Unchecked, diagnostics: &mut Diagnostics) -> Option<Checked> {
    let index = Index::new(&api);
    let layouts = layout::measure(&api, &index, DataModel::Lp64, diagnostics);
    let declared = names::check(&api, diagnostics);
    uses::check(&api, &index, &declared, &broken, diagnostics);
    for function in &api.functions {
        if let Some(obstacle) = passing::obstacle(&function.def, &index, &layouts) {
            diagnostics.push(Diagnostic::error(
                &function.origin,
                format_args!("function `{}` {obstacle}", function.name),
            ));
        }
    }
    if diagnostics.has_errors() { None } else { Some(Checked { api, layouts }) }
}

/// For a model that was made from a checked one.
#[cfg(feature = "cli")]
pub(crate) fn layouts(api: &Api, model: DataModel, diagnostics: &mut Diagnostics) -> Layouts {
    layout::measure(api, &Index::new(api), model, diagnostics)
}

/// The item that a fault is in.
struct Owner<'a> {
    kind: &'static str,
    name: &'a Ident,
    provenance: Provenance,
    origin: &'a Origin,
}

impl<'a> Owner<'a> {
    fn of<T>(kind: &'static str, item: &'a Item<T>) -> Self {
        Self { kind, name: &item.name, provenance: item.provenance, origin: &item.origin }
    }

    fn error(&self, origin: &Origin, message: impl fmt::Display) -> Diagnostic {
        Diagnostic::error(origin, message).within(format_args!("{} `{}`", self.kind, self.name))
    }
}
