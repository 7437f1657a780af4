//! Drops ranges and other notes that name no sibling. Released specs have some, so they are only warnings.

use std::collections::HashSet;

use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::model::{Api, Field, Type};
use crate::syntax::{Contents, Ident};

pub(super) fn drop_strays(api: &mut Api, diagnostics: &mut Diagnostics) {
    for item in &mut api.types {
        match &mut item.def {
            Type::Struct(record) | Type::Union(record) => {
                drop_among(&mut record.members, "member", &item.name, diagnostics);
            }
            Type::Callback(signature) => {
                drop_among(&mut signature.params, "parameter", &item.name, diagnostics)
            }
            _ => {}
        }
    }
    for function in &mut api.functions {
        drop_among(&mut function.def.params, "parameter", &function.name, diagnostics);
    }
}

fn drop_among(fields: &mut [Field], kind: &str, owner: &Ident, diagnostics: &mut Diagnostics) {
    let siblings: HashSet<Ident> = fields.iter().map(|field| field.name.clone()).collect();
    for field in fields {
        if let Some(count) = field.notes.count_field()
            && !siblings.contains(count)
        {
            let message =
                format_args!("the range of `{}` names no {kind} `{count}`, and is ignored", field.name);
            let warning = Diagnostic::warning(&field.origin, message).within(format_args!("`{owner}`"));
            diagnostics.push(warning.suggest(count, siblings.iter().map(|name| &**name).take(100)));
            field.notes.range = None;
        }
        // The member of a tagged union may name a sibling of the union itself.
        if field.notes.tag.is_none()
            && let Some(stray) = field.notes.siblings().into_iter().find(|name| !siblings.contains(*name))
        {
            let message = format_args!(
                "a note of `{}` names no {kind} `{stray}`, so its memory is not read",
                field.name
            );
            let warning = Diagnostic::warning(&field.origin, message).within(format_args!("`{owner}`"));
            diagnostics.push(warning.suggest(stray, siblings.iter().map(|name| &**name).take(100)));
            let notes = &mut field.notes;
            (notes.contents, notes.filled, notes.tagged_by) = (Some(Contents::Address), None, None);
        }
    }
}
