//! Errors and warnings that say where, what and what next. They are collected, then shown together.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

/// Past this many, the rest are only counted.
const MOST_SHOWN: usize = 200;
/// A longer source line is cut.
const WIDEST_LINE: usize = 200;

/// An input file's text.
#[derive(Debug)]
pub(crate) struct Source {
    pub path: PathBuf,
    pub text: String,
}

/// Where something was written.
#[derive(Clone, Debug, Default)]
pub(crate) enum Origin {
    #[default]
    Unknown,
    Path(PathBuf),
    Text {
        source: Arc<Source>,
        offset: usize,
    },
}

impl Origin {
    pub fn at(source: &Arc<Source>, offset: usize) -> Self {
        Self::Text { source: source.clone(), offset: source.text.floor_char_boundary(offset) }
    }

    pub fn path(path: &Path) -> Self {
        Self::Path(path.to_owned())
    }

    fn position(&self) -> Option<(&Path, usize)> {
        match self {
            Self::Unknown => None,
            Self::Path(path) => Some((path, 0)),
            Self::Text { source, offset } => Some((&source.path, *offset)),
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown => f.write_str("the generated code"),
            Self::Path(path) => write!(f, "{}", path.display()),
            Self::Text { source, offset } => {
                write!(f, "{}:{}", source.path.display(), line_number(source, *offset))
            }
        }
    }
}

fn line_number(source: &Source, offset: usize) -> usize {
    1 + source.text.as_bytes()[..offset].iter().filter(|&&byte| byte == b'\n').count()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug)]
pub(crate) struct Diagnostic {
    severity: Severity,
    origin: Origin,
    message: String,
    item: Option<String>,
    help: Option<String>,
}

impl Diagnostic {
    pub fn error(origin: &Origin, message: impl fmt::Display) -> Self {
        Self {
            severity: Severity::Error,
            origin: origin.clone(),
            message: message.to_string(),
            item: None,
            help: None,
        }
    }

    pub fn warning(origin: &Origin, message: impl fmt::Display) -> Self {
        Self { severity: Severity::Warning, ..Self::error(origin, message) }
    }

    /// Names the item that the fault is in, unless an inner one is named already.
    pub fn within(mut self, item: impl fmt::Display) -> Self {
        self.item.get_or_insert_with(|| format!("in {item}"));
        self
    }

    pub fn into_warning(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }

    pub fn help(self, help: impl fmt::Display) -> Self {
        Self { help: Some(help.to_string()), ..self }
    }

    /// Suggests the known name that is nearest to `unknown`, if one is near.
    pub fn suggest<'a>(self, unknown: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        match nearest(unknown, known) {
            Some(name) => self.help(format_args!("the nearest known name is `{name}`")),
            None => self,
        }
    }

    fn render(&self) -> String {
        let level = if self.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
        let mut group = Group::with_title(level.primary_title(printable(&self.message)));
        match &self.origin {
            Origin::Unknown => {}
            Origin::Path(path) => {
                group = group.element(annotate_snippets::Origin::path(printable(&path.to_string_lossy())));
            }
            Origin::Text { source, offset } => {
                let start = source.text[..*offset].rfind('\n').map_or(0, |newline| newline + 1);
                let line = source.text[start..].lines().next().unwrap_or_default();
                let line = line[..line.floor_char_boundary(WIDEST_LINE)].trim_end();
                let column = printable(&line[..(offset - start).min(line.len())]).len();
                let line = printable(line);
                let mark = AnnotationKind::Primary
                    .span(column..line.len())
                    .label(self.item.as_deref().map(printable));
                let snippet = Snippet::source(line).line_start(line_number(source, *offset));
                group =
                    group.element(snippet.path(printable(&source.path.to_string_lossy())).annotation(mark));
            }
        }
        if let (Some(item), Origin::Unknown | Origin::Path(_)) = (&self.item, &self.origin) {
            group = group.element(Level::NOTE.message(printable(item)));
        }
        if let Some(help) = &self.help {
            group = group.element(Level::HELP.message(printable(help)));
        }
        Renderer::plain().render(&[group])
    }
}

pub(crate) fn nearest<'a>(unknown: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let reach = (unknown.len() / 3).clamp(2, 8);
    let close = known.into_iter().filter(|name| name.len().abs_diff(unknown.len()) <= reach);
    close
        .map(|name| (strsim::osa_distance(unknown, name), name))
        .min()
        .filter(|best| best.0 <= reach)
        .map(|best| best.1)
}

/// Keeps input text from steering the terminal, or filling it.
fn printable(text: &str) -> String {
    let shown = |c: char| if c.is_control() && c != '\t' { char::REPLACEMENT_CHARACTER } else { c };
    text.chars().take(1000).map(shown).collect()
}

/// All that is wrong with the input. `Display` shows each fault as a compiler would.
#[derive(Default)]
pub struct Diagnostics {
    shown: Vec<Diagnostic>,
    errors: usize,
}

impl Diagnostics {
    /// Whether there is nothing to show.
    pub fn is_empty(&self) -> bool {
        self.shown.is_empty()
    }

    pub(crate) fn has_errors(&self) -> bool {
        self.errors > 0
    }

    /// Whether further errors are only counted, and so need no costly hint.
    pub(crate) fn is_full(&self) -> bool {
        self.errors >= MOST_SHOWN
    }

    pub(crate) fn push(&mut self, diagnostic: Diagnostic) {
        let room = match diagnostic.severity {
            Severity::Error => !self.is_full(),
            Severity::Warning => self.shown.len() < MOST_SHOWN,
        };
        self.errors += usize::from(diagnostic.severity == Severity::Error);
        if room {
            self.shown.push(diagnostic);
        }
    }

    /// Searching for a near name is costly, so it is left out for errors that are only counted.
    pub(crate) fn push_with_suggestion<'a>(
        &mut self,
        diagnostic: Diagnostic,
        unknown: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) {
        self.push(if self.is_full() { diagnostic } else { diagnostic.suggest(unknown, known) });
    }

    /// Records a failure, and lets the work go on without its value.
    pub(crate) fn take<T>(&mut self, result: Result<T, Diagnostic>) -> Option<T> {
        result.map_err(|diagnostic| self.push(diagnostic)).ok()
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(diagnostic: Diagnostic) -> Self {
        let mut all = Self::default();
        all.push(diagnostic);
        all
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Warnings would bury the errors, and are shown once those are mended.
        let worst = self.shown.iter().map(|diagnostic| diagnostic.severity).min();
        let mut shown: Vec<_> =
            self.shown.iter().filter(|diagnostic| Some(diagnostic.severity) == worst).collect();
        shown.sort_by_key(|diagnostic| diagnostic.origin.position());
        for diagnostic in shown {
            writeln!(f, "{}\n", diagnostic.render())?;
        }
        match self.errors {
            0 | 1 => Ok(()),
            errors if errors > MOST_SHOWN => {
                writeln!(f, "{errors} errors, of which the first {MOST_SHOWN} are shown")
            }
            errors => writeln!(f, "{errors} errors"),
        }
    }
}

/// The same text, since this is what a `main` or an `unwrap` prints.
impl fmt::Debug for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Diagnostics {}
