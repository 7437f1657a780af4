//! What the headers declare, and which of them are the library's own.
#![allow(non_upper_case_globals, reason = "the constants are libclang's")]

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use clang_sys::*;

use super::clang::{Cursor, Unit};

pub(super) struct Declared<'a> {
    pub name: String,
    pub symbol: String,
    pub file: PathBuf,
    pub cursor: Cursor<'a>,
}

#[derive(Default)]
pub(super) struct Headers<'a> {
    /// One for each name.
    pub functions: Vec<Declared<'a>>,
    pub macros: Vec<Cursor<'a>>,
    pub enums: Vec<Cursor<'a>>,
    pub typedefs: HashSet<String>,
    /// For a struct, a union or an enum, the first typedef that is only another name for it.
    pub own_typedefs: HashMap<Cursor<'a>, String>,
    /// Those that the user has named, or that declare a function of the library.
    pub own_files: HashSet<PathBuf>,
}

impl<'a> Headers<'a> {
    pub fn new(unit: &'a Unit, named: &[PathBuf], is_exported: impl Fn(&str) -> bool) -> Self {
        let (mut headers, mut places) = (Self::default(), HashMap::new());
        for cursor in unit.items() {
            match cursor.kind() {
                CXCursor_FunctionDecl => {
                    let function = Declared {
                        name: cursor.name(),
                        symbol: cursor.symbol(),
                        file: cursor.place().0,
                        cursor,
                    };
                    let place = *places.entry(function.name.clone()).or_insert(headers.functions.len());
                    match headers.functions.get_mut(place) {
                        // A later declaration may add a label or a prototype.
                        Some(first)
                            if first.symbol != function.symbol
                                || first.cursor.ty().kind() == CXType_FunctionNoProto =>
                        {
                            *first = function
                        }
                        Some(_) => {}
                        None => headers.functions.push(function),
                    }
                }
                CXCursor_TypedefDecl => headers.add_typedef(cursor),
                CXCursor_EnumDecl => headers.enums.push(cursor),
                CXCursor_MacroDefinition if !cursor.takes_arguments() => headers.macros.push(cursor),
                _ => {}
            }
        }
        let is_named = |file: &Path| named.iter().any(|name| file.ends_with(name));
        for Declared { symbol, file, cursor, .. } in &headers.functions {
            if is_named(file) || !cursor.is_static() && is_exported(symbol) {
                headers.own_files.insert(file.clone());
            }
        }
        let of_macros = headers.macros.iter().map(|it| it.place().0).filter(|file| is_named(file));
        headers.own_files.extend(of_macros);
        headers
    }

    fn add_typedef(&mut self, cursor: Cursor<'a>) {
        let target = cursor.typedef_target().plain();
        if matches!(target.kind(), CXType_Record | CXType_Enum)
            && !cursor.ty().is_const()
            && cursor.ty().align() == target.align()
        {
            self.own_typedefs.entry(target.declaration()).or_insert(cursor.name());
        }
        self.typedefs.insert(cursor.name());
    }

    pub fn has_name(&self, name: &str) -> bool {
        self.typedefs.contains(name) || self.functions.iter().any(|function| function.name == name)
    }

    /// Whether it is declared beside the library's own headers.
    pub fn is_near(&self, cursor: Cursor<'_>) -> bool {
        let file = cursor.place().0;
        self.own_files.iter().any(|own| own.parent() == file.parent())
    }
}
