//! Finds the libraries' files, and reads what each is called and which functions it exports.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSymbol, SymbolKind, elf};

use crate::diagnostic::{Diagnostic, Origin};
use crate::plan::is_needed_by_layers;
use crate::syntax::FileName;
use crate::verify::Compiler;

/// A program of its own, since opening a library runs its code.
const PROBE: &str = include_str!("probe.c");
/// pkg-config names these beside many a library, and no user means them.
const SYSTEM: [&str; 2] = ["libm.so", "librt.so"];

pub(super) struct Library {
    pub soname: FileName,
    pub exports: BTreeSet<String>,
    needed: Vec<String>,
}

/// `named` are paths, or names that `dlopen` finds. `flags` are such as `-L` and `-l`.
pub(super) fn find(
    compiler: &Compiler,
    named: &[PathBuf],
    flags: &[OsString],
) -> Result<Vec<Library>, Diagnostic> {
    let mut files = named.to_vec();
    if flags.iter().any(|flag| flag.as_encoded_bytes().starts_with(b"-l")) {
        // Only the linker knows what `-l` stands for, which may be a script.
        let mut flags = [&["-shared".into(), "-Wl,--no-as-needed".into()], flags].concat();
        flags.retain(|flag| flag != "-Wl,--as-needed");
        let folders =
            Vec::from_iter(flags.iter().filter_map(|flag| flag.to_str()?.strip_prefix("-L")).map(Path::new));
        for name in Library::read(&compiler.link("", &flags)?)?.needed {
            if !is_needed_by_layers(&name) && !SYSTEM.iter().any(|start| name.starts_with(start)) {
                files.push(
                    folders
                        .iter()
                        .map(|folder| folder.join(&name))
                        .find(|path| path.exists())
                        .unwrap_or(name.into()),
                );
            }
        }
    }
    let mut libraries = Vec::<Library>::new();
    for file in files {
        let is_path = file.components().count() > 1;
        let library = Library::read(&if is_path { file.clone() } else { locate(compiler, &file)? })?;
        if is_needed_by_layers(&library.soname) {
            return Err(Diagnostic::error(
                &Origin::path(&file),
                "a layer itself calls this library, and cannot wrap it",
            ));
        }
        if libraries.iter().all(|known| known.soname != library.soname) {
            libraries.push(library);
        }
    }
    if libraries.is_empty() {
        return Err(compiler.error("no shared library is named").help("give `--library NAME`, or `-lNAME`"));
    }
    Ok(libraries)
}

fn locate(compiler: &Compiler, name: &Path) -> Result<PathBuf, Diagnostic> {
    let output = compiler.run(Command::new(compiler.link(PROBE, &["-ldl".into()])?).arg(name))?;
    match String::from_utf8_lossy(&output.stdout).lines().next_back() {
        Some(path) if output.status.success() => Ok(path.into()),
        _ => Err(Diagnostic::error(&Origin::path(name), String::from_utf8_lossy(&output.stderr).trim())
            .help("`--library` takes a SONAME that the dynamic linker finds, or a path such as ./libfoo.so")),
    }
}

impl Library {
    fn read(path: &Path) -> Result<Self, Diagnostic> {
        let error = |cause: &dyn std::fmt::Display| {
            Diagnostic::error(
                &Origin::path(path),
                format_args!("cannot read this as a shared library: {cause}"),
            )
        };
        let bytes = fs::read(path).map_err(|cause| error(&cause))?;
        let file = ElfFile64::<Endianness>::parse(&*bytes).map_err(|cause| error(&cause))?;
        let table = file.elf_dynamic_table().map_err(|cause| error(&cause))?;
        let names = |tag| {
            let entries = table.iter().filter(move |entry| entry.tag == tag);
            entries.filter_map(|entry| Some(String::from_utf8_lossy(table.string(entry).ok()?).into_owned()))
        };
        let file_name = path.file_name().and_then(OsStr::to_str).unwrap_or_default();
        let soname = names(elf::DT_SONAME)
            .next()
            .unwrap_or(file_name.into())
            .parse()
            .map_err(|it: String| error(&it))?;
        let functions =
            file.dynamic_symbols().filter(|it| it.kind() == SymbolKind::Text && !it.is_undefined());
        let exports =
            functions.filter_map(|it| it.name().ok()).filter(|name| !["_init", "_fini"].contains(name));
        Ok(Self {
            soname,
            exports: exports.map(String::from).collect(),
            needed: names(elf::DT_NEEDED).collect(),
        })
    }

    /// `libpcre2-8.so.0` gives `pcre2_8`. A namespace is a name in Rust too, so `libsqlite3` keeps its `lib`.
    pub fn namespace(&self, is_taken: impl Fn(&str) -> bool) -> String {
        let stem = self.soname.split(".so").next().unwrap_or_default();
        let name = stem.strip_prefix("lib").unwrap_or(stem);
        let name = name.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        if name.starts_with(char::is_alphabetic) && !is_taken(&name) { name } else { format!("lib{name}") }
    }
}
