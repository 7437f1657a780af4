//! `import`: drafts a spec, a manifest and meanings from a library's C headers.
//!
//! libclang reads the headers, and the user's own compiler confirms each type and signature. Only notes and meanings are guessed.

mod clang;
mod codes;
mod describe;
mod directions;
mod draft;
mod failures;
mod headers;
mod library;
mod lives;
pub(crate) mod merge;
mod records;
mod text;
mod words;

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::path::PathBuf;
use std::thread;

use self::clang::Unit;
use self::describe::Describer;
use self::draft::Draft;
use self::headers::{Declared, Headers};
use crate::check::{self, Checked, passing};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::index::Index;
use crate::model::Type;
use crate::names;
use crate::syntax::{DataModel, Ident};
use crate::verify::{self, Compiler};

/// Types within types take recursion, in libclang and here.
const STACK: usize = 256 << 20;

pub(crate) struct Request<'a> {
    pub headers: &'a [PathBuf],
    pub libraries: &'a [PathBuf],
    pub link_flags: &'a [OsString],
}

pub(crate) struct Imported {
    /// By each path within the folder.
    pub files: BTreeMap<String, String>,
    pub described: usize,
    pub unjudged: usize,
    pub untraced: Untraced,
    /// The libraries' functions that no header declares.
    pub undeclared: Vec<String>,
    pub warning: Option<String>,
}

/// For each function, what completes a sentence that starts with its name.
pub(crate) type Untraced = BTreeMap<String, String>;

