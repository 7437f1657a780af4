//! Asks the dynamic linker what a library is called, and which functions it defines itself.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::Path;

use crate::diagnostic::{Diagnostic, Origin};
use crate::plan::is_needed_by_layers;
use crate::syntax::FileName;
use crate::verify::Compiler;

/// A program of its own, since opening a library runs its code.
const PROBE: &str = include_str!("probe.c");

pub(super) struct Library {
    pub soname: FileName,
    pub defined: HashSet<String>,
}

impl Library {
    /// `given` is a path, or a name that `dlopen` finds.
    pub fn ask<'a>(
        compiler: &Compiler,
        given: &Path,
        functions: impl Iterator<Item = &'a str>,
    ) -> Result<Self, Diagnostic> {
        let error = |cause: &str| Diagnostic::error(&Origin::path(given), cause);
        let output = compiler.execute(
            PROBE,
            given.as_ref(),
            &functions.map(|it| format!("{it}\n")).collect::<String>(),
        )?;
        if !output.status.success() {
            return Err(error(String::from_utf8_lossy(&output.stderr).trim()).help(
                "`--library` takes a SONAME that the dynamic linker finds, or a path such as ./libfoo.so",
            ));
        }
        let text = String::from_utf8_lossy(&output.stdout);
        let answers = |label| text.lines().filter_map(move |line| line.strip_prefix(label));
        let file_name = given.file_name().and_then(OsStr::to_str).unwrap_or_default();
        let soname: FileName =
            answers("soname ").next().unwrap_or(file_name).parse().map_err(|it: String| error(&it))?;
        if is_needed_by_layers(&soname) {
            return Err(error("a layer itself calls this library, and cannot wrap it"));
        }
        Ok(Self { soname, defined: answers("defines ").map(String::from).collect() })
    }

    /// `libpcre2-8.so.0` gives `pcre2_8`. A namespace is a name in Rust too, so `libsqlite3` keeps its `lib`.
    pub fn namespace(&self, is_taken: impl Fn(&str) -> bool) -> String {
        let stem = self.soname.split(".so").next().unwrap_or_default();
        let name = stem.strip_prefix("lib").unwrap_or(stem);
        let name = name.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        if name.starts_with(char::is_alphabetic) && !is_taken(&name) { name } else { format!("lib{name}") }
    }
}
