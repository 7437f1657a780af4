//! How a layer gets into a process that has no Level Zero loader, and which tables it meets there.

use std::collections::HashSet;

use super::{Plan, StatusPlace};
use crate::diagnostic::Diagnostic;
use crate::manifest::{ApiConfig, Sourced, Xpti};
use crate::model::{Field, Function, Item, Table};
use crate::syntax::{Direction, FileName, Ident};

/// A layer's own code calls these libraries, and so would call itself.
const NEEDED_BY_LAYERS: [&str; 5] = ["libc.so", "libdl.so", "libpthread.so", "libgcc_s.so", "ld-linux"];

pub(crate) enum Attachment<'a> {
    /// A layer of OpenCL's loaders, with their dispatch table.
    Opencl(&'a Item<Table>),
    Xpti(&'a Xpti),
    /// With the SONAME of each library.
    Symbols(Vec<&'a FileName>),
}

/// A table that a call fills for its caller.
pub(crate) struct FilledTable<'a> {
    pub parameter: &'a Ident,
    /// If the parameter points to a struct: its member that points to the table.
    pub member: Option<&'a Ident>,
    pub table: &'a Table,
}

pub(super) fn choose<'a>(
    plan: &Plan<'a>,
    config: &'a Sourced<ApiConfig>,
) -> Result<Option<Attachment<'a>>, Diagnostic> {
    let mut chosen = Vec::new();
    if let Some(layer) = &config.opencl_layer {
        let (name, origin) = (layer.table.get_ref(), config.origin(&layer.table));
        let Some(table) = plan.api.tables.iter().find(|table| table.name == *name) else {
            return Err(Diagnostic::error(&origin, format_args!("unknown table `{name}`")));
        };
        chosen.push((Attachment::Opencl(table), origin));
    }
    if let Some(xpti) = &config.xpti {
        let has_word = plan.layouts.of(&plan.index.resolve(&plan.status.ty)).is_some_and(|it| it.size == 4);
        if let Some(odd) = plan.traced().find(|planned| !has_word || planned.status != StatusPlace::Returned)
        {
            let message =
                format_args!("XPTI reports a 32-bit result code, which `{}` lacks", odd.function.name);
            return Err(Diagnostic::error(&odd.function.origin, message));
        }
        chosen.push((Attachment::Xpti(xpti), config.origin(&xpti.stand_in)));
    }
    if let Some(symbols) = &config.symbols {
        let libraries = Vec::from_iter([&symbols.library].into_iter().chain(&symbols.also));
        if let Some(library) = libraries.iter().find(|library| is_needed_by_layers(library.get_ref())) {
            let message = format_args!("a layer itself calls {}, and cannot wrap it", library.get_ref());
            return Err(Diagnostic::error(&config.origin(library), message));
        }
        let names = libraries.iter().map(|library| library.get_ref()).collect();
        chosen.push((Attachment::Symbols(names), config.origin(&symbols.library)));
    }
    let slots = plan.api.tables.iter().flat_map(|table| &table.def.slots);
    let in_tables: HashSet<_> = slots.flat_map(|slot| &slot.function).collect();
    let mut variadic = plan.api.functions.iter().filter(|function| function.def.is_variadic);
    if let Some(function) = variadic.find(|it| config.symbols.is_none() || in_tables.contains(&it.name)) {
        let message = format_args!(
            "`{}` is variadic, so only `api.symbols` can trace it, and in no table",
            function.name
        );
        return Err(Diagnostic::error(&function.origin, message));
    }
    match chosen.pop() {
        Some((_, origin)) if !chosen.is_empty() || config.loader.is_some() => Err(Diagnostic::error(
            &origin,
            "a layer has only one of `api.loader`, `api.opencl-layer`, `api.xpti` and `api.symbols`",
        )),
        last => Ok(last.map(|(attachment, _)| attachment)),
    }
}

pub(crate) fn is_needed_by_layers(library: &str) -> bool {
    NEEDED_BY_LAYERS.iter().any(|start| library.starts_with(start))
}

impl<'a> Plan<'a> {
    /// The caller's own tables, which the notes mark as outputs.
    pub fn filled_tables(&self, function: &'a Function) -> Vec<FilledTable<'a>> {
        let mut filled = Vec::new();
        if !matches!(self.attachment, Some(Attachment::Opencl(_) | Attachment::Symbols(_))) {
            return filled;
        }
        for param in &function.def.params {
            let parameter = &param.name;
            filled.extend(self.written_table(param).map(|table| FilledTable {
                parameter,
                member: None,
                table,
            }));
            let ty = self.index.resolve(&param.ty);
            let Some(crate::model::Type::Struct(record)) =
                self.index.definition(&ty).filter(|_| ty.pointers == 1)
            else {
                continue;
            };
            for field in &record.members {
                let member = Some(&field.name);
                filled.extend(self.written_table(field).map(|table| FilledTable {
                    parameter,
                    member,
                    table,
                }));
            }
        }
        filled
    }

    fn written_table(&self, field: &Field) -> Option<&'a Table> {
        let ty = self.index.resolve(&field.ty);
        if ty.pointers != 1 || ty.is_const || field.notes.direction == Direction::In {
            return None;
        }
        Some(&self.api.tables.iter().find(|table| Some(&table.name) == ty.name())?.def)
    }
}