pub(crate) fn import(compiler: &mut Compiler, request: &Request) -> Result<Imported, Diagnostics> {
    thread::scope(|scope| {
        let work = thread::Builder::new()
            .stack_size(STACK)
            .spawn_scoped(scope, move || draft_all(compiler, request));
        work.expect("a thread starts").join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn draft_all(compiler: &Compiler, request: &Request) -> Result<Imported, Diagnostics> {
    let unit = Unit::parse(&compiler.flags_for_another()?)?;
    let mut libraries = library::find(compiler, request.libraries, request.link_flags)?;
    let exports = HashSet::<String>::from_iter(libraries.iter().flat_map(|it| it.exports.iter().cloned()));
    let headers = Headers::new(&unit, request.headers, |symbol| exports.contains(symbol));
    let declared = HashSet::<&str>::from_iter(headers.functions.iter().map(|it| &*it.symbol));
    let sonames = Vec::from_iter(libraries.iter().map(|it| &*it.soname)).join(" or ");
    libraries.retain(|library| library.exports.iter().any(|name| declared.contains(&**name)));
    let warning = unit.first_error().map(|error| format!("libclang could not read everything: {error}"));
    let nothing = |why: Option<String>| {
        let error =
            compiler.error(&format!("the headers declare no function of {sonames} that can be described"));
        Diagnostics::from(why.into_iter().fold(error, Diagnostic::help))
    };
    let first = libraries.first().ok_or_else(|| nothing(warning.clone()))?;
    let namespace =
        Ident::derived(first.namespace(|name| headers.has_name(name) || names::RESERVED.contains(&name)));

    let (functions, mut untraced) = choose(&headers, &namespace, &exports, &sonames);
    let mut draft = confirmed(&headers, &namespace, &functions, compiler, &mut untraced)?;
    if draft.api.functions.is_empty() {
        return Err(nothing(untraced.first_key_value().map(|(name, why)| format!("{name} {why}"))));
    }
    let (failures, status) = failures::guess(&mut draft, codes::lists(&unit, &headers, compiler)?);
    draft.rename_parameters();
    directions::guess(&mut draft.api);

    let (api, index) = (&draft.api, Index::new(&draft.api));
    let look_ups =
        Vec::from_iter(api.functions.iter().filter(|it| lives::is_look_up(it, &index)).map(|it| &it.name));
    let exports = libraries.iter().flat_map(|library| &library.exports);
    let undeclared = Vec::from_iter(exports.filter(|name| !declared.contains(&***name)).cloned());
    let files = [
        ("spec/functions.yml", text::functions(api, &untraced, &undeclared)),
        ("spec/types.yml", text::types(api)),
        ("layer.toml", text::manifest(&namespace, &libraries, &status, &look_ups)),
        ("meaning.toml", text::meaning(api, &failures, &lives::guess(api))),
    ];
    let (files, described) = (files.map(|(name, text)| (name.into(), text)).into(), api.functions.len());
    Ok(Imported { files, described, unjudged: failures.unjudged, untraced, undeclared, warning })
}

/// The functions to describe: those that the libraries export, and those that a look-up among them may provide.
fn choose<'a>(
    headers: &'a Headers<'a>,
    namespace: &Ident,
    exports: &HashSet<String>,
    sonames: &str,
) -> (Vec<&'a Declared<'a>>, Untraced) {
    let mut untraced = Untraced::new();
    let is_exported = |it: &&Declared| !it.cursor.is_static() && exports.contains(&it.symbol);
    let exported = Vec::from_iter(headers.functions.iter().filter(is_exported));
    let api = describe(headers, namespace, &exported, HashSet::new(), &mut Untraced::new()).draft.api;
    let (index, prefix) = (Index::new(&api), |name| words::words(name).into_iter().next());
    let look_ups = api.functions.iter().filter(|function| lives::is_look_up(function, &index));
    let provided = HashSet::<_>::from_iter(look_ups.map(|function| prefix(&function.name)));

    let (mut chosen, mut symbols) = (Vec::new(), HashSet::new());
    for function in &headers.functions {
        let may_be_provided = provided.contains(&prefix(&function.name));
        let reason = if !headers.own_files.contains(&function.file) && !may_be_provided {
            continue;
        } else if function.cursor.is_static() {
            "is compiled into its caller".into()
        } else if !exports.contains(&function.symbol) && !may_be_provided {
            format!("is not defined by {sonames}")
        } else {
            // A second name for one symbol is the same function.
            if symbols.insert(&function.symbol) {
                chosen.push(function);
            }
            continue;
        };
        untraced.insert(function.name.clone(), reason);
    }
    (chosen, untraced)
}

fn describe<'a>(
    headers: &'a Headers<'a>,
    namespace: &Ident,
    functions: &[&Declared<'a>],
    refused: HashSet<describe::Key<'a>>,
    untraced: &mut Untraced,
) -> Describer<'a> {
    let mut draft = Draft::new(namespace.clone());
    let wanted = functions.iter().filter(|function| !untraced.contains_key(&function.name));
    let admitted = Vec::from_iter(wanted.map(|function| (function, draft.admit(&function.name))));
    let mut describer = Describer::new(headers, refused, draft);
    for (function, name) in admitted {
        if let Err(reason) = name.and_then(|name| describer.function(name, function)) {
            untraced.insert(function.name.clone(), reason);
        }
    }
    describer.add_members();
    describer
}

/// Describes the functions again and again, each time without what the compiler or Rust has objected to.
fn confirmed<'a>(
    headers: &'a Headers<'a>,
    namespace: &Ident,
    functions: &[&Declared<'a>],
    compiler: &Compiler,
    untraced: &mut Untraced,
) -> Result<Draft, Diagnostics> {
    let mut refused = HashSet::new();
    loop {
        let Describer { mut draft, names, .. } =
            describe(headers, namespace, functions, refused.clone(), untraced);
        let mut diagnostics = Diagnostics::default();
        let checked = Checked {
            layouts: check::layouts(&draft.api, DataModel::Lp64, &mut diagnostics),
            api: draft.api,
        };
        if diagnostics.has_errors() {
            return Err(diagnostics);
        }
        let (index, before) = (Index::new(&checked.api), (refused.len(), untraced.len()));
        let obstacle = |signature| passing::obstacle(signature, &index, &checked.layouts);
        let mut disputed = verify::disputed(&checked, compiler)?;
        for item in &checked.api.types {
            if matches!(&item.def, Type::Callback(signature) if obstacle(signature).is_some()) {
                disputed.insert(item.name.clone());
            }
        }
        refused.extend(names.into_iter().filter(|(_, name)| disputed.contains(name)).map(|(key, _)| key));
        // A function may be disputed only for one of its types.
        let is_own_fault = refused.len() == before.0;
        for function in &checked.api.functions {
            let dispute = (is_own_fault && disputed.contains(&function.name))
                .then(|| "has a type that the C compiler does not confirm".into());
            untraced.extend(
                obstacle(&function.def).or(dispute).map(|reason| (function.name.to_string(), reason)),
            );
        }
        if (refused.len(), untraced.len()) == before {
            draft.api = checked.api;
            return Ok(draft);
        }
    }
}
