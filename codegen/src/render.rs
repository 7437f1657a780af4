//! Turns tokens and templates into the text of files, each under a banner.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::sync::Mutex;

use proc_macro2::TokenStream;
use serde::Serialize;
use tera::{Context, Tera};

use crate::diagnostic::{Diagnostic, Diagnostics, Origin};
use crate::embedded;
use crate::manifest::{FolderKey, NamedFolder};

/// The built-in templates, and the user's in place of some.
pub(crate) struct Templates {
    tera: Tera,
    overridden: BTreeMap<String, Origin>,
}

impl Templates {
    pub fn load(folders: &[NamedFolder], diagnostics: &mut Diagnostics) -> Self {
        let mut tera = Tera::new();
        tera.add_raw_templates(
            embedded::folder("templates").map(|(name, text)| (name, text.replace("\r\n", "\n"))),
        )
        .expect("the built-in templates parse");
        let known = || embedded::folder("templates").map(|(name, _)| name);
        let mut overridden = BTreeMap::new();
        let overrides = folders.iter().filter(|folder| folder.key == FolderKey::Templates);
        for source in overrides.flat_map(|folder| &folder.sources) {
            let origin = Origin::path(&source.path);
            let name = source.path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            if !known().any(|known| known == name) {
                let error =
                    Diagnostic::error(&origin, format_args!("there is no template `{name}` to override"));
                diagnostics.push(
                    error.help(format_args!("the templates are {}", known().collect::<Vec<_>>().join(", "))),
                );
            } else if let Err(error) = tera.add_raw_template(&name, &source.text.replace("\r\n", "\n")) {
                diagnostics.push(template_error(&origin, &error));
            }
            overridden.insert(name, origin);
        }
        Self { tera, overridden }
    }

    fn render(&self, name: &str, context: &Context) -> Result<String, Diagnostic> {
        let name = format!("{name}.tera");
        self.tera
            .render(&name, context)
            .map_err(|error| template_error(self.overridden.get(&name).unwrap_or(&Origin::Unknown), &error))
    }
}

/// Tera's report opens with the cause and then the position.
fn template_error(origin: &Origin, error: &tera::Error) -> Diagnostic {
    let report = error.to_string();
    let words: Vec<_> = report
        .lines()
        .take(2)
        .map(|line| line.trim_start_matches("error:").trim().trim_start_matches("--> "))
        .collect();
    Diagnostic::error(origin, format_args!("bad template: {}", words.join(" at ")))
}

/// Gives a file's text.
type Emitter<'a> = Box<dyn FnOnce() -> String + Send + 'a>;

/// Collects the output. Rust is only printed at the end, on all cores.
pub(crate) struct FileSet<'a> {
    templates: Templates,
    shared: Context,
    banner: String,
    finished: BTreeMap<String, String>,
    pending: Vec<(String, Emitter<'a>)>,
}

impl<'a> FileSet<'a> {
    /// Every template sees `shared`.
    pub fn new(templates: Templates, shared: &impl Serialize) -> Result<Self, Diagnostic> {
        let shared = Context::from_serialize(shared).expect("a map");
        let banner = templates.render("banner", &shared)?;
        Ok(Self { templates, shared, banner, finished: BTreeMap::new(), pending: Vec::new() })
    }

    /// A file in a format that has no comments, or that has its banner already.
    pub fn verbatim(&mut self, path: impl Into<String>, text: String) {
        // A checkout may have given the generator's own files other line ends.
        self.finished.insert(path.into(), text.replace("\r\n", "\n"));
    }

    pub fn copy(&mut self, path: impl Into<String>, text: &str) {
        let path = path.into();
        let line = |line: &str| match path.rsplit('.').next() {
            Some("toml" | "txt") => format!("# {line}\n"),
            Some("md") => format!("<!-- {line} -->\n"),
            _ => format!("// {line}\n"),
        };
        let banner: String = self.banner.lines().map(line).collect();
        self.verbatim(path, format!("{banner}\n{}\n", text.trim_end()));
    }

    pub fn template(
        &mut self,
        path: impl Into<String>,
        name: &str,
        values: &impl Serialize,
    ) -> Result<(), Diagnostic> {
        let mut context = self.shared.clone();
        context.extend(Context::from_serialize(values).expect("a context is a struct"));
        let text = self.templates.render(name, &context)?;
        self.copy(path, &text);
        Ok(())
    }

    pub fn rust(&mut self, path: impl Into<String>, emitter: impl FnOnce() -> TokenStream + Send + 'a) {
        self.rust_in_parts(path, || [emitter()]);
    }

    /// For a file that grows with the API. Only one part's tokens are in memory at a time.
    pub fn rust_in_parts<Parts: IntoIterator<Item = TokenStream>>(
        &mut self,
        path: impl Into<String>,
        emitter: impl FnOnce() -> Parts + Send + 'a,
    ) {
        self.pending.push((path.into(), Box::new(|| print(emitter()))));
    }

    pub fn finish(mut self) -> BTreeMap<String, String> {
        // Each worker holds one part's syntax tree, so their number bounds the memory.
        const MOST_WORKERS: usize = 4;
        let queue = Mutex::new(std::mem::take(&mut self.pending));
        let take = || queue.lock().expect("nothing panics under this lock").pop();
        let work = || std::iter::from_fn(take).map(|(path, emitter)| (path, emitter())).collect::<Vec<_>>();
        let workers = std::thread::available_parallelism().map_or(1, NonZero::get).min(MOST_WORKERS);
        let printed: Vec<_> = std::thread::scope(|scope| {
            let workers: Vec<_> = (0..workers).map(|_| scope.spawn(work)).collect();
            workers.into_iter().flat_map(|worker| worker.join().expect("emitters write valid Rust")).collect()
        });
        for (path, text) in printed {
            self.copy(path, &text);
        }
        self.finished
    }
}

/// prettyplease puts no blank line between items, so each is printed by itself.
fn print(parts: impl IntoIterator<Item = TokenStream>) -> String {
    let (mut text, mut previous) = (String::new(), None);
    for tokens in parts {
        let mut file: syn::File = syn::parse2(tokens).expect("emitters write valid Rust");
        let items = std::mem::take(&mut file.items);
        text += &prettyplease::unparse(&file);
        file.attrs.clear();
        for item in items {
            let is_one_line = matches!(item, syn::Item::Const(_) | syn::Item::Use(_) | syn::Item::Mod(_));
            let kind = Some(std::mem::discriminant(&item));
            if !(text.is_empty() || is_one_line && kind == previous) {
                text.push('\n');
            }
            previous = kind;
            file.items = vec![item];
            text += &prettyplease::unparse(&file);
        }
    }
    text
}
