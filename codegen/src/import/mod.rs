//! `import`: drafts a spec and a manifest from a library's C headers.

mod codes;
mod declared;
mod describe;
mod directions;
mod library;
mod parse;
mod readable;
mod source;
mod text;

use std::collections::HashSet;
use std::fmt;
use std::path::{Path, PathBuf};

use self::describe::Describer;
use self::library::Library;
use self::source::{Macro, Source};
use crate::diagnostic::Diagnostic;
use crate::names;
use crate::syntax::Ident;
use crate::verify::Compiler;

pub(crate) struct Draft {
    /// Each path within the folder, with its text.
    pub files: [(&'static str, String); 3],
    pub described: usize,
    pub untraced: Vec<Untraced>,
}

pub(crate) struct Untraced {
    name: String,
    reason: String,
}

impl fmt::Display for Untraced {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.name.escape_debug(), self.reason)
    }
}

/// Describes what the library defines, in whichever file the headers declare it.
pub(crate) fn import(compiler: &Compiler, headers: &[PathBuf], library: &Path) -> Result<Draft, Diagnostic> {
    let source = Source::new(compiler.preprocess(&parse::STAND_INS)?);
    let (unit, skipped) = readable::parse(&source.text)?;
    let mut declared = parse::declarations(&source, &unit);
    declared.answers = compiler.evaluate(&Vec::from_iter(declared.questions.iter().map(|it| Some(&**it))))?;
    let library = Library::ask(compiler, library, declared.functions.iter().map(|it| &*it.name))?;

    let defined = declared.functions.iter().filter(|it| !it.is_static && library.defined.contains(&it.name));
    let own_files: HashSet<&Path> = defined.map(|function| &*function.file).collect();
    let namespace = library.namespace(|name| declared.has_name(name) || names::RESERVED.contains(&name));
    let own_folders = own_files.iter().filter_map(|file| file.parent()).collect();
    let mut describer = Describer::new(&declared, Ident::derived(namespace.clone()), own_folders);

    let (mut admitted, mut untraced) = (Vec::new(), Vec::new());
    for function in declared.functions.iter().filter(|it| own_files.contains(&*it.file)) {
        let outcome = if function.is_static {
            Err("is compiled into its caller".into())
        } else if library.defined.contains(&function.name) {
            describer.admit(function)
        } else {
            Err(format!("is not defined by {}", library.soname))
        };
        match outcome {
            Ok(name) => admitted.push((name, &function.prototype)),
            Err(reason) => untraced.push(Untraced { name: function.name.clone(), reason }),
        }
    }
    for (file, line) in skipped.iter().filter(|(file, _)| own_files.contains(Path::new(file))) {
        untraced.push(Untraced {
            name: format!("{file}:{line}"),
            reason: "is more than the C parser can read".into(),
        });
    }
    if admitted.is_empty() {
        let message = format!("the headers declare no function of {} that can be described", library.soname);
        let error = compiler.error(&message);
        return Err(untraced.first().map_or(error.clone(), |first| error.help(first)));
    }
    for (name, prototype) in admitted {
        describer.function(name, prototype);
    }

    let is_own =
        |it: &&Macro| own_files.contains(&*it.file) || headers.iter().any(|name| it.file.ends_with(name));
    let macros = integers(compiler, source.macros.iter().filter(is_own).collect())?;
    let codes = codes::guess(&mut describer, &namespace, &macros);
    let mut api = describer.finish();
    directions::guess(&mut api);
    let files = [
        ("spec/functions.yml", text::functions(&api, &untraced)),
        ("spec/types.yml", text::types(&api)),
        ("layer.toml", text::manifest(&namespace, &library.soname, &codes)),
    ];
    Ok(Draft { files, described: api.functions.len(), untraced })
}

/// The macros that are integers, with their values.
fn integers<'a>(
    compiler: &Compiler,
    mut macros: Vec<&'a Macro>,
) -> Result<Vec<(&'a Macro, i128)>, Diagnostic> {
    // Any other text could unbalance the questions after it.
    let is_arithmetic = |c: char| c.is_ascii_alphanumeric() || "_ ()+-*/%<>&|^~".contains(c);
    macros.retain(|it| {
        let is_balanced = it.body.matches('(').count() == it.body.matches(')').count();
        is_balanced && !it.body.is_empty() && it.body.chars().all(is_arithmetic)
    });
    let values = compiler.evaluate(&Vec::from_iter(macros.iter().map(|it| Some(&*it.name))))?;
    Ok(macros.into_iter().zip(values).filter_map(|(it, value)| Some((it, value?))).collect())
}

/// Whether one of `words` stands in the name. A long one may end a word, as in `gzclose`.
fn has_word(name: &str, words: &[&str]) -> bool {
    let name = names::snake(name);
    let mut parts = name.split('_').map(|part| part.trim_end_matches(|c: char| c.is_ascii_digit()));
    parts.any(|part| words.iter().any(|word| part == *word || (word.len() > 4 && part.ends_with(word))))
}
